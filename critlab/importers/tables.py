"""What the columns of a table mean, for the tools that we know and for any other."""

import json
import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput
from critlab.importers.cells import unguarded
from critlab.importers.log import Log, counted_steps, letters, named
from critlab.importers.sheet import Column, Sheet
from critlab.schemas.outside import ImportOptions
from critlab.series import RETURN, TRAIN_RETURN

_PROGRESS_STEPS = ("timetotaltimesteps", "totalenvinteracts")  # Stable-Baselines3, Spinning Up
_STEPS = re.compile(
    r"(global|total|env|environment|num|n|train|training|trainerglobal)*(time)?(step|frame)s?"
)
_CLOCKS = ("walltime", "time", "timestamp", "relativetime", "date")
_OF_THE_RUN = ("run", "method", "env", "seed", "status", "settings")
_WANDB = re.compile(r"(?P<run>.+) - (?P<metric>.+?)(?P<bound>__MIN|__MAX)?", re.IGNORECASE)


def read_table(name: str, data: bytes, options: ImportOptions) -> list[Log]:
    sheet = Sheet(data, options.decimal_mark)
    known = {letters(column): column for column in sheet.cells}
    if known.keys() >= {"r", "l", "t"}:
        return [_monitor(sheet, known, options)]
    step = _step_column(sheet, known, options)
    steps = sheet.numbers(step, whole=True) if step else None
    others = [c for c in sheet.cells if c != step and not _STEPS.fullmatch(letters(c))]
    if others and all(map(_WANDB.fullmatch, others)):
        return _wandb(sheet, others, steps, options)
    kind = "progress" if letters(step or "") in _PROGRESS_STEPS else "table"
    long = known.keys() >= {"metric", "value"}  # as critlab exports: one point in each row
    unused = () if kind == "progress" else (*_CLOCKS, *_OF_THE_RUN, "metric")
    columns = {
        c: sheet.numbers(c) for c in others if letters(c) not in unused and sheet.is_numeric(c)
    }
    wordy = [
        c for c in others if letters(c) not in unused and c not in columns and any(sheet.cells[c])
    ]
    logs = []
    for run, rows in _runs(sheet, known).items():
        log = Log(kind, run=_described(dict(run)))
        log.notices += [f"{c} holds no plain numbers, and is skipped." for c in wordy]
        if long and known["value"] in columns:
            metrics = np.array(sheet.cells[known["metric"]], dtype=object)[rows]
            for metric in dict.fromkeys(metrics):
                chosen = rows[metrics == metric]
                _add(log, unguarded(metric), sheet, steps, columns[known["value"]], chosen, options)
        else:
            for column, values in columns.items():
                _add(log, column, sheet, steps, values, rows, options)
        if log.metrics and (options.value_column or "status" not in log.run):
            log.name_returns(options)
        if log.metrics and kind == "table" and not long and not log.has_a_return():
            _take_the_only_column(log, name if "walltime" in known else "", options)
        logs.append(log)
    return logs


def _add(
    log: Log,
    name: str,
    sheet: Sheet,
    steps: Column | None,
    column: Column,
    rows: NDArray[Any],
    options: ImportOptions,
) -> None:
    present = column.present[rows]
    if steps is None:
        at: NDArray[Any] = counted_steps(len(rows), options, ", or their column with --step-column")
    elif len(lacking := rows[present & ~steps.present[rows]]):
        raise InvalidInput(
            f"Line {sheet.lines[lacking[0]]} has a value but no step.", "Fill it in."
        )
    else:
        at = steps.values[rows]
    log.add(name, at[present], column.values[rows][present])


def _step_column(sheet: Sheet, known: dict[str, str], options: ImportOptions) -> str | None:
    if options.step_column:
        return named(options.step_column, sheet.cells, "--step-column")
    found = [known[name] for name in _PROGRESS_STEPS if name in known]
    found = found or [column for column in sheet.cells if _STEPS.fullmatch(letters(column))]
    if len(found) > 1:
        cause = f"{' and '.join(found)} could each be the step."
        raise InvalidInput(cause, "Name one with --step-column.")
    return found[0] if found else None


def _runs(sheet: Sheet, known: dict[str, str]) -> dict[tuple[tuple[str, str], ...], NDArray[Any]]:
    """The rows of each run, where columns such as `seed` tell runs apart."""
    names = [name for name in _OF_THE_RUN if name in known]
    found = defaultdict(list)
    for row, (_, *cells) in enumerate(
        zip(sheet.lines, *(sheet.cells[known[n]] for n in names), strict=True)
    ):
        found[tuple(cells)].append(row)
    return {tuple(zip(names, cells, strict=True)): np.array(rows) for cells, rows in found.items()}


def _described(cells: dict[str, str]) -> dict[str, Any]:
    run: dict[str, Any] = {name: unguarded(cell) for name, cell in cells.items() if cell}
    try:
        settings = json.loads(run.pop("settings", "{}")).items()
    except (ValueError, AttributeError, RecursionError):
        raise InvalidInput("Its `settings` are not a JSON object.", "Rename that column.") from None
    compact = json.JSONEncoder(separators=(",", ":")).encode
    return run | {
        "config": {k: compact(v) if isinstance(v, list | dict) else v for k, v in settings}
    }


def _take_the_only_column(log: Log, download: str, options: ImportOptions) -> None:
    """TensorBoard calls that column Value, and puts the tag in the `download`'s name."""
    if len(log.metrics) > 1:
        cause = f"Any of {', '.join(list(log.metrics)[:20])} could be the evaluation return."
        raise InvalidInput(cause, "Name one with --value-column.")
    ((column, series),) = log.metrics.items()
    if tag := re.search(r"tag-(.+?)( ?\(\d+\))?\.csv$", download, re.IGNORECASE):
        log.metrics = {tag[1]: series}
        log.name_returns(options)
    elif not re.search("loss|train", column, re.IGNORECASE):
        log.metrics = {RETURN: series}
        log.notices.append(f"{column} is taken as {RETURN}.")


def _monitor(sheet: Sheet, known: dict[str, str], options: ImportOptions) -> Log:
    columns = [sheet.numbers(known[name], whole=name == "l") for name in "tlr"]
    if lacking := [i for column in columns for i in np.flatnonzero(~column.present)]:
        raise InvalidInput(
            f"Line {sheet.lines[min(lacking)]} lacks a value, or is cut off.", "Delete it."
        )
    log = Log("monitor", episodes=np.stack([column.values for column in columns], 1))
    assert log.episodes is not None
    if start := re.search(r"t_start\W+(\d+(\.\d+)?)", sheet.title):
        log.episodes[:, 0] += float(start[1])
    if (env := re.search(r'env_id\W+([\w/.-]+)"', sheet.title)) and not options.env:
        log.run["env"] = env[1]
    as_evaluation = options.value_column and named(options.value_column, ["r"], "--value-column")
    log.add(
        RETURN if as_evaluation else TRAIN_RETURN, columns[1].values.cumsum(), columns[2].values
    )
    return log


def _wandb(
    sheet: Sheet, columns: list[str], steps: Column | None, options: ImportOptions
) -> list[Log]:
    logs: dict[str, Log] = {}
    for column in columns:
        match = _WANDB.fullmatch(column)
        assert match
        if not match["bound"] and match["metric"] != "_step":
            log = logs.setdefault(match["run"], Log("table", run={"run": match["run"]}))
            rows = np.arange(len(sheet.lines))
            _add(log, match["metric"], sheet, steps, sheet.numbers(column), rows, options)
    for log in logs.values():
        if log.metrics:
            log.name_returns(options)
    return list(logs.values())
