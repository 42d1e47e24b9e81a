"""W&B's export of a chart, which has a column for each run and metric."""

import re
from collections import defaultdict

import numpy as np

from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import listing
from critlab.importers.log import Log, NoSteps
from critlab.importers.tables import step_names
from critlab.importers.tables.columns import Table
from critlab.importers.tables.step_columns import Steps

_COLUMN = re.compile(r"(?P<run>.+) - (?P<metric>.+?)(?P<bound>__MIN|__MAX)?", re.IGNORECASE)
_GROUP = re.compile(r"[\w./ -]+: (.+)")  # the setting that it groups by, and its value


def read_chart(table: Table) -> list[Log]:
    """No logs, if it is not W&B's."""
    axis, *others = table.names
    matches = [match for column in others if (match := _COLUMN.fullmatch(column))]
    if not matches or len(matches) < sum(not step_names.is_step(column) for column in others):
        return []
    runs: dict[str, dict[str, str]] = defaultdict(dict)
    for match in matches:
        runs[match["run"]][match["metric"] + (match["bound"] or "").upper()] = match[0]
    if groups := [run for run, columns in runs.items() if _is_group(table, run, columns)]:
        cause = f"Its columns are the means of groups of runs ({listing(groups)}), and no seeds."
        fix = "Export the chart with grouping off. Of single runs, delete the __MIN columns."
        raise InvalidInput(cause, fix)
    step = _steps(table, axis, [match["metric"] for match in matches])
    logs = []
    for run, columns in runs.items():
        log = step.new_log()
        log.labels, log.path = (
            {"run": run},
            f"{table.file.rpartition('/')[0]}/{run}/log".lstrip("/"),
        )
        for metric, column in columns.items():
            if metric.endswith(("__MIN", "__MAX")):
                table.skip(column, "It is a bound that W&B adds.")
            elif metric == step_names.CALL_COUNTER:
                table.skip(column, "It counts the calls of `log`.")
            else:
                numbers = table.numbers(column, whole=step_names.may_count_steps(metric))
                step.add(log, metric, column, numbers, None)
        logs.append(log)
    return logs


def _steps(table: Table, axis: str, metrics: list[str]) -> Steps:
    """Unless the x axis is the environment's step, the assembly looks for that in the metrics."""
    mapping = table.mapping
    if mapping.column("step_column", [axis]):
        return Steps(table, axis)
    if step_names.may_count_steps(axis) and axis.lower() not in ("step", step_names.CALL_COUNTER):
        return Steps(table, axis, "calls" if mapping.given.step_column else "named")
    has_a_counter = mapping.column("step_column", metrics) or any(
        step_names.may_count_steps(name) for name in metrics if name != step_names.CALL_COUNTER
    )
    if step_names.is_step(axis) or has_a_counter:
        return Steps(table, axis, "calls")
    if mapping.given.step_interval:
        return Steps(table, None)
    fix = "Export it by the environment's step. If that is the step, give --step-column."
    raise NoSteps(f"The chart's x axis is {axis}.", fix, step_column=axis)


def _is_group(table: Table, run: str, columns: dict[str, str]) -> bool:
    """A single run's bounds differ too, where W&B has put its points into buckets."""
    named_as_group = bool(_GROUP.fullmatch(run))
    if not named_as_group and (re.search(r"[-_ ]\d+$", run) or paths.seed_in(run) is not None):
        return False
    bounds = [
        (table.numbers(low).values, table.numbers(columns[high]).values)
        for metric, low in columns.items()
        if metric.endswith("__MIN") and (high := metric.removesuffix("MIN") + "MAX") in columns
    ]
    if not bounds:
        return named_as_group
    return any(not np.array_equal(low, high, equal_nan=True) for low, high in bounds)
