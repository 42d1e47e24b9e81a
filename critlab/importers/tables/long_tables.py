"""Tables whose rows are steps, of one run or of several."""

import re
from collections.abc import Sequence

import numpy as np

from critlab import limits
from critlab.importers import paths
from critlab.importers.log import FEWER, UNNAMED, Log
from critlab.importers.tables import step_names
from critlab.importers.tables.columns import Table
from critlab.importers.tables.label_columns import Group, Rows, is_exported
from critlab.importers.tables.step_columns import Steps
from critlab.spec.return_names import letters

_DOWNLOAD = re.compile(r"(?:run[-_])?(?P<run>.*)-tag-(?P<tag>.+?)( ?\(\d+\))?", re.IGNORECASE)


def read_rows(
    table: Table, groups: Sequence[Group], numeric: Sequence[str], step: Steps, of_a_trainer: bool
) -> list[Log]:
    logs: dict[object, Log] = {}
    targets = []
    runs = {group.run for group in groups}
    limits.check(len(runs), limits.RUNS_PER_STUDY, "runs", FEWER)
    for group in groups:
        cells = group.cells
        if statistic := next(filter(_is_statistic, map(cells.get, ("seed", "run"))), None):
            table.account.note(f"The rows of {statistic} are no seed, and are skipped.", table.file)
            continue
        if (log := logs.get((group.run, group.role))) is None:
            log = step.new_log("progress" if of_a_trainer else "table", group)
            logs[group.run, group.role] = log
            log.part = repr(group.run) if len(runs) > 1 else ""
            log.exported = is_exported(cells)
        targets.append((log, cells.get("metric"), _after_restarts(table, step, group.rows, log)))
    points = 0
    for column in numeric:
        if "metric" in groups[0].cells and letters(column) != UNNAMED:
            table.skip(column, "Each row's value is under `value`.", aloud=True)
            continue
        numbers = table.numbers(column, whole=step_names.may_count_steps(column))
        points += len(numbers.rows)
        limits.check(points, limits.POINTS_PER_IMPORT, "points", FEWER)
        if step.are_missing_from(numbers):
            table.skip(column, "Its rows have no steps.", aloud=True)
            continue
        for log, metric, rows in targets:
            step.add(log, metric or column, column, numbers, rows)
            log.columns.pop(metric or column, None)  # its name says more than `value`
    for log in logs.values():
        _name_by_file(log, table)
    return list(logs.values())


def _is_statistic(cell: str | None) -> bool:
    return cell is not None and len(paths.words(cell)) <= 2 and paths.is_statistic(cell)


def _after_restarts(table: Table, step: Steps, rows: Rows, log: Log) -> Rows:
    """RLlib marks a restart from a checkpoint by a count that begins again."""
    marks = [f"{unit}_since_restore" for unit in ("iterations", "time", "timesteps")]
    mark = next((each for each in marks if each in table.names), None)
    if mark is None or step.values is None:
        return rows
    count = table.numbers(mark).within(rows)
    fresh = (np.diff(count.values) < 0) | ((count.values[1:] == 1) & (mark == marks[0]))
    kept = np.ones(len(rows), bool)
    for row in count.rows[1:][fresh]:
        kept &= (rows >= row) | (step.values[rows] < step.values[row])
    if not kept.all():
        log.note(f"It marks a restart, which drops {np.sum(~kept):,} earlier rows.")
    return rows[kept]


def _name_by_file(log: Log, table: Table) -> None:
    """A column that is only called Value holds what the file's name says, if it says."""
    if [letters(name) for name in log.metrics] != [UNNAMED]:
        return
    ((column, records),) = log.metrics.items()
    name = stem = paths.stem_of(log.file)
    if not table.has_header:
        log.kind = "curve"
    if download := _DOWNLOAD.fullmatch(stem):  # TensorBoard's
        log.path = f"{log.folder}/{download['run']}.csv".lstrip("/")
        name, log.axis = download["tag"], "own"
    elif not paths.names_another_quantity(log.file):
        return
    log.metrics, log.columns = {name: records}, {name: column}
    log.kind, log.one_curve = "table", False
