"""From what a script logs to names, numbers and media."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from critlab import limits
from critlab.tracking.media import Media

# What a script's own objects may raise when they are read as numbers.
UNREADABLE = (TypeError, ValueError, RuntimeError, OverflowError)

_PER_EPISODE = frozenset(
    f"{phase}/{name}"
    for phase in ("eval", "train")
    for name in ("return", "length", "success_rate", "cost")
)

Warn = Callable[[str, str], None]  # takes the text, and what it is about, so that it is said once


class Logged(NamedTuple):
    step: int
    numbers: dict[str, float]
    media: dict[str, Media]


def is_averaged(name: str) -> bool:
    """Whether several values at one step are episodes, whose mean counts, and not corrections."""
    return name in _PER_EPISODE


def sort_out(values: Mapping[str, Any], step: Any, warn: Warn) -> Logged:
    """Whatever cannot be stored is left out with a warning, since it must not end a training."""
    try:
        logged = Logged(whole_step(step), {}, {})
        items = list(flattened(values, "/"))
    except (*UNREADABLE, AttributeError) as error:
        warn(f"A call is skipped: {error}", type(error).__name__)
        return Logged(0, {}, {})
    for name, value in items:
        try:
            if not (0 < len(name) <= limits.NAME_LENGTH and name.isprintable()):
                raise ValueError(f"a name is one line of 1 to {limits.NAME_LENGTH} characters")
            if isinstance(value, Media) and value.problem:
                raise ValueError(value.problem)
            if isinstance(value, Media):
                logged.media[name] = value
            else:
                logged.numbers[name] = float(scalar(value))
        except UNREADABLE as error:
            warn(f"{name!r} is skipped: {error}", name)
    return logged


def flattened(values: Mapping[Any, Any], separator: str) -> Iterator[tuple[str, Any]]:
    """The keys of nested mappings are joined, and the items of a list of media are numbered."""
    for key, value in values.items():
        name = str(key).strip()
        if isinstance(value, (list, tuple)) and value and isinstance(value[0], Media):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from ((name + separator + k, v) for k, v in flattened(value, separator))
        else:
            yield name, value


def scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def whole_step(step: Any) -> int:
    number = scalar(step)
    if not isinstance(number, (int, float)) or not 0 <= number <= limits.STEPS or number % 1:
        raise ValueError(f"{step!r:.40} is no step; give a whole number from 0")
    return int(number)
