"""The part of the client that brings in runs trained elsewhere."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from critlab.client.base import BaseClient, Data, FilePath, Target, key_of
from critlab.client.long_frames import write_frame
from critlab.client.transport import route
from critlab.client.unsent import import_journals
from critlab.errors import InvalidInput
from critlab.importers.finding import NO_LOG, find_files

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
        step_column: str | None = None,
        length_column: str | None = None,
        value_column: str | None = None,
        train_column: str | None = None,
        seed_column: str | None = None,
        method_column: str | None = None,
        env_column: str | None = None,
        settings: Iterable[str] = (),
        ignore: Iterable[str] = (),
        step_interval: int | None = None,
        step_scale: float | None = None,
        resumed: bool = False,
        split_seeds: bool = False,
        same_tasks: bool | None = None,
        decimal_mark: str | None = None,
        preview: bool = False,
    ) -> Data:
        """Import log files, or folders of them: all of them, or none. A preview stores nothing.

        The options say what the files mean, where the preview shows otherwise. A bundle needs no
        `study`, since it has its own.
        """
        labels = {"study": study, "method": method, "env": env, "seed": seed}
        mapping = {
            "step_column": step_column,
            "length_column": length_column,
            "value_column": value_column,
            "train_column": train_column,
            "seed_column": seed_column,
            "method_column": method_column,
            "env_column": env_column,
            "settings": _names(settings) or None,
            "ignore": _names(ignore) or None,
            "step_interval": step_interval,
            "step_scale": step_scale,
            "resumed": resumed or None,
            "split_seeds": split_seeds or None,
            "same_tasks": same_tasks,
            "decimal_mark": decimal_mark,
        }
        given = list(map(Path, [paths] if isinstance(paths, (str, os.PathLike)) else paths))
        is_mapped = any(value is not None for value in mapping.values())  # so logs are meant
        if not is_mapped and (unsent := import_journals(self._api, given, labels, preview)):
            return {"account": []} | unsent
        found = find_files(given)
        with contextlib.ExitStack() as opened:
            files = {name: _content(path, opened) for name, path in found.files.items()}
            result = self._import(files, labels | mapping, preview)
        if found.others:
            unsent = {"column": None, "read_as": None, "why": NO_LOG, "values": None}
            result["account"].append(unsent | {"file": found.others[0], "files": len(found.others)})
        return result

    def import_frame(
        self,
        frame: Any,
        *,
        study: str,
        method: str | None = None,
        env: str | None = None,
        seed: int | None = None,
        settings: Iterable[str] = (),
        ignore: Iterable[str] = (),
        value_column: str | None = None,
        train_column: str | None = None,
        step_scale: float | None = None,
        same_tasks: bool | None = None,
        preview: bool = False,
    ) -> Data:
        """Import a DataFrame that has a row for each point: all of it, or none.

        Its columns are `method`, `env`, `seed`, `step`, `metric` and `value`. Any of the first
        three can be an argument instead. `settings` names columns that set a method's runs apart,
        as a learning rate does, and `ignore` those that do not. `value_column` and `train_column`
        name metrics.
        """
        labels = {"method": method, "env": env, "seed": seed}
        options: Data = {**labels, "study": study, "decimal_mark": ".", "same_tasks": same_tasks}
        options |= {"value_column": value_column, "train_column": train_column}
        options |= {"step_column": "step", "step_scale": step_scale, "ignore": _names(ignore)}
        given = [name for name, value in labels.items() if value is not None]
        with tempfile.TemporaryFile() as file:
            options["settings"] = write_frame(frame, given, _names(settings), file)
            return self._import({"frame.csv": file}, options, preview)

    def _import(
        self, files: Mapping[str, bytes | IO[bytes]], options: Mapping[str, Any], preview: bool
    ) -> Data:
        given = {name: value for name, value in options.items() if value is not None}
        fields = {n: each if isinstance(each, list) else str(each) for n, each in given.items()}
        parts = [("files", each) for each in files.items()]
        path = "imports/preview" if preview else "imports"
        sent = self._api.send("POST", path, data=fields, files=parts, timeout=IMPORT_SECONDS)
        return dict(sent.json())

    def imports(self, study: Target | None = None) -> list[Data]:
        """The imports that can be undone, oldest first."""
        return self._api.everything("imports", study=study and key_of(study))

    def undo_import(self, imported: Target) -> None:
        """Remove the runs that an import added, and its study if that has nothing else."""
        self._api.send("DELETE", route("imports", key_of(imported)), timeout=IMPORT_SECONDS)


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _content(path: Path, opened: contextlib.ExitStack) -> bytes | IO[bytes]:
    try:
        if path.stat().st_size < _STREAMED_BYTES:
            return path.read_bytes()
        return opened.enter_context(path.open("rb"))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
