"""What is typed into a list's search box: words, `tag:NAME`, and terms such as `lr<1e-3`."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select

from critlab.errors import InvalidInput
from critlab.store.folding import sort_key
from critlab.store.settings import name_key, number_of, text_of
from critlab.store.tables import runs, settings

_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_VALUE = r'(?:["“](?P<quoted>[^"”]*)["”]?|(?P<bare>\[[^\]]*\]|\S*))'
_PART = re.compile(
    rf"(?:(?P<tag>tag:)|(?P<name>[^\W\d][\w./-]*)\s*(?P<sign>{'|'.join(_COMPARE)})\s*){_VALUE}"
    r"|(?P<word>\S+)",
    re.IGNORECASE,
)
_NUMBERS = {name: runs.c[name] for name in ("seed", "step", "total_steps", "priority")}
_NUMBERS["return"] = runs.c.last_return
_TEXTS = {"method": runs.c.folded_method, "status": runs.c.status}
_TEXTS |= dict.fromkeys(("env", "task"), runs.c.folded_env)


class Term(NamedTuple):
    name: str
    sign: str
    value: str


class Search(NamedTuple):
    words: list[str]
    tags: list[str]
    terms: list[Term]


def parsed(text: str | None) -> Search:
    """A term that still lacks its value is being typed, and asks for nothing yet."""
    found = Search([], [], [])
    for part in _PART.finditer(text or ""):
        value = part["quoted"] or part["bare"]
        if part["word"]:
            found.words.append(part["word"])
        elif value and part["tag"]:
            found.tags.append(value)
        elif value:
            found.terms.append(Term(part["name"], part["sign"], value))
    return found


def condition(term: Term) -> ColumnElement[bool]:
    """Numbers are compared as numbers. A run that lacks the setting matches no term on it."""
    name, compare = name_key(term.name), _COMPARE[term.sign]
    is_own_column = not term.name.startswith("config.")
    number = number_of(re.sub(r"^(-?0),", r"\1.", term.value))
    if number is None and (compare not in (operator.eq, operator.ne) or name in _NUMBERS):
        cause = f"{term.name} is compared with {term.value[:40]!r}, which is not a number."
        raise InvalidInput(cause, "Write it like 1000 or 1e-3.", field="search")
    found: ColumnElement[bool]
    if is_own_column and name in _NUMBERS:
        found = compare(_NUMBERS[name], number)
    elif is_own_column and name in _TEXTS:
        found = compare(_TEXTS[name], sort_key(term.value))
    else:
        text = text_of(term.value.replace(" ", "") if term.value[0] == "[" else term.value)
        if number is None:
            matches = compare(settings.c.text, text)
        elif compare is operator.ne:
            matches = settings.c.number.is_distinct_from(number)
        else:
            matches = compare(settings.c.number, number)
        found = runs.c.settings_key.in_(
            select(settings.c.key).where(settings.c.name == name, matches)
        )
    return found
