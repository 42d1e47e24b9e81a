"""`critlab.log`, which leaves a script's points in a file for its worker to read.

It is loaded by every script that calls it, so it imports next to nothing.
"""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from critlab import limits

POINTS_FILE = "CRITLAB_POINTS_FILE"  # the variable that names it, which child processes inherit

_warned: set[str] = set()


def log(values: Mapping[str, Any], step: int) -> None:
    """Record numbers, such as {"eval/return": 310.5}, at an environment step.

    Outside a run it does nothing. What is not a number is skipped, with a warning.
    """
    if not (path := os.environ.get(POINTS_FILE)):
        return
    points = []
    for name, value in values.items():
        try:
            points.append((_name(name), whole_step(step), float(scalar(value))))
        except (TypeError, ValueError, RuntimeError, OverflowError) as error:
            _warn(repr(name), f"{name!r} is skipped: {error}")
    try:
        # One appending write, so that the lines of several processes never interleave.
        with open(path, "ab", buffering=0) as file:
            file.write(json.dumps(points).encode() + b"\n")
    except OSError as error:
        _warn(path, f"points are lost: {error}")


def scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _name(name: Any) -> str:
    text = str(name).strip()
    if not (0 < len(text) <= limits.NAME_LENGTH and text.isprintable()):
        raise ValueError(f"a name is one line of 1 to {limits.NAME_LENGTH} characters")
    return text


def whole_step(step: Any) -> int:
    number = scalar(step)
    if not 0 <= number <= limits.STEPS or number % 1:
        raise ValueError(f"{step!r} is no step; give a whole number from 0")
    return int(number)


def _warn(about: str, text: str) -> None:
    if about not in _warned:
        _warned.add(about)
        print(f"critlab.log: {text}", file=sys.stderr)
