"""The errors that users see. Each names its cause and, where it can, the field and the fix."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Self


@dataclass(frozen=True)
class Problem:
    field: str | None
    cause: str
    fix: str | None

    def __str__(self) -> str:
        where = f"{self.field}: " if self.field else ""
        return " ".join(filter(None, [where + self.cause, self.fix]))


class CritlabError(Exception):
    """The base of every error that critlab raises on purpose."""

    status = 500

    def __init__(self, cause: str, fix: str | None = None, *, field: str | None = None) -> None:
        super().__init__(cause)
        self.problems: Sequence[Problem] = [Problem(field, cause, fix)]

    @classmethod
    def of(cls, problems: Sequence[Problem]) -> Self:
        error = cls(problems[0].cause)
        error.problems = problems
        return error

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class InvalidInput(CritlabError, ValueError):
    """A spec, file or request is wrong, or past a limit."""

    status = 422


class TooLarge(InvalidInput):
    status = 413


class NotFound(CritlabError, LookupError):
    """No such run, study or file."""

    status = 404


class Conflict(CritlabError):
    """The request does not fit the present state, such as retrying a run that is running."""

    status = 409


class AccessDenied(CritlabError):
    """The token is missing, wrong or read-only, or the request came from another site."""

    status = 403


class NotSignedIn(AccessDenied):
    status = 401


class Unavailable(CritlabError):
    """The server, its database or its artifact store does not answer."""

    status = 503


def suggestion(word: str, choices: Iterable[str], otherwise: str) -> str:
    """The fix for a misspelt name."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower()[:100], by_lowercase, n=1)
    return f"Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else otherwise
