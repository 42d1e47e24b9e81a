"""What a reader finds in a file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critlab import limits
from critlab.errors import InvalidInput, suggestion
from critlab.schemas.outside import ImportOptions

# Where two files of a training have the same metric, the later kind here is the more exact.
Kind = Literal["events", "mlflow", "table", "progress", "monitor", "curve", "evaluations"]
Role = Literal["train", "eval"]

UNNAMED = "value"  # the metric of a file that does not say what it holds
COPY_AGAIN = "Copy it again, once its writer has finished."
FEWER = "Import fewer at a time."


class NotALog(InvalidInput):
    """A file that is whole, but holds no curve. Beside a training's logs it is only skipped."""


class NoSteps(NotALog):
    """A file of values, which would be a log if its steps were given."""


class Records(NamedTuple):
    """One metric in the order of its file, so steps may repeat or go back."""

    steps: NDArray[np.int64]
    values: NDArray[np.float64]
    lines: NDArray[np.int32] | None = None

    def where(self, chosen: NDArray[Any]) -> "Records":
        lines = None if self.lines is None else self.lines[chosen]
        return Records(self.steps[chosen], self.values[chosen], lines)


class Episodes(NamedTuple):
    """The rows of a monitor file, in seconds since 1970 and in steps."""

    ends: NDArray[np.float64]
    lengths: NDArray[np.float64]


@dataclass(eq=False)
class Log:
    """One training's part of a file, under the names that the file uses."""

    file: str
    kind: Kind
    step_column: str = "step"
    metrics: dict[str, Records] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    # What the file says of its run: run, method, env, seed, status and config.
    labels: dict[str, Any] = field(default_factory=dict)
    path: str = ""  # where it would lie as a file of its own, if that is not `file`
    part: str = ""  # what tells it from the other trainings in its file
    role: Role | None = None  # where the file's content says so, and not its path
    one_curve: bool = False  # a plain table, whose only column may be taken for the return
    exported: bool = False  # by critlab, so its names and labels are final
    started: float = 0.0
    restarts: list[int] = field(default_factory=list)  # earlier files are void from these steps
    episodes: Episodes | None = None

    def add(
        self, name: str, steps: ArrayLike, values: ArrayLike, lines: NDArray[np.int32] | None = None
    ) -> None:
        given = np.asarray(steps, np.float64)
        limits.check(len(given), limits.POINTS_PER_IMPORT, "points", FEWER)
        wrong = ~((given >= 0) & (given <= limits.STEPS) & (given == np.round(given)))
        if wrong.any():
            fix = "Steps are whole numbers from 0. Name their column with --step-column."
            raise InvalidInput(f"{given[wrong][0]:g} is no step.", fix)
        if len(given):
            self.metrics[name] = Records(given.astype(np.int64), np.asarray(values, float), lines)

    @property
    def points(self) -> int:
        return sum(len(records.steps) for records in self.metrics.values())


def letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def matching(wanted: str, names: Iterable[str]) -> str | None:
    """The name itself, or else one that differs only in case and punctuation."""
    found = [name for name in names if letters(name) == letters(wanted)]
    return wanted if wanted in found else next(iter(found), None)


def no_such_column(flag: str, wanted: str, names: Iterable[str]) -> tuple[str, str]:
    names = list(dict.fromkeys(names))
    fix = suggestion(wanted, names, f"There are: {listing(names, 40)}.")
    return f"{flag} is {wanted!r}, and no column of numbers has that name.", fix


def listing(names: Iterable[object], most: int = 6) -> str:
    texts = [str(name) for name in dict.fromkeys(names)]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted_steps(count: int, options: ImportOptions, otherwise: str = "") -> NDArray[np.int64]:
    if options.step_interval is None:
        fix = f"Give the steps between two values with --step-interval{otherwise}."
        raise NoSteps("It has values but no steps.", fix)
    return np.arange(count) * options.step_interval
