"""What a reader finds in a file."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.importers.account import Account
from critlab.importers.mapping import AppliedMapping

# Where two files of a training have the same metric, the later kind here is the more exact.
# A tracker is MLflow, W&B or Sacred. Settings hold no curve, but may say whose a training is.
Kind = Literal[
    "settings", "events", "tracker", "table", "progress", "monitor", "curve", "evaluations"
]
Role = Literal["train", "eval"]
# A named axis is known to be the environment's step. A writer's own is whatever the script gave
# it, and W&B's counts the calls of `log` unless the script gave one.
Axis = Literal["named", "own", "calls"]

UNNAMED = "value"  # the metric of a file that does not say what it holds
COUNTED = "--step-interval"  # the step column of a file that has none
COPY_AGAIN = "Copy it again."
CUT_OFF = "Its last record is cut off, as when its writer is killed, and is skipped."
FEWER = "Import fewer at a time."


class Question(InvalidInput):
    """The file can be read in several ways. `answer` is the mapping that most likely settles it."""

    def __init__(
        self, cause: str, fix: str | None = None, *, field: str | None = None, **answer: object
    ) -> None:
        super().__init__(cause, fix, field=field)
        self.answer = answer


class NotALog(InvalidInput):
    """A file that is whole, but holds no curve. Beside a training's logs it is only skipped."""


class NoSteps(Question, NotALog):
    """A file of values, which would be a log if its steps were given."""


class Records(NamedTuple):
    """One metric in the order of its file, so steps may repeat, go back or await a scale."""

    steps: NDArray[Any]
    values: NDArray[np.float64]
    lines: NDArray[np.int32] | None = None

    def where(self, chosen: NDArray[Any] | slice) -> "Records":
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
    mapping: AppliedMapping
    step_column: str = "step"
    axis: Axis = "named"
    metrics: dict[str, Records] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)  # a metric's, where it has another name
    account: Account = field(default_factory=Account)
    # What the file says of its run: run, method, env, seed, status, config and excluded.
    labels: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)  # which may hold labels too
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
        if (wrong := ~((given >= 0) & (given <= limits.STEPS))).any():
            fix = "Steps are whole numbers from 0. Name their column with --step-column."
            raise InvalidInput(f"{given[wrong][0]:g} is no step.", fix)
        if len(given):
            whole = given.astype(np.int64)
            exact = whole if (whole == given).all() else given
            self.metrics[name] = Records(exact, np.asarray(values, float), lines)

    def note(self, text: str) -> None:
        self.account.note(text, self.file)

    def skip(self, column: str | None, why: str, values: int | None = None) -> None:
        self.account.skip_aloud(self.file, column, why, values)

    def column_of(self, metric: str) -> str:
        return self.columns.get(metric, metric)

    def drop_metrics(self, why: str, account: Account, whole_file: bool = True) -> None:
        for name, records in self.metrics.items():
            account.skip(self.file, self.column_of(name), why, len(records.steps))
        self.metrics = {}
        account.note(f"{self.file} is skipped. {why}" if whole_file else f"{self.file}: {why}")

    @property
    def folder(self) -> str:
        return self.file.rpartition("/")[0]

    @property
    def points(self) -> int:
        return sum(len(records.steps) for records in self.metrics.values())


def counted_steps(count: int, mapping: AppliedMapping) -> NDArray[np.int64]:
    if not mapping.use("step_interval"):
        fix = "Give the steps between two values with --step-interval."
        raise NoSteps("It has values but no steps.", fix, step_interval=1000)
    return np.arange(count) * (mapping.given.step_interval or 0)


@contextlib.contextmanager
def errors_about(file: str) -> Iterator[None]:
    """Errors raised inside say which file they are about."""
    try:
        yield
    except InvalidInput as error:
        error.problems = [Problem(file, each.cause, each.fix) for each in error.problems]
        raise
