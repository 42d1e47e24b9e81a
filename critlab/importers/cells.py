"""Users' text in a cell of a table, or in a setting."""

from __future__ import annotations

import hashlib

from critlab import limits

_RISKY = ("=", "+", "-", "@", "'")


def guarded(text: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return f"'{text}" if text.startswith(_RISKY) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_RISKY) else text


def encodable(text: str) -> str:
    """A file's name, or a key of JSON, can hold half of a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def shortened(text: str) -> str:
    """Short enough for a setting. Texts that differ anywhere still differ."""
    if len(text) <= limits.NAME_LENGTH:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return f"{text[: limits.NAME_LENGTH - len(digest) - 1]}…{digest}"
