"""Tables whose rows are steps, of one run or of several."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths, step_names
from critlab.importers.account import listing
from critlab.importers.log import FEWER, UNNAMED, Log, Question
from critlab.importers.tables.columns import Table
from critlab.importers.tables.label_columns import Group, Rows
from critlab.importers.tables.step_columns import Steps
from critlab.spec.return_names import letters

_OF_AN_EPISODE = re.compile("episode|^ep$|return|rew|score|value", re.IGNORECASE)
_DOWNLOAD = re.compile(r"(?:run[-_])?(?P<run>.*)-tag-(?P<tag>.+?)( ?\(\d+\))?", re.IGNORECASE)


def read_rows(
    table: Table, groups: Sequence[Group], numeric: Sequence[str], step: Steps, of_a_trainer: bool
) -> list[Log]:
    logs: dict[tuple[str, ...], Log] = {}
    targets = []
    runs = {group.run for group in groups}
    limits.check(len(runs), limits.RUNS_PER_STUDY, "runs", FEWER)
    for group in groups:
        cells = group.cells
        if statistic := next(filter(_is_statistic, map(cells.get, ("seed", "run"))), None):
            table.account.note(f"The rows of {statistic} are no seed, and are skipped.", table.file)
            continue
        role = cells.get("role", "")
        if (log := logs.get((*group.run, role))) is None:
            log = logs[*group.run, role] = step.new_log("progress" if of_a_trainer else "table")
            log.labels, log.role = group.run_labels(), paths.role_of(role)
            log.part = repr(group.run) if len(runs) > 1 else ""
            log.one_curve = not of_a_trainer and "metric" not in cells
            log.exported = cells.keys() >= {"run", "status", "metric"}
        targets.append((log, cells.get("metric"), _after_restarts(table, step, group.rows, log)))
    points = 0
    for column in numeric:
        if "metric" in groups[0].cells and letters(column) != UNNAMED:
            _skip(table, column, "Each row's value is under `value`.")
            continue
        numbers = table.numbers(column, whole=step_names.may_count_steps(column))
        points += len(numbers.rows)
        limits.check(points, limits.POINTS_PER_IMPORT, "points", FEWER)
        if step.are_missing_from(numbers):
            _skip(table, column, "Its rows have no steps.")
            continue
        for log, metric, rows in targets:
            step.add(log, metric or column, column, numbers, rows)
            log.columns.pop(metric or column, None)  # its name says more than `value`
    for log in logs.values():
        _name_by_file(log, table)
    return list(logs.values())


def _skip(table: Table, column: str, why: str) -> None:
    table.skip(column, why)
    table.account.note(f"{column} is skipped. {why}", table.file)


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


def check_for_a_column_of_runs(
    table: Table, columns: Sequence[str], groups: Sequence[Group], step: Steps
) -> None:
    """Steps that repeat are episodes of one training, unless a column tells their curves apart."""
    named = table.mapping.named_among(columns)
    columns = [c for c in columns if not _OF_AN_EPISODE.search(c) and c not in named]
    given = table.mapping.given
    if step.values is None or not columns or given.resumed or given.split_seeds:
        return
    for _, rows in groups:
        at = step.values[rows]
        distinct = len(at) if (at[1:] > at[:-1]).all() else len(np.unique(at))
        if not 1 < distinct <= 0.75 * len(rows):
            continue
        for column in columns:
            try:
                texts, codes = table.categories(column, at_most=limits.RUNS_PER_STUDY)
            except InvalidInput:
                continue  # it has a value of its own in each row
            if _tells_curves_apart(codes[rows], at):
                cause = f"Its steps repeat for each {column} ({listing(texts[1:], 3)})."
                fix = (
                    f"Say what {column} is, with --seed-column, --method-column or --env-column. "
                    "If it numbers the episodes of an evaluation, rename it to `episode`."
                )
                raise Question(cause, fix, seed_column=column)
        return  # the first such group stands for the file


def note_settings(table: Table, columns: Sequence[str], groups: Sequence[Group]) -> None:
    """A column that is fixed for each seed, but differs among them, may be a setting."""
    seeds = defaultdict(list)
    for group in groups:
        seeds[tuple(group.cells.get(label) for label in ("method", "env", "settings"))].append(
            group
        )
    for column in (c for c in columns if len(groups) > 1 and not _OF_AN_EPISODE.search(c)):
        try:
            texts, codes = table.categories(column, at_most=len(groups))
        except InvalidInput:
            continue  # it changes as a run goes on
        if any(np.ptp(codes[group.rows]) for group in groups):
            continue
        for each in seeds.values():
            values = {group.run: texts[codes[group.rows[0]]] for group in each}.values()
            if len({*values}) > 1:
                table.account.note(
                    f"Runs that differ in {column} ({listing(values, 3)}) are taken as seeds of "
                    "one method. If they are not, give it as --method-column.",
                    table.file,
                )
                break


def _tells_curves_apart(codes: NDArray[Any], steps: NDArray[Any]) -> bool:
    """Whether each of a column's values has several steps, and none of them twice."""
    counts = np.unique(codes, return_counts=True)[1]
    pairs = np.unique(
        codes.astype(np.int64) * len(steps) + np.unique(steps, return_inverse=True)[1]
    )
    return len(counts) > 1 and counts.min() > 1 and len(pairs) == len(steps)


def _name_by_file(log: Log, table: Table) -> None:
    """A column that is only called Value holds what the file's name says, if it says."""
    if [letters(name) for name in log.metrics] != [UNNAMED]:
        return
    ((column, records),) = log.metrics.items()
    name = stem = paths.stem_of(log.file)
    if not table.has_header:
        log.kind = "curve"
    if download := _DOWNLOAD.fullmatch(stem):  # TensorBoard's
        log.path = f"{log.file.rpartition('/')[0]}/{download['run']}.csv".lstrip("/")
        name, log.axis = download["tag"], "own"
    elif not paths.names_another_quantity(log.file):
        return
    log.metrics, log.columns = {name: records}, {name: column}
    log.kind, log.one_curve = "table", False
