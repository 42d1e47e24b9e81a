"""Tables with a column for each run: W&B's charts, Tianshou's merged seeds, and people's own."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.log import UNNAMED, Log, letters, listing, matching
from critlab.importers.tables.columns import Numbers, Table
from critlab.importers.tables.step_columns import Steps, is_step
from critlab.schemas.outside import ImportOptions

_WANDB = re.compile(r"(?P<run>.+) - (?P<metric>.+?)(?P<bound>__MIN|__MAX)?", re.IGNORECASE)
_WANDB_GROUP = re.compile(r"[\w./ -]+: (.+)")  # the setting that it groups by, and its value
_COUNT_OF_SEEDS = re.compile("(n|num|number|numberof)(seeds|runs)|seeds|seedcount")
_NUMBERED_RETURN = re.compile(r"(eval|test)?[ _/]?(return|reward|score)[ _]?\d+", re.IGNORECASE)
_TIANSHOU = re.compile(r"(?P<metric>\w+):(?P<file>.+\.csv)")
_NUMBERED = re.compile(r"(?<![a-z])(seed|run|trial|s)[ _=#-]?\d+(?![a-z\d])", re.IGNORECASE)


def read_wandb(name: str, table: Table, options: ImportOptions) -> list[Log]:
    """No logs, if it is not W&B's."""
    axis, *others = table.names or [""]
    matches = [match for column in others if (match := _WANDB.fullmatch(column))]
    if not matches or len(matches) < sum(not is_step(column) for column in others):
        return []
    runs: dict[str, dict[str, str]] = defaultdict(dict)
    for match in matches:
        runs[match["run"]][match["metric"] + (match["bound"] or "").upper()] = match[0]
    if groups := [run for run, columns in runs.items() if _is_group(table, run, columns)]:
        cause = f"Its columns are the means of groups of runs ({listing(groups)}), and no seeds."
        fix = "Export the chart with grouping off. Of single runs, delete the __MIN columns."
        raise InvalidInput(cause, fix)
    logs = []
    for run, columns in runs.items():
        metrics = [m for m in columns if not m.endswith(("__MIN", "__MAX")) and m != "_step"]
        step = _wandb_steps(table, axis, {m: columns[m] for m in metrics}, options)
        log = Log(name, "table", step.name, labels={"run": run})
        log.path = f"{name.rpartition('/')[0]}/{run}/log".lstrip("/")
        for metric in metrics:
            if not is_step(metric) and columns[metric] != step.name:
                step.add(log, metric, table.numbers(columns[metric]))
        if step.name == "Step" and not options.step_column:
            log.notices.append(
                "W&B's Step counts the calls of `log`, unless the script gave one. "
                "If it did not, export the chart with the environment's step as its x axis."
            )
        logs.append(log)
    return logs


def _wandb_steps(table: Table, axis: str, columns: dict[str, str], options: ImportOptions) -> Steps:
    """A run's own count of steps goes before W&B's Step, which may only count calls."""
    if options.step_column:
        own = [each] if (each := matching(options.step_column, columns)) else []
    else:
        own = [metric for metric in columns if is_step(metric.rpartition("/")[2])]
        own = own if axis.lower() in ("step", "_step") or not is_step(axis) else []
    if len(own) > 1:
        cause = f"{' and '.join(own)} could each be the step."
        raise InvalidInput(cause, "Name one with --step-column.")
    if not own:
        return Steps(table, [axis], options)
    column = columns[own[0]]
    return Steps(table, [column], options.model_copy(update={"step_column": column}))


def _is_group(table: Table, run: str, columns: dict[str, str]) -> bool:
    """A single run's bounds differ too, where W&B has put its points into buckets."""
    named_as_group = bool(_WANDB_GROUP.fullmatch(run))
    if not named_as_group and (re.search(r"[-_ ]\d+$", run) or paths.seed_in(run) is not None):
        return False
    bounds = [
        (table.numbers(low), table.numbers(columns[high]))
        for metric, low in columns.items()
        if metric.endswith("__MIN") and (high := metric.removesuffix("MIN") + "MAX") in columns
    ]
    return any(not _equal(*pair) for pair in bounds) if bounds else named_as_group


def _equal(one: Numbers, other: Numbers) -> bool:
    return np.array_equal(one.values, other.values, equal_nan=True)


def read_seeds(name: str, table: Table, columns: Sequence[str], step: Steps) -> list[Log]:
    """No logs, unless columns are named for seeds."""
    folder = name.rpartition("/")[0]
    logs = []
    numbered = [column for column in columns if _NUMBERED.search(column)]
    if step.of_a_trainer or len(numbered) < 2:
        numbered = []
    taken = set()
    for column in columns:
        log = Log(name, "table", step.name, one_curve=True)
        if merged := _TIANSHOU.fullmatch(column):  # it names the file that the column came from
            metric, log.path = merged["metric"], f"{folder}/{merged['file']}".lstrip("/")
        elif column in numbered:
            metric, log.path = _seeds_column(name, column)
        else:
            continue
        step.add(log, metric, table.numbers(column))
        logs.append(log)
        taken.add(column)
    rest = [column for column in columns if column not in taken]
    if logs and rest:
        logs[0].notices.append(f"Columns that are no seed's are skipped: {listing(rest)}.")
    elif any(column.endswith(":shaded") for column in rest):
        cause = "It holds the mean and deviation of several seeds, and not the seeds."
        raise InvalidInput(cause, "Import each seed's own log.")
    return logs


def check_is_no_summary(table: Table, columns: Sequence[str], options: ImportOptions) -> None:
    """Of a table that is about to be taken for a single training."""
    for column in columns:
        if _COUNT_OF_SEEDS.fullmatch(letters(column)) and table.numbers(column).values.max() > 1:
            cause = f"By its column {column}, it holds means over seeds, and not the seeds."
            raise InvalidInput(cause, "Import each seed's own log.")
    numbered = [column for column in columns if _NUMBERED_RETURN.fullmatch(column)]
    if len(numbered) > 1 and not options.value_column and "seed" not in map(letters, table.names):
        cause = f"{listing(numbered, 3)} may be seeds, or episodes of one."
        fix = "Name seeds' columns seed_0, seed_1 and so on, or give --value-column."
        raise InvalidInput(cause, fix)


def _seeds_column(file: str, column: str) -> tuple[str, str]:
    """The metric and the path of a column such as `seed 3`, `return_s3` or `TD3 run 2`."""
    number = _NUMBERED.search(column)
    assert number
    rest = (column[: number.start()] + column[number.end() :]).strip(" _-:/.()[]")
    is_metric = re.search("return|rew|score|loss|len|success", rest, re.IGNORECASE)
    owner = number[0] if is_metric and not paths.hints_in(rest) else column
    folder = file.rpartition("/")[0]
    path = f"{folder}/{paths.stem_of(file)}/{owner.replace('/', ' ')}/log".lstrip("/")
    return rest if is_metric else UNNAMED, path
