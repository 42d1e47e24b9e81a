"""Which Python a run's code gets: the worker's, or an environment that is built for it."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from critlab.errors import InvalidInput
from critlab.records import Building, Job
from critlab.spec.own import has_environment, is_isolated
from critlab.worker.environments import requests
from critlab.worker.environments.builder import BuildFailed
from critlab.worker.environments.cache import Cache, Environment
from critlab.worker.runners.reporter import BEAT_SECONDS, Reporter


class Pythons(NamedTuple):
    method: str | None  # None for the worker's own
    task: str  # has the worker's packages and the task's, for `critlab.evaluate`
    provenance: dict[str, Any]


class _Stopped(Exception):
    """The runs were told to stop during the build."""


def with_pythons(
    job: Job, reporter: Reporter, folder: Path, run: Callable[[Pythons], None]
) -> None:
    """Call `run`, unless the build fails. No environment is cleared meanwhile."""
    with contextlib.ExitStack() as stack:
        try:
            pythons = _choose(job, reporter, folder, stack)
        except _Stopped:
            return reporter.end("stopped")
        except (BuildFailed, InvalidInput, OSError) as error:
            text = "Its environment could not be built, which says nothing of the method."
            return reporter.end("lost", f"{text}\n{error}")
        return run(pythons)


def _choose(job: Job, reporter: Reporter, folder: Path, stack: contextlib.ExitStack) -> Pythons:
    spec = job.runs[0].spec
    is_command = "command" in spec
    own = job.python if is_command else None
    _cache(job).clear_unused()
    if not has_environment(spec):
        return Pythons(own, sys.executable, {})
    of_task = requests.of_task(spec, Path(job.task_folder or folder))
    sources = requests.of_method(spec, folder) + of_task
    is_overlay = not is_isolated(spec)
    request = requests.Request(sources, own or sys.executable, spec.get("python"), is_overlay)
    built = for_task = stack.enter_context(_built(job, reporter, request))
    if is_command and of_task:
        overlay = requests.Request(of_task, sys.executable, is_overlay=True)
        for_task = stack.enter_context(_built(job, reporter, overlay))
    provenance: dict[str, Any] = {"environment": built.request, "packages": built.pins.packages}
    provenance |= {"versions": {"python": built.pins.python}} if is_command else {}
    return Pythons(built.python, for_task.python if of_task else sys.executable, provenance)


@contextlib.contextmanager
def task_python(task: Mapping[str, Any], folder: Path, environments: str) -> Iterator[str]:
    """A Python that has the worker's packages and those of this task, whose code is in `folder`."""
    if not (sources := requests.of_task({"task": task}, folder)):
        yield sys.executable
        return
    request = requests.Request(sources, sys.executable, is_overlay=True)
    with Cache(environments).use(request, {}, report=lambda text: None) as built:
        yield built.python


def _cache(job: Job) -> Cache:
    """A run in the foreground has no data folder."""
    return Cache(job.environments or platformdirs.user_cache_path("critlab") / "environments")


@contextlib.contextmanager
def _built(job: Job, reporter: Reporter, request: requests.Request) -> Iterator[Environment]:
    said, said_at = "", 0.0

    def report(text: str) -> None:
        nonlocal said, said_at
        if reporter.all_told_to_stop:
            raise _Stopped
        if text != said or time.monotonic() - said_at > BEAT_SECONDS:
            said, said_at = text, time.monotonic()
            for run in reporter.runs:
                reporter.emit(Building(run=run, text=text))

    first = job.runs[0]
    is_retry = first.attempt > 1 or not job.workspace
    with _cache(job).use(request, first.pins, report, is_retry) as built:
        pins = first.pins.get(built.request, built.pins)
        for run in reporter.runs:
            reporter.emit(Building(run=run, request=built.request, pins=pins))
        yield built
