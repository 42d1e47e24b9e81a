"""What tuning searches for one arm: the part of a study's space that reaches it, checked."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from critlab.errors import InvalidInput
from critlab.spec.plans import Tune
from critlab.spec.run import RunSpec

# Tuning takes its seeds from here on: far from those of final runs, and small enough to fit a C int
# after a script has multiplied one by 1,000.
FIRST_TRIAL_SEED = 1_000_000


class Dimension(TypedDict):
    """Choices, or a range. The range is of whole numbers if its ends are ints."""

    choices: NotRequired[list[Any]]
    low: NotRequired[float]
    high: NotRequired[float]
    log: NotRequired[bool]


class Search(TypedDict):
    trials: int
    seeds: int
    total_steps: int | None
    space: dict[str, Dimension]
    defaults: dict[str, Any]  # the method's own values, where they lie inside the space
    across_tasks: NotRequired[bool]  # one search for all the arm's tasks, not one for each


def trial_seeds(search: Search) -> range:
    return range(FIRST_TRIAL_SEED, FIRST_TRIAL_SEED + search["seeds"])


def options_of(dimension: Dimension, most: int) -> list[Any]:
    """Up to so many of its values, all different."""
    if "choices" in dimension:
        return list({repr(each): each for each in dimension["choices"]}.values())[:most]
    low, high = dimension["low"], dimension["high"]
    if isinstance(low, int) and isinstance(high, int):
        return list(range(low, high + 1)[:most])
    return [low + (high - low) * step / most for step in range(most)]


def trial_budget(search: Search, tried: Sequence[Mapping[str, Any]] = ()) -> int:
    """How many trials there will be in all. A search ends once its space is used up."""
    size = math.prod(len(options_of(each, search["trials"])) for each in search["space"].values())
    distinct = {repr(sorted(values.items())) for values in tried}
    return min(search["trials"], len(tried) + max(size - len(distinct), 0))


def value_of(spec: Mapping[str, Any], field: str) -> Any:
    if field.startswith("config."):
        return spec.get("config", {}).get(field.removeprefix("config."))
    return spec.get(field)


def first_option(options: Any) -> Any:
    return options[0] if isinstance(options, list) else options["low"]


def search_of(
    tune: Tune,
    space: Mapping[str, Any],
    untuned: Mapping[str, Any],
    with_value: Callable[[str, Any], RunSpec],
) -> Search:
    """`with_value` gives the arm's spec with one field changed, and refuses a wrong value."""
    dimensions, defaults = {}, {}
    for field, options in space.items():
        default = value_of(untuned, field)
        given = options if isinstance(options, list) else [options["low"], options["high"]]
        read = [value_of(with_value(field, each).model_dump(), field) for each in given]
        if isinstance(options, list):
            dimensions[field], inside = Dimension(choices=read), default in read
        else:
            low, high = _ends(field, read, default)
            dimensions[field] = Dimension(low=low, high=high, log=options["log"])
            inside = isinstance(default, int | float) and low <= default <= high
        if inside and default is not None:
            defaults[field] = default
    search = Search(
        trials=tune.trials,
        seeds=tune.seeds,
        total_steps=tune.total_steps,
        space=dimensions,
        defaults=defaults,
    )
    if tune.across_tasks:
        search["across_tasks"] = True
    return search


def _ends(field: str, ends: list[Any], default: Any) -> list[float]:
    where = f"tune.space.{field}"
    if not all(isinstance(end, int | float) for end in ends):
        raise InvalidInput("This is not one number.", "Give a list of choices.", field=where)
    if isinstance(default, float) or not all(isinstance(end, int) for end in ends):
        return [float(end) for end in ends]
    if default is None and ends[1] - ends[0] == 1:
        fix = f"Write {float(ends[0])} for any number between, or the list {ends}."
        raise InvalidInput("Whole ends mean whole numbers, and there are two.", fix, field=where)
    return ends
