"""The part of the client that keeps order in a shared critlab."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from critlab.client.base import BaseClient, Data, Target, key_of
from critlab.client.transport import route
from critlab.errors import NotFound


class Lab(BaseClient):
    def whoami(self) -> Data:
        """The name and the rights of this client's token."""
        return dict(self._api.get("session"))

    def edit(
        self,
        target: Target,
        *,
        name: str | None = None,
        notes: str | None = None,
        tags: Sequence[str] | None = None,
        priority: int | None = None,
        archived: bool | None = None,
        objective: Mapping[str, Any] | None = None,
        excluded: str | None = None,
    ) -> Data:
        """Change these of a run or a study, and leave the rest.

        `excluded` gives the reason to leave a run out of every score, and "" takes that back.
        """
        listed = tags if tags is None or isinstance(tags, str) else list(tags)
        given = {
            "name": name,
            "notes": notes,
            "tags": listed,
            "priority": priority,
            "archived": archived,
            "objective": objective and dict(objective),
            "excluded": excluded,
        }
        body = {field: value for field, value in given.items() if value is not None}
        try:
            path = route(*self._locate_to_change(target))
        except NotFound:
            if excluded is None:
                raise
            path = route("runs", key_of(target))  # its study remembers a run that was deleted
        return dict(self._api.send("PATCH", path, body).json())

    def drop_checkpoints(self, study: Target) -> Data:
        """Of its succeeded runs, which then cannot be extended. Points and policies stay."""
        path = route("studies", self._study_to_change(study), "checkpoints")
        return dict(self._api.send("DELETE", path, timeout=3600).json())

    def add_token(
        self, name: str, *, read_only: bool = False, run_code: bool = False, worker: bool = False
    ) -> str:
        """The service keeps only its hash, so it cannot be shown again."""
        body = {"name": name, "read_only": read_only, "run_code": run_code}
        body |= {"worker": True} if worker else {}
        return str(self._api.post("tokens", body)["token"])

    def tokens(self) -> list[Data]:
        return list(self._api.get("tokens")["items"])

    def revoke_token(self, name: str) -> None:
        self._api.send("DELETE", "tokens", query={"name": name})
