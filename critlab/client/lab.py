"""The part of the client that keeps order in a shared critlab."""

from __future__ import annotations

from collections.abc import Sequence

from critlab.client.base import BaseClient, Data, Target
from critlab.client.transport import route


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
    ) -> Data:
        """Change these of a run or a study, and leave the rest."""
        listed = tags if isinstance(tags, str | None) else list(tags)
        given = {
            "name": name,
            "notes": notes,
            "tags": listed,
            "priority": priority,
            "archived": archived,
        }
        body = {field: value for field, value in given.items() if value is not None}
        return dict(self._api.send("PATCH", route(*self._locate(target)), body).json())

    def drop_checkpoints(self, study: Target) -> Data:
        """Of its succeeded runs, which then cannot be extended. Points and policies stay."""
        path = route("studies", self.study(study)["id"], "checkpoints")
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
        self._api.send("DELETE", route("tokens", name))
