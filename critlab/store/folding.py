"""Text as lists search and sort it: in any case and alphabet, alike on SQLite and Postgres.

The databases disagree on what lower case is, so Python folds the text when it is stored.
"""

import unicodedata
from typing import Any

from sqlalchemy import ColumnElement, Connection, func


def folded(*texts: str | None) -> str:
    """Several are joined by line ends, which no word of a search can span."""
    return unicodedata.normalize("NFKD", "\n".join(filter(None, texts))).casefold()


def sort_key(text: str | None) -> str:
    """Folding can lengthen a text many times over, and three keys must fit an index's entry."""
    return folded(text)[:200]


def mentions(connection: Connection, words: ColumnElement[str], word: str) -> ColumnElement[bool]:
    position = func.instr if connection.dialect.name == "sqlite" else func.strpos  # LIKE is slower
    return position(words, folded(word)) > 0


def by_code_point(connection: Connection, text: ColumnElement[Any]) -> ColumnElement[Any]:
    return text if connection.dialect.name == "sqlite" else text.collate("C")
