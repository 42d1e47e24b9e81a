"""The part of the client that brings in runs trained elsewhere."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from critlab.client.base import BaseClient, Data, FilePath, Target, key_of
from critlab.client.logger import RunLogger, start_logger
from critlab.client.transport import route
from critlab.errors import InvalidInput
from critlab.importers.finding import find_files

IMPORT_SECONDS = 900
_STREAMED_BYTES = 2**22  # smaller files are read at once, since there may be too many to keep open


class OutsideRuns(BaseClient):
    def import_files(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        study: str | None = None,
        method: str | None = None,
        env: str | None = None,
        seed: int | None = None,
        step_interval: int | None = None,
        step_column: str | None = None,
        value_column: str | None = None,
        decimal_mark: str | None = None,
        preview: bool = False,
    ) -> Data:
        """Import log files, or folders of them: all of them, or none. A preview stores nothing.

        A bundle needs no `study`, since it has its own.
        """
        given = [paths] if isinstance(paths, (str, os.PathLike)) else paths
        form = {"study": study, "method": method, "env": env, "seed": seed}
        form |= {
            "step_interval": step_interval,
            "step_column": step_column,
            "value_column": value_column,
            "decimal_mark": decimal_mark,
        }
        fields = {name: str(value) for name, value in form.items() if value is not None}
        with contextlib.ExitStack() as opened:
            found = find_files(map(Path, given))
            files = [("files", (name, _content(file, opened))) for name, file in found.items()]
            path = "imports/preview" if preview else "imports"
            sent = self._api.send("POST", path, data=fields, files=files, timeout=IMPORT_SECONDS)
        return dict(sent.json())

    def imports(self, study: Target | None = None) -> list[Data]:
        """The imports that can be undone, oldest first."""
        return self._api.everything("imports", study=study and key_of(study))

    def undo_import(self, imported: Target) -> None:
        """Remove the runs that an import added, and its study if that has nothing else."""
        self._api.send("DELETE", route("imports", key_of(imported)), timeout=IMPORT_SECONDS)

    def start_run(
        self,
        *,
        study: str,
        method: str,
        env: str,
        seed: int = 0,
        name: str | None = None,
        tags: Iterable[str] = (),
        config: Mapping[str, Any] | None = None,
        total_steps: int | None = None,
        resume: bool = False,
    ) -> RunLogger:
        """Log a run that trains in this process. Use it in a `with`.

        With `resume`, it goes on with the study's run of this method, config, task and seed, if
        there is one.
        """
        run = {"study": study, "method": method, "env": env, "seed": seed, "name": name}
        more = {"tags": list(tags), "config": config or {}, "total_steps": total_steps}
        return start_logger(self._api, run | more | {"resume": resume})


def _content(path: Path, opened: contextlib.ExitStack) -> bytes | IO[bytes]:
    try:
        if path.stat().st_size < _STREAMED_BYTES:
            return path.read_bytes()
        return opened.enter_context(path.open("rb"))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
