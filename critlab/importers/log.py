"""What a reader finds in a file, and which of its series are returns."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critlab import limits
from critlab.errors import InvalidInput, suggestion
from critlab.schemas.outside import ImportOptions
from critlab.series import RETURN, TRAIN_RETURN, Series

_EVALUATION = re.compile(r"(average)?(eval|test)[a-z]*(return|reward|rewmean|epret)s?(mean)?")
_TRAINING = re.compile(
    r"averageepret|(rollout)?eprewmean|(charts)?episodicreturn|train[a-z]*(return|reward)s?(mean)?"
)
_SPREAD = re.compile("std|max|min(?!g)|var|best")


@dataclass
class Log:
    """One run's part of a file."""

    kind: str
    metrics: dict[str, Series] = field(default_factory=dict)
    run: dict[str, Any] = field(default_factory=dict)  # whatever the file says of its run
    notices: list[str] = field(default_factory=list)
    episodes: NDArray[np.float64] | None = None  # a monitor's rows of (time, length, return)

    def add(self, name: str, steps: ArrayLike, values: ArrayLike) -> None:
        given = np.asarray(steps, np.float64)
        limits.check(len(given), limits.POINTS_PER_IMPORT, "points", "Import fewer at a time.")
        wrong = ~((given >= 0) & (given <= limits.STEPS) & (given == np.round(given)))
        if wrong.any():
            fix = "Steps are whole numbers from 0. Name their column with --step-column."
            raise InvalidInput(f"{given[wrong][0]:g} is no step.", fix)
        if len(given):
            self.metrics[name] = Series.of(given, values)
            if repeats := len(given) - len(self.metrics[name].steps):
                self.notices.append(f"{name} repeats {repeats:,} steps; the later record wins.")

    def name_returns(self, options: ImportOptions) -> None:
        """Rename the evaluation return to eval/return, and the training return to train/return."""
        names = list(self.metrics)
        chosen = (
            [named(options.value_column, names, "--value-column")] if options.value_column else []
        )
        others = [
            name for name in names if name not in chosen and not _SPREAD.search(letters(name))
        ]
        evaluations = chosen or [name for name in others if _EVALUATION.fullmatch(letters(name))]
        trainings = [name for name in others if _TRAINING.fullmatch(letters(name))]
        if len(evaluations) > 1 and RETURN not in evaluations:
            cause = f"{' and '.join(evaluations)} could each be the evaluation return."
            raise InvalidInput(cause, "Name one with --value-column.")
        renamed = {evaluations[0]: RETURN} if len(evaluations) == 1 else {}
        renamed |= {trainings[0]: TRAIN_RETURN} if len(trainings) == 1 else {}
        displaced = {new: f"{new} (as logged)" for new in renamed.values() if new not in renamed}
        self.metrics = {(displaced | renamed).get(k, k): each for k, each in self.metrics.items()}

    def has_a_return(self) -> bool:
        return RETURN in self.metrics or TRAIN_RETURN in self.metrics


def letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def named(wanted: str, names: Iterable[str], flag: str) -> str:
    names = list(names)
    for name in sorted(names, key=lambda name: name != wanted):
        if letters(name) == letters(wanted):
            return name
    fix = suggestion(wanted, names, f"There are: {', '.join(names[:40])}.")
    raise InvalidInput(f"{flag} is {wanted!r}, and no column of numbers has that name.", fix)


def counted_steps(count: int, options: ImportOptions, otherwise: str = "") -> NDArray[np.int64]:
    if options.step_interval is None:
        fix = f"Give the steps between two values with --step-interval{otherwise}."
        raise InvalidInput("It has values but no steps.", fix)
    return np.arange(count) * options.step_interval


def points_in(metrics: Mapping[str, Series]) -> int:
    return sum(len(series.steps) for series in metrics.values())
