"""The step of each row of a table."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput
from critlab.importers.account import listing
from critlab.importers.log import COUNTED, Axis, Kind, Log, NoSteps, Question, counted_steps
from critlab.importers.tables import step_names
from critlab.importers.tables.columns import Numbers, Table
from critlab.importers.tables.label_columns import Group, Rows

_JITTER = 0.05  # parallel workers write a little out of order, and seldom by more
_COUNTS_SOMETHING = re.compile("step|frame|iter|epoch|episodes?$|update|^x$|^t$", re.IGNORECASE)


class Steps:
    """With no column for the step, rows are counted by --step-interval."""

    def __init__(self, table: Table, column: str | None, axis: Axis = "named") -> None:
        self._table, self.column, self.axis = table, column, axis
        self._is_summed = False
        self.name = column or COUNTED
        self.values: NDArray[np.float64] | None = None
        if column:
            numbers = table.numbers(column, whole=True)
            self.values = np.full(len(table.lines), np.nan)
            self.values[numbers.rows] = numbers.values
            table.read_as(column, "step")

    def new_log(self, kind: Kind = "table", group: Group | None = None) -> Log:
        log = Log(self._table.file, kind, self._table.mapping, self.name, self.axis)
        if group:
            log.labels, log.parameters = group.run_labels(), dict(group.parameters)
            log.role = "train" if self._is_summed else group.role
            log.one_curve = kind == "table" and "metric" not in group.cells
        return log

    def sum_up(self, groups: Sequence[Group]) -> None:
        """The column holds the lengths of each run's training episodes."""
        if self.values is None or groups[0].cells.keys() & {"metric", "role"}:
            cause = "--length-column needs a row for each training episode, and no others."
            raise InvalidInput(cause, "Give the steps with --step-column.")
        if (lacking := np.isnan(self.values)).any():
            cause = f"Line {self._table.lines[lacking][0]} has no {self.name}."
            raise InvalidInput(cause, "Fill it in, or delete the line.")
        for group in groups:
            self.values[group.rows] = self.values[group.rows].cumsum()
        self.name, self._is_summed = f"the sum of {self.name}", True

    def are_missing_from(self, column: Numbers) -> bool:
        if self.values is None or not len(column.rows):
            return False
        return bool(np.isnan(self.values[column.rows]).all())

    def add(
        self, log: Log, name: str, column: str, numbers: Numbers, rows: NDArray[np.int32] | None
    ) -> None:
        """Give the log a column's numbers as a metric. `rows` are the log's, if it has not all."""
        numbers = numbers if rows is None else numbers.within(rows)
        lines = self._table.lines[numbers.rows]
        if self.values is None:
            index = numbers.rows if rows is None else np.searchsorted(rows, numbers.rows)
            steps = self._counted(len(self._table.lines if rows is None else rows))[index]
        elif (lacking := np.isnan(steps := self.values[numbers.rows])).any():
            raise InvalidInput(f"Line {lines[lacking][0]} has a value but no step.", "Fill it in.")
        log.add(name, steps, numbers.values, lines)
        if name != column:
            log.columns[name] = column
        self._table.hand_over(column, len(lines))

    def _counted(self, count: int) -> NDArray[np.float64]:
        table = self._table
        if not table.mapping.given.step_interval:
            numeric = [name for name in table.names if table.is_numeric(name)]
            likely = [n for n in numeric if _COUNTS_SOMETHING.search(n) or not table.has_header]
            if len(numeric) > 1:
                fix = (
                    f"Name their column with --step-column ({listing(likely or numeric)}), with "
                    "--step-scale if it counts iterations. Or give --step-interval, or name the "
                    "episodes' lengths with --length-column."
                )
                answer = (likely or numeric)[0]
                raise NoSteps("It has values but no steps.", fix, step_column=answer)
        return counted_steps(count, table.mapping).astype(np.float64)


def find_steps(table: Table, among: Sequence[str], groups: Sequence[Group]) -> Steps:
    """The column that the user named, or else the one that is proposed."""
    mapping = table.mapping
    if lengths := mapping.column("length_column", among):
        (step := Steps(table, lengths)).sum_up(groups)
        return step
    for name in (name for name in among if name.lower() == step_names.CALL_COUNTER):
        return Steps(table, name, "calls")  # the assembly looks for a better one among its metrics
    named = mapping.named_among(among)
    free = [name for name in among if name not in named]
    column = mapping.column("step_column", among) or step_names.of_a_trainer(free)
    if mapping.given.step_column and not column:
        raise NoSteps(*mapping.no_such_column("step_column", among))
    step = Steps(table, column or _proposed(table, free))
    if not (column or mapping.given.resumed or mapping.given.split_seeds):
        _check_are_no_lengths(table, step, free, groups[0].rows)
    return step


def _check_are_no_lengths(table: Table, step: Steps, columns: Sequence[str], rows: Rows) -> None:
    """In `episode,steps,reward`, the steps are most often those of each episode."""
    episodes = next(filter(step_names.numbers_episodes, columns), None)
    if step.values is None or not episodes or not table.is_numeric(episodes):
        return
    numbers = table.numbers(episodes, whole=True).within(rows)
    steps = step.values[numbers.rows]
    if len(steps) < 3 or (np.diff(numbers.values) <= 0).any():
        return
    often_fall = np.mean(steps[1:] < (1 - _JITTER) * steps[:-1]) > _JITTER
    if often_fall or (not np.ptp(steps) and step.name.lower().endswith("s")):
        cause = f"{step.name} does not rise as {episodes} does, so it may be each episode's length."
        fix = "If it is, give it as --length-column. If it is the step, give it as --step-column."
        raise Question(cause, fix, length_column=step.name)


def _proposed(table: Table, names: Sequence[str]) -> str | None:
    plain = [name for name in names if step_names.is_step(name)]
    others = [n for n in names if n not in plain and step_names.may_count_steps(n)]
    if len(plain) == 1 and not others:
        return plain[0]
    found = {name: table.numbers(name, whole=True).values for name in plain}
    furthest = max((values.max(initial=0) for values in found.values()), default=0)
    for name in filter(table.is_numeric, others):
        values = table.numbers(name, whole=True).values
        if step_names.rises(values) and values[-1] > 2 * furthest:
            found[name] = values
    return step_names.the_only_one({name: each for name, each in found.items() if len(each)})
