"""`critlab.log`, which leaves a script's points and media for its worker to read."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from critlab.tracking.values import UNREADABLE, scalar, sort_out
from critlab.tracking.variables import FILES_DIR, POINTS_FILE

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
        return warn(f"A call is skipped: {seed!r:.40} is no seed", "seed")
    logged = sort_out(values, step, warn)
    for name, media in logged.media.items():
        keep(media.path(name, logged.step), media.content, seed)
    if points := [(name, logged.step, value) for name, value in logged.numbers.items()]:
        _append({"points": points, **({} if seed is None else {"seed": seed}), **remarks})
    return None


def is_in_a_run() -> bool:
    return bool(os.environ.get(POINTS_FILE))


def kept_path(path: str, seed: int | None) -> Path | None:
    """Where to put a file so that the run keeps it. A run in the foreground keeps none."""
    if not (folder := os.environ.get(FILES_DIR)):
        return None
    target = Path(folder, "" if seed is None else f"seed_{seed}", path)
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def keep(path: str, content: bytes, seed: int | None) -> None:
    try:
        if target := kept_path(path, seed):
            partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
            partial.write_bytes(content)
            partial.replace(target)
    except OSError as error:
        warn(f"{path} is lost: {error}", FILES_DIR)


def warn(text: str, about: str) -> None:
    """Once for each subject, in the script's output and on the run's page."""
    if about not in _warned:
        _warned.add(about)
        print(f"critlab.log: {text}", file=sys.stderr)
        _append({"notice": f"critlab.log: {text}"})


def _append(line: dict[str, Any]) -> None:
    try:
        # One appending write, so that the lines of several processes never interleave.
        with open(os.environ[POINTS_FILE], "ab", buffering=0) as file:
            file.write(json.dumps(line).encode() + b"\n")
    except OSError as error:
        if POINTS_FILE not in _warned:
            _warned.add(POINTS_FILE)
            print(f"critlab.log: points are lost: {error}", file=sys.stderr)
