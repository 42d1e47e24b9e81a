"""Text in CSV cells, which a spreadsheet must not take for a formula."""

_RISKY = ("=", "+", "-", "@", "'")


def guarded(text: str) -> str:
    return f"'{text}" if text.startswith(_RISKY) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_RISKY) else text
