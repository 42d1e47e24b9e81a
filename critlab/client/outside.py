"""The part of the client that brings in runs trained elsewhere."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from critlab.client.base import BaseClient, Data, FilePath
from critlab.client.logger import RunLogger
from critlab.importers.finding import find_files


class OutsideRuns(BaseClient):
    def import_files(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        study: str,
        method: str | None = None,
        env: str | None = None,
        seed: int | None = None,
        step_interval: int | None = None,
        step_column: str | None = None,
        value_column: str | None = None,
        decimal_mark: str | None = None,
    ) -> Data:
        """Import log files, or folders of them: all of them, or none."""
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        form = {"study": study, "method": method, "env": env, "seed": seed}
        form |= {
            "step_interval": step_interval,
            "step_column": step_column,
            "value_column": value_column,
            "decimal_mark": decimal_mark,
        }
        files = [("files", (n, p.read_bytes())) for n, p in find_files(map(Path, given)).items()]
        fields = {name: str(value) for name, value in form.items() if value is not None}
        return dict(self._api.send("POST", "imports", data=fields, files=files).json())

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
    ) -> RunLogger:
        """Log a run that trains in this process. Use it in a `with`."""
        run = {"study": study, "method": method, "env": env, "seed": seed, "name": name}
        more = {"tags": list(tags), "config": config or {}, "total_steps": total_steps}
        return RunLogger(self._api, run | more)
