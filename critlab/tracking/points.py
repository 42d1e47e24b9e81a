"""`critlab.log`, which leaves a script's points and media for its worker to read."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from operator import methodcaller
from pathlib import Path
from typing import Any

from critlab.tracking.values import UNREADABLE, scalar, sort_out
from critlab.tracking.variables import FILES_DIR, POINTS_FILE, RUN

_warned: set[str] = set()


def log(values: Mapping[str, Any], step: int, *, seed: int | None = None) -> None:
    """Record numbers, such as {"eval/return": 310.5}, and media at an environment step.

    The keys of nested dicts are joined with "/". A command that trains `{seeds}` says which `seed`
    they are of. Outside a run it does nothing. Anything else is skipped, with a warning.
    """
    record(values, step, seed)


def record(values: Mapping[str, Any], step: int, seed: int | None, **remarks: Any) -> None:
    """`remarks` tell the worker more about these points."""
    if not is_in_a_run():
        return None
    try:
        seed = None if seed is None else int(scalar(seed))
    except UNREADABLE:
        return _warn(f"A call is skipped: {seed!r:.40} is no seed", "seed")
    logged = sort_out(values, step, _warn)
    for name, media in logged.media.items():
        _keep(media.path(name, logged.step), seed, methodcaller("write_bytes", media.content))
    if points := [(name, logged.step, value) for name, value in logged.numbers.items()]:
        _append({"points": points, **({} if seed is None else {"seed": seed}), **remarks})
    return None


def is_in_a_run() -> bool:
    return bool(os.environ.get(POINTS_FILE))


def keep_file(name: str, file: str, seed: int | None) -> None:
    """One in the run's folder is linked to, since it may be large."""
    is_inside = os.path.realpath(file).startswith(os.path.join(_run().get("folder", "?"), ""))
    _keep(name, seed, lambda to: to.symlink_to(file) if is_inside else shutil.copyfile(file, to))


def notify(text: str, about: str) -> None:
    """Once for each subject, in the script's output and on the run's page."""
    if about not in _warned:
        _warned.add(about)
        print(text if text.startswith("critlab") else f"critlab: {text}", file=sys.stderr)
        if is_in_a_run():
            _append({"notice": text})


def _warn(text: str, about: str) -> None:
    notify(f"critlab.log: {text}", about)


def _keep(name: str, seed: int | None, write: Callable[[Path], object]) -> None:
    """A run in the foreground keeps no files."""
    if not (folder := os.environ.get(FILES_DIR)):
        return
    is_of_one_seed = seed is not None and len(_run().get("seeds", ())) > 1
    target = Path(folder, f"seed_{seed}" if is_of_one_seed else "", name)
    partial = target.with_name(f"{os.urandom(8).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write(partial)
        partial.replace(target)
    except OSError as error:
        _warn(f"{name} is lost: {error}", FILES_DIR)


def _run() -> dict[str, Any]:
    return dict(json.loads(os.environ.get(RUN, "{}")))


def _append(line: dict[str, Any]) -> None:
    try:
        # One appending write, so that the lines of several processes never interleave.
        with open(os.environ[POINTS_FILE], "ab", buffering=0) as file:
            file.write(json.dumps(line).encode() + b"\n")
    except OSError as error:
        if POINTS_FILE not in _warned:
            _warned.add(POINTS_FILE)
            print(f"critlab.log: points are lost: {error}", file=sys.stderr)
