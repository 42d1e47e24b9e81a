"""The part of the client that connects, and finds runs and studies."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Union

from critlab.client.transport import Transport, route
from critlab.errors import Conflict, NotFound
from critlab.tokens import saved_token

if TYPE_CHECKING:
    from typing import Self

DEFAULT_URL = "http://127.0.0.1:8000"

Data = dict[str, Any]
FilePath = Union[str, os.PathLike[str]]
# An id, a study's name, or what the client returned for either.
Target = Union[str, Mapping[str, Any]]
Archived = Union[bool, Literal["any"], None]


class BaseClient:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        url = url or os.environ.get("CRITLAB_URL") or DEFAULT_URL
        self._api = Transport(url, token or os.environ.get("CRITLAB_TOKEN") or saved_token(url))

    @property
    def url(self) -> str:
        return self._api.url

    def page_url(self, kind: Literal["runs", "studies"], key: str) -> str:
        """The address of a run's or a study's page."""
        return f"{self.url}/#/{kind}/{key}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def run(self, run: Target) -> Data:
        return dict(self._api.get(route("runs", key_of(run))))

    def runs(
        self,
        *,
        study: Target | None = None,
        status: str | None = None,
        method: str | None = None,
        env: str | None = None,
        tag: str | None = None,
        search: str | None = None,
        owner: str | None = None,
        archived: Archived = None,
    ) -> list[Data]:
        """Every run that matches, oldest first."""
        filters = {"status": status, "method": method, "env": env, "tag": tag, "search": search}
        filters |= {"owner": owner, "archived": _flag(archived)}
        return self._api.everything("runs", study=study and key_of(study), **filters)

    def study(self, study: Target) -> Data:
        key = key_of(study)
        if "/" in key:  # in a path, a name such as a/summary would be taken for another route
            named = (each for each in self.studies(archived="any") if each["name"] == key)
            key = next((each["id"] for each in named), key)
        return dict(self._api.get(route("studies", key)))

    def studies(
        self, *, search: str | None = None, owner: str | None = None, archived: Archived = None
    ) -> list[Data]:
        return self._api.everything("studies", search=search, owner=owner, archived=_flag(archived))

    def _locate(self, target: Target) -> tuple[str, str]:
        kind, found = self._find(target)
        return kind, found["id"]

    def _locate_to_change(self, target: Target) -> tuple[str, str]:
        kind, found = self._find(target)
        return kind, _by_its_present_name(target, found) if kind == "studies" else found["id"]

    def _study_to_change(self, study: Target) -> str:
        return _by_its_present_name(study, self.study(study))

    def _find(self, target: Target) -> tuple[str, Data]:
        if "/" not in key_of(target):
            with contextlib.suppress(NotFound):
                return "runs", self.run(target)
        with contextlib.suppress(NotFound):
            return "studies", self.study(target)
        fix = "`critlab runs` and `critlab studies` list them."
        raise NotFound(f"There is no run or study {key_of(target)!r}.", fix)


def _by_its_present_name(given: Target, study: Data) -> str:
    """Gives the study's id. A name that it has given up finds it, but only to be read."""
    if key_of(given).strip() not in (study["id"], study["name"]):
        cause = f"The study {key_of(given)!r} is now called {study['name']!r}."
        raise Conflict(cause, "An old name only reads. Use the new one to change it.")
    return str(study["id"])


def _flag(archived: Archived) -> str | None:
    return None if archived is None else str(archived).lower()


def key_of(target: Target) -> str:
    return target if isinstance(target, str) else str(target["id"])
