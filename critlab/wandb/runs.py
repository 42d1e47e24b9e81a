"""What `wandb.init` returns."""

from __future__ import annotations

import glob
import json
import multiprocessing.util
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any

from critlab.tracking import points
from critlab.tracking.values import UNREADABLE, scalar
from critlab.wandb import inert
from critlab.wandb.destinations import Command, Destination
from critlab.wandb.history import History, Metric
from critlab.wandb.records import Config, Summary

# Arguments of `init` that W&B also takes from the environment.
_VARIABLES = {"id": "RUN_ID", "group": "RUN_GROUP"} | {
    name: name.upper() for name in ("project", "entity", "name", "mode", "resume", "dir", "notes")
}


class Run:
    url = None
    sweep_id = None

    def __init__(
        self,
        options: Mapping[str, Any],
        on_finish: Callable[[Run], None] = lambda _: None,
        pass_over: Callable[[str], None] = inert.pass_over,
    ) -> None:
        given = {name: os.environ.get(f"WANDB_{each}") for name, each in _VARIABLES.items()}
        given.update({name: value for name, value in options.items() if value is not None})
        self.id: str = given["id"] or inert.generate_id()
        self.name: str = given["name"] or self.id
        self.project, self.entity = given["project"] or "uncategorized", given["entity"] or ""
        self.group, self.job_type = given["group"], given.get("job_type")
        self.tags, self.notes = tuple(given.get("tags") or ()), given["notes"]
        self.offline, self.disabled = given["mode"] == "offline", given["mode"] == "disabled"
        self.config, self.summary = _config_of(given), Summary()
        self._folder = Path(given["dir"] or ".", "wandb", f"run-{self.id}", "files").absolute()
        self._saved: set[tuple[str, str]] = set()  # patterns, each with its base folder
        self._on_finish, self._is_finished = on_finish, False
        self._destination = self._choose_destination(given)
        self._history = History(self._destination.log, self.summary, pass_over)
        self.resumed = self._destination.resumed_at is not None
        self.starting_step = self._history.step = (self._destination.resumed_at or 0) + self.resumed
        # Unlike atexit, this also runs in multiprocessing's children.
        self._exit_hook = multiprocessing.util.Finalize(
            None, lambda: self._end(self._destination.exit_error()), exitpriority=0
        )

    @property
    def step(self) -> int:
        return self._history.step

    @property
    def dir(self) -> str:
        """Whatever the script writes here is kept with the run."""
        self._folder.mkdir(parents=True, exist_ok=True)
        return str(self._folder)

    @property
    def path(self) -> str:
        return "/".join(filter(None, [self.entity, self.project, self.id]))

    def log(
        self, data: Mapping[str, Any], step: int | None = None, commit: bool | None = None, **_: Any
    ) -> None:
        if self._is_finished:
            raise inert.Error(f"Run {self.id} is finished, so nothing more can be logged to it.")
        self._history.log(data, step, commit)

    def define_metric(
        self,
        name: str,
        step_metric: str | Metric | None = None,
        step_sync: bool | None = None,
        hidden: bool | None = None,
        summary: str | None = None,
        overwrite: bool | None = None,
        **_: Any,
    ) -> Metric:
        given = {"step_metric": step_metric, "step_sync": step_sync, "summary": summary}
        return self._history.define(name, overwrite, **given)

    def save(
        self, glob_str: Any = None, base_path: Any = None, policy: str = "live", **_: Any
    ) -> list[str]:
        """Keep the files that match now, and unless `policy` is "now", those that do at the end."""
        if glob_str is None:
            return []
        pattern = os.fsdecode(glob_str)
        base = base_path or (os.path.dirname(pattern) if os.path.isabs(pattern) else ".")
        saved = os.path.abspath(pattern), os.path.abspath(base)
        if policy != "now":
            self._saved.add(saved)
        return [] if policy == "end" else self._keep(*saved)

    def finish(self, exit_code: int | None = None, quiet: bool | None = None) -> None:
        self._end(SystemExit(exit_code))

    def __enter__(self) -> Run:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        self._end(error)

    def __getattr__(self, name: str) -> Any:
        return getattr(inert.Inert("wandb.run"), name)

    def __getstate__(self) -> dict[str, Any]:
        """For a child process, whose end is not the run's."""
        return {**vars(self), "_exit_hook": None, "_on_finish": None}

    def _choose_destination(self, given: Mapping[str, Any]) -> Destination:
        if points.is_in_a_run():
            return Command(self.config)
        if self.disabled:
            return Destination()

        from critlab.wandb.outside import Outside

        return Outside(self, given)

    def _keep(self, pattern: str, base: str) -> list[str]:
        matches = [pattern] if os.path.isfile(pattern) else glob.glob(pattern, recursive=True)
        files = sorted(filter(os.path.isfile, matches))
        for file in files:
            name = os.path.relpath(file, base)
            self._destination.save(file, os.path.basename(name) if name.startswith("..") else name)
        return files

    def _end(self, error: BaseException | None) -> None:
        if self._is_finished:
            return
        self._is_finished = True
        self._history.close_row()
        logged = self._history.summarised
        if any(name not in logged or logged[name] is not v for name, v in self.summary.items()):
            text = json.dumps(self.summary, default=_plain, skipkeys=True, indent=1)
            Path(self.dir, "wandb-summary.json").write_text(text)
        folder = str(self._folder)
        for saved in [*self._saved, (os.path.join(glob.escape(folder), "**"), folder)]:
            self._keep(*saved)
        self._destination.finish(error)
        if self._exit_hook:
            self._exit_hook.cancel()
            self._on_finish(self)


def _config_of(given: Mapping[str, Any]) -> Config:
    config = Config()
    config.update(given.get("config"))
    included = given.get("config_include_keys") or list(config)
    excluded = given.get("config_exclude_keys") or ()
    return Config({k: v for k, v in config.items() if k in included and k not in excluded})


def _plain(value: Any) -> Any:
    try:
        return float(scalar(value))
    except UNREADABLE:
        return type(value).__name__
