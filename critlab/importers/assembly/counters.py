"""From the steps that a log was written by to the environment's."""

import re
from collections.abc import Iterable

import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import step_names
from critlab.importers.account import Account
from critlab.importers.log import Log, Question, Records
from critlab.importers.readers.formats import errors_about
from critlab.series import Series

_SURELY_A_COUNT = 10  # returns at this many steps in a row, where no episode is that short
_SPEED = re.compile(r"(^|[/_])[fs]ps$", re.IGNORECASE)
_SAY_THE_STEP = (
    "Give the steps in one with --step-scale (1, if they are the environment's), "
    "or name a metric that has them with --step-column."
)


def to_environment_steps(log: Log, account: Account) -> None:
    """Where a log counts iterations and has the environment's step as a metric, that is taken."""
    if log.mapping.column("step_column", [log.step_column]):
        log.axis = "named"
    with errors_about(log.file):
        if log.axis != "named" and (name := _counter(log)):
            _count_by(name, log, account)
        log.metrics = {name: _scaled(records, log) for name, records in log.metrics.items()}


def _counter(log: Log) -> str | None:
    if log.mapping.given.step_column:
        return log.mapping.column("step_column", log.metrics)
    named = log.mapping.named_among(log.metrics)
    found = {}
    for name in (n for n in log.metrics if step_names.may_count_steps(n) and n not in named):
        steps, values = _in_order(log.metrics[name])
        if (log.axis == "calls" and step_names.is_step(name) and len(values)) or (
            step_names.rises(values) and (log.axis == "calls" or values[-1] > 2 * steps[-1])
        ):
            found[name] = np.unique(values)
    return step_names.of_a_trainer(found) or step_names.the_only_one(found)


def _in_order(records: Records) -> Series:
    return Series.of(records.steps, records.values).finite()


def _count_by(name: str, log: Log, account: Account) -> None:
    """A point takes the count that was logged with it, or else the last before it."""
    counter = _in_order(log.metrics[name])
    account.read(log.file, log.column_of(name), "step", len(log.metrics[name].steps))
    if not len(counter.steps):
        raise InvalidInput(f"{name} has no finite value.", "Name another with --step-column.")
    reach = counter.steps[-1] + np.diff(counter.steps, prepend=0).max()
    metrics, log.metrics = log.metrics, {}
    for metric, records in metrics.items():
        if metric == name:
            continue
        if log.axis == "own" and records.steps.max() > reach:
            log.metrics[metric] = records  # it was logged by another count, which goes further
            account.note(f"{metric} keeps its own steps, since {name} ends sooner.", log.file)
            continue
        index = np.searchsorted(counter.steps, records.steps, "right") - 1
        placed = (index >= 0) | (records.steps == 0)
        if lost := int(np.sum(~placed)):
            account.skip(log.file, log.column_of(metric), f"They come before any {name}.", lost)
        if (counter.steps[index] != records.steps).any():
            account.note(f"What was logged without {name} takes its last value.", log.file)
        kept = records.where(placed)
        log.add(metric, np.where(index < 0, 0, counter.values[index])[placed], *kept[1:])
    log.step_column, log.axis = name, "named"


def _scaled(records: Records, log: Log) -> Records:
    if log.mapping.use("step_scale"):
        steps = np.round(records.steps * (log.mapping.given.step_scale or 1))
        if steps.max() > limits.STEPS:
            raise InvalidInput(f"{steps.max():g} is no step.", "Give a smaller --step-scale.")
        return records._replace(steps=steps.astype(np.int64))
    if records.steps.dtype.kind == "f":
        odd = records.steps[records.steps != np.round(records.steps)][0]
        fix = "If they are in millions, say, give --step-scale 1e6. Or give --step-column."
        raise Question(f"{odd:g} is no step, since steps are whole.", fix, step_scale=10**6)
    return records


def check_is_no_count(log: Log, returns: Iterable[Series], account: Account) -> None:
    """Returns at steps 0, 1, 2 and so on were logged by iteration, episode or call."""
    given = log.mapping.given
    if given.step_scale or given.step_interval or log.exported:
        return
    if given.step_column and log.axis == "named":
        return
    counts = [series.steps for series in returns]
    if log.axis == "calls":
        counts.append(np.unique(np.concatenate([each.steps for each in log.metrics.values()])))
    in_a_row = max((len(s) for s in counts if s[0] <= 1 and s[-1] - s[0] < len(s)), default=0)
    cause = "Its steps go 0, 1, 2 and so on, so they are probably no environment steps."
    speeds = (each.values for name, each in log.metrics.items() if _SPEED.search(name))
    in_under_a_second = any(values[-1] > in_a_row for values in speeds)
    if log.axis == "named":
        if in_a_row >= _SURELY_A_COUNT:
            account.note(f"{cause} {_SAY_THE_STEP}", log.file)
    elif in_a_row >= _SURELY_A_COUNT or (in_a_row > 2 and in_under_a_second):
        raise Question(cause, _SAY_THE_STEP, field=log.file, step_scale=1000)
    elif in_a_row > 2:
        account.note(f"{cause} {_SAY_THE_STEP}", log.file)
    elif log.axis == "calls":
        account.note(
            f"W&B's {log.step_column} counts the calls of `log`, unless the script gave a step. If "
            "it did not, name a metric that has it with --step-column, or give --step-scale.",
            log.file,
        )
