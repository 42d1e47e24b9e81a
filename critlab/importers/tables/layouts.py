"""What the columns of a table mean, for the tools that we know and for any other."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.cells import unguarded
from critlab.importers.log import FEWER, UNNAMED, Log, letters, listing
from critlab.importers.tables import wide_tables
from critlab.importers.tables.columns import Numbers, Table
from critlab.importers.tables.monitors import read_monitor
from critlab.importers.tables.step_columns import Steps
from critlab.schemas.outside import ImportOptions

_CLOCKS = ("walltime", "time", "timestamp", "relativetime", "runtime", "date")
# The columns that say whose a row is, or what it holds, with the names that they go by.
_LABELS = {
    "run": re.compile(r"(run|trial)(id|name|number|index)?|rep|replicate|repeat|repetition"),
    "method": re.compile(r"(method|algo|algorithm)(name)?"),
    "env": re.compile(r"(env|environment|task|game)(id|name)?"),
    "seed": re.compile(r"(random|run)?seed"),
    "status": re.compile("status"),
    "settings": re.compile("settings"),
    "metric": re.compile("metric|tag|key"),
}
_OF_THE_RUN = ("run", "method", "env", "seed", "settings")
_OF_AN_EPISODE = re.compile("episode|^ep$|return|rew|score|value", re.IGNORECASE)
_DOWNLOAD = re.compile(r"(?:run[-_])?(?P<run>.*)-tag-(?P<tag>.+?)( ?\(\d+\))?", re.IGNORECASE)

Rows = NDArray[np.int32]


def read_table(name: str, table: Table, options: ImportOptions) -> list[Log]:
    known = {letters(column): column for column in table.names}
    if known.keys() >= {"r", "l", "t"}:
        return [read_monitor(name, table)]
    if logs := wide_tables.read_wandb(name, table, options):
        return logs
    labels = _label_columns(table)
    step = Steps(table, table.names, options)
    unused = {*labels.values(), *step.candidates}
    unused |= set() if step.of_a_trainer else {known[c] for c in _CLOCKS if c in known}
    others = [column for column in table.names if column not in unused]
    numeric = [column for column in others if table.is_numeric(column)]
    textual = [column for column in others if column not in numeric and table.sample(column)]
    groups = list(_groups(table, labels))
    if len(groups) == 1 and (logs := wide_tables.read_seeds(name, table, numeric, step)):
        for log in logs:
            log.labels = _run_labels(groups[0][0]) | log.labels
    else:
        logs = _read_rows(name, table, groups, numeric, step)
        if not logs[0].exported and not step.of_a_trainer:
            _check_for_a_column_of_runs(table, others, groups, step)
            wide_tables.check_is_no_summary(table, numeric, options)
    if textual and logs:
        verb = (
            "holds no plain numbers, and is"
            if len(textual) == 1
            else "hold no plain numbers, and are"
        )
        logs[0].notices.insert(0, f"{listing(textual)} {verb} skipped.")
    return logs


def _label_columns(table: Table) -> dict[str, str]:
    found: dict[str, str] = {}
    for label, pattern in _LABELS.items():
        columns = [c for c in table.names if pattern.fullmatch(letters(c)) and "/" not in c]
        if label in ("method", "env"):  # a number under such a name is something else
            columns = [c for c in columns if letters(c) == label or not table.is_numeric(c)]
        if columns:  # an id tells more runs apart than a name
            found[label] = min(columns, key=lambda c: (letters(c) != label, "id" not in letters(c)))
    if "metric" in found and UNNAMED not in map(letters, table.names):
        del found["metric"]
    for column in table.names:  # such as `phase`, with `train` and `eval` under it
        cells = table.sample(column)
        if cells and column not in found.values() and all(paths.role_of(c.strip()) for c in cells):
            found.setdefault("role", column)
    return found


def _groups(table: Table, labels: dict[str, str]) -> Iterator[tuple[dict[str, str], Rows]]:
    """The rows that agree in all their labels, in the order of the file."""
    columns = {
        label: table.categories(column, limits.SERIES_PER_IMPORT)
        for label, column in labels.items()
    }
    group = np.zeros(len(table.lines), np.int32)
    unlabelled = np.ones(len(table.lines), bool)
    for label, (texts, codes) in columns.items():
        if label in ("run", "method", "env", "seed") and len(texts) == 2:
            codes[:] = 1  # said once, it holds for the whole file
        elif codes.min() < codes.max() and label != "status":
            combined = group.astype(np.int64) * len(texts) + codes
            group = np.searchsorted(np.unique(combined), combined).astype(np.int32)
            del combined
            unlabelled &= (codes == 0) | (label not in _OF_THE_RUN)
    identifying = [labels[k] for k in _OF_THE_RUN[:4] if k in columns and len(columns[k][0]) > 2]
    if identifying and unlabelled.any():
        cause = f"Line {table.lines[unlabelled.argmax()]} has no {listing(identifying)}."
        raise InvalidInput(cause, "Fill it in, in every row.")
    limits.check(int(group.max(initial=0)) + 1, limits.SERIES_PER_IMPORT, "curves", FEWER)
    order = np.argsort(group, kind="stable").astype(np.int32)
    for rows in sorted(np.split(order, np.bincount(group).cumsum()[:-1]), key=lambda r: r[0]):
        yield {k: unguarded(texts[codes[rows[-1]]]) for k, (texts, codes) in columns.items()}, rows


def _read_rows(
    name: str,
    table: Table,
    groups: Sequence[tuple[dict[str, str], Rows]],
    numeric: Sequence[str],
    step: Steps,
) -> list[Log]:
    logs: dict[tuple[str, ...], Log] = {}
    skipped, targets = [], []
    runs = {tuple(cells.get(label) for label in _OF_THE_RUN) for cells, _ in groups}
    limits.check(len(runs), limits.RUNS_PER_STUDY, "runs", FEWER)
    for cells, rows in groups:
        if statistic := next(
            (c for k in ("seed", "run") if _is_statistic(c := cells.get(k))), None
        ):
            skipped.append(f"The rows of {statistic} are no seed, and are skipped.")
            continue
        run = tuple(cells.get(label, "") for label in _OF_THE_RUN)
        role = cells.get("role", "")
        if (log := logs.get((*run, role))) is None:
            log = Log(name, "progress" if step.of_a_trainer else "table", step.name)
            log.labels, log.role = _run_labels(cells), paths.role_of(role)
            log.part = repr(run) if len(runs) > 1 else ""
            log.one_curve = not step.of_a_trainer and "metric" not in cells
            log.exported = cells.keys() >= {"run", "status", "metric"}
            logs[*run, role] = log
        targets.append((log, cells.get("metric"), _after_restarts(table, step, rows, log)))
    points = 0
    for column in numeric:
        numbers = table.numbers(column)
        limits.check(
            points := points + len(numbers.rows), limits.POINTS_PER_IMPORT, "points", FEWER
        )
        if step.are_missing_from(numbers):
            skipped.append(f"{column} has no steps, and is skipped.")
            continue
        for log, metric, rows in targets:
            if metric is None or letters(column) == UNNAMED:
                step.add(log, metric or column, _in_rows(numbers, rows), rows)
            else:
                skipped.append(f"{column} is skipped, since each row's value is under `value`.")
    found = list(logs.values()) or [Log(name, "table")]
    found[0].notices += dict.fromkeys(skipped)
    for log in found:
        _name_by_file(log)
    return found


def _is_statistic(cell: str | None) -> bool:
    return cell is not None and len(paths.words(cell)) <= 2 and paths.is_statistic(cell)


def _in_rows(numbers: Numbers, rows: Rows) -> Numbers:
    if not len(numbers.rows) or rows[-1] + 1 == len(rows) > numbers.rows[-1]:
        return numbers
    index = np.searchsorted(numbers.rows, rows).clip(max=len(numbers.rows) - 1)
    index = index[numbers.rows[index] == rows]
    return Numbers(numbers.rows[index], numbers.values[index])


def _after_restarts(table: Table, step: Steps, rows: Rows, log: Log) -> Rows:
    """RLlib marks a restart from a checkpoint by a count that begins again."""
    marks = [f"{unit}_since_restore" for unit in ("iterations", "time", "timesteps")]
    mark = next((each for each in marks if each in table.names), None)
    if mark is None or step.values is None:
        return rows
    count = _in_rows(table.numbers(mark), rows)
    fresh = (np.diff(count.values) < 0) | ((count.values[1:] == 1) & (mark == marks[0]))
    kept = np.ones(len(rows), bool)
    for row in count.rows[1:][fresh]:
        kept &= (rows >= row) | (step.values[rows] < step.values[row])
    if not kept.all():
        log.notices.append(f"It marks a restart, which drops {np.sum(~kept):,} earlier rows.")
    return rows[kept]


def _check_for_a_column_of_runs(
    table: Table, columns: Sequence[str], groups: Sequence[tuple[Any, Rows]], step: Steps
) -> None:
    """Steps that repeat are episodes of one training, unless a column tells their curves apart."""
    columns = [column for column in columns if not _OF_AN_EPISODE.search(column)]
    if step.values is None or not columns:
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
                fix = f"Rename {column} to run, seed, method, env or episode, whichever it is."
                raise InvalidInput(cause, fix)
        return  # the first such group stands for the file


def _tells_curves_apart(codes: NDArray[Any], steps: NDArray[Any]) -> bool:
    """Whether each of a column's values has several steps, and none of them twice."""
    counts = np.unique(codes, return_counts=True)[1]
    pairs = np.unique(
        codes.astype(np.int64) * len(steps) + np.unique(steps, return_inverse=True)[1]
    )
    return len(counts) > 1 and counts.min() > 1 and len(pairs) == len(steps)


def _run_labels(cells: dict[str, str]) -> dict[str, Any]:
    run: dict[str, Any] = {k: v for k, v in cells.items() if v and k not in ("metric", "role")}
    try:
        settings = json.loads(run.pop("settings", "{}")).items()
    except (ValueError, AttributeError, RecursionError):
        raise InvalidInput("Its `settings` are not a JSON object.", "Rename that column.") from None
    compact = json.JSONEncoder(separators=(",", ":")).encode
    config = {k: compact(v) if isinstance(v, list | dict) else v for k, v in settings}
    return run | ({"config": config} if config else {})


def _name_by_file(log: Log) -> None:
    """A column that is only called Value holds what the file's name says, if it says."""
    if [letters(name) for name in log.metrics] != [UNNAMED]:
        return
    (records,) = log.metrics.values()
    stem = paths.stem_of(log.file)
    if download := _DOWNLOAD.fullmatch(stem):  # TensorBoard's
        log.path = f"{log.file.rpartition('/')[0]}/{download['run']}.csv".lstrip("/")
        log.metrics, log.one_curve = {download["tag"]: records}, False
    elif paths.names_another_quantity(log.file):
        log.metrics, log.one_curve = {stem: records}, False
