"""W&B's calls, for scripts that were written for it: `import critlab.wandb as wandb`.

In a command that a worker runs, it also answers `import wandb`. Like `critlab.log`, it then needs
only the standard library. docs/logging.md says which calls it acts on.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from critlab.wandb.inert import Error, Inert
from critlab.wandb.media import Image, Video
from critlab.wandb.records import Config, Summary
from critlab.wandb.runs import Run

__all__ = ["Error", "Image", "Run", "Video", "define_metric", "finish", "init", "log", "save"]
__version__ = "0.32.0"  # of the library that the tests hold this to, for programs that ask

run: Run | None = None
config, summary = Config(), Summary()


def init(entity: str | None = None, project: str | None = None, *_: Any, **options: Any) -> Run:
    """While a run is open it gives that one, unless `reinit` says otherwise."""
    global run, config, summary
    reinit = options.get("reinit")
    if run and reinit in (None, False, "default", "return_previous"):
        return run
    if run and reinit != "create_new":
        run.finish()
    started = Run({"entity": entity, "project": project, **options}, on_finish=_forget)
    if not run:
        run, config, summary = started, started.config, started.summary
    return started


def log(
    data: Mapping[str, Any], step: int | None = None, commit: bool | None = None, **_: Any
) -> None:
    _current("log").log(data, step, commit)


def define_metric(name: str, *arguments: Any, **options: Any) -> Any:
    return _current("define_metric").define_metric(name, *arguments, **options)


def save(*arguments: Any, **options: Any) -> list[str]:
    return _current("save").save(*arguments, **options)


def finish(exit_code: int | None = None, quiet: bool | None = None) -> None:
    if run:
        run.finish(exit_code)


join = finish


def login(*_: Any, **__: Any) -> bool:
    return True


def _current(call: str) -> Run:
    if not run:
        raise Error(f"You must call wandb.init() before wandb.{call}().")
    return run


def _forget(finished: Run) -> None:
    global run
    if run is finished:
        run = None


def __getattr__(name: str) -> Any:
    return getattr(Inert("wandb"), name)
