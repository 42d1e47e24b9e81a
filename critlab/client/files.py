"""The part of the client that reads and deletes the files that runs keep."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from critlab.client.base import BaseClient, Data, FilePath, Target, key_of
from critlab.client.transport import file_route, route
from critlab.errors import InvalidInput


class Files(BaseClient):
    def files(
        self, run: Target, folder: FilePath | None = None, *, patterns: Sequence[str] = ()
    ) -> list[Data]:
        """List a run's files as {path, bytes}, and with a `folder`, download them into it.

        `patterns`, written as in .gitignore, pick some of them.
        """
        found = list(self._api.get(route("runs", key_of(run), "files"))["items"])
        if patterns:
            picked = GitIgnoreSpec.from_lines([patterns] if isinstance(patterns, str) else patterns)
            found = [each for each in found if picked.match_file(each["path"])]
        if folder is not None:
            for each in found:
                self.download_file(run, each["path"], _inside(Path(folder), each["path"]))
        return found

    def download_file(self, run: Target, path: str, target: FilePath) -> None:
        """The target appears only once it is whole."""
        target = Path(target)
        partial = target.parent / f".{uuid.uuid4().hex}.partial"
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    self._api.download(file_route(key_of(run), path), file)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise InvalidInput(f"{target} cannot be written: {error.strerror}.") from None

    def delete_file(self, run: Target, path: str) -> None:
        self._api.send("DELETE", file_route(key_of(run), path))


def _inside(folder: Path, path: str) -> Path:
    given = PurePosixPath(path)
    if given.is_absolute() or ".." in given.parts:
        raise InvalidInput(f"The service lists {path!r}, which would leave {folder}.")
    return folder / given
