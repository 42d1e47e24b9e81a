"""Which column of a table is the environment's step."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput
from critlab.importers.log import Log, NoSteps, counted_steps, letters, matching, no_such_column
from critlab.importers.tables.columns import Numbers, Table
from critlab.schemas.outside import ImportOptions

# Stable-Baselines3, Spinning Up, and RLlib since and before its version 2.10.
TRAINERS_STEPS = (
    "timetotaltimesteps",
    "totalenvinteracts",
    "numenvstepssampledlifetime",
    "timestepstotal",
    "envrunnersnumenvstepssampledlifetime",
)
_STEPS = re.compile(
    r"(global|total|env|environment|num|n|train|training|trainerglobal)*(time)?(step|frame)s?"
)
_CALL_COUNTER = "_step"  # W&B's


def is_step(name: str) -> bool:
    return letters(name) in TRAINERS_STEPS or bool(_STEPS.fullmatch(letters(name)))


class Steps:
    """The step of each row. With no column for it, rows are counted by --step-interval."""

    def __init__(self, table: Table, among: Sequence[str], options: ImportOptions) -> None:
        self._table, self._options = table, options
        known = {letters(name): name for name in among}
        trainers = [known[name] for name in TRAINERS_STEPS if name in known]
        self.of_a_trainer = bool(trainers)
        self.candidates = [name for name in among if is_step(name)]
        column = self._chosen(among, trainers[:1] or self.candidates)
        self.name = column or "--step-interval"
        self.values: NDArray[np.float64] | None = None
        if column:
            self.take(column)

    def take(self, column: str) -> None:
        numbers = self._table.numbers(column, whole=True)
        self.name, self.candidates = column, [*self.candidates, column]
        self.values = np.full(len(self._table.lines), np.nan)
        self.values[numbers.rows] = numbers.values

    def _chosen(self, names: Sequence[str], found: list[str]) -> str | None:
        if wanted := self._options.step_column:
            if not (column := matching(wanted, names) or (self.of_a_trainer and found[0])):
                raise NoSteps(*no_such_column("--step-column", wanted, names))
            return column
        found = [name for name in found if name != _CALL_COUNTER] or found
        if len(found) > 1:
            cause = f"{' and '.join(found)} could each be the step."
            raise InvalidInput(cause, "Name one with --step-column.")
        return found[0] if found else None

    def are_missing_from(self, column: Numbers) -> bool:
        return self.values is not None and bool(np.isnan(self.values[column.rows]).all())

    def add(
        self, log: Log, name: str, column: Numbers, rows: NDArray[np.int32] | None = None
    ) -> None:
        """Give the log a column as a metric. `rows` are the log's, if it has not all."""
        lines = self._table.lines[column.rows]
        if self.values is None:
            index = column.rows if rows is None else np.searchsorted(rows, column.rows)
            count = len(self._table.lines if rows is None else rows)
            counted = counted_steps(count, self._options, ", or their column with --step-column")
            return log.add(name, counted[index], column.values, lines)
        steps = self.values[column.rows]
        if (lacking := np.isnan(steps)).any():
            raise InvalidInput(f"Line {lines[lacking][0]} has a value but no step.", "Fill it in.")
        return log.add(name, steps, column.values, lines)
