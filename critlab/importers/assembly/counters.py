"""From the steps that a log was written by to the environment's."""

from collections.abc import Iterable, Sequence

import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.account import Account
from critlab.importers.assembly.steps import Source
from critlab.importers.log import COUNTED, Log, Question, Records, errors_about
from critlab.importers.tables import step_names
from critlab.series import Series

_SHOWS_A_PATTERN = 3  # points
_FAR_APART = 100  # steps between two points
_ROUND = (50, 64)  # steps that a script gives are multiples of one of these, and a count is not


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


def check_is_no_count(log: Log, returns: Iterable[Series]) -> None:
    """Steps that look like a count of iterations, episodes or calls are a question."""
    given = log.mapping.given
    is_told = given.step_scale or (given.step_column and log.axis == "named")
    if is_told or log.exported or log.kind == "monitor" or log.step_column == COUNTED:
        return
    for steps in (each.steps for each in returns if len(each.steps) >= _SHOWS_A_PATTERN):
        if 2 * np.count_nonzero(steps[1:] - steps[:-1] == 1) >= len(steps):
            why = "which are probably no environment steps, but iterations or episodes"
        elif log.axis == "calls" and all((steps % each).any() for each in _ROUND):
            why = f"and W&B's {log.step_column} counts the calls of `log` unless it is given a step"
        else:
            continue
        raise Question(
            f"Its returns are at steps {', '.join(map(str, steps[:3]))} and so on, {why}.",
            "Give the steps in one with --step-scale (1, if they are environment steps), "
            "or name a column that has them with --step-column.",
            field=log.file,
            step_scale=1000,
        )


def check_all_need_the_scale(scores: Sequence[Source]) -> None:
    """Among logs that count iterations there may be one that has environment steps already."""
    if not scores or (scale := scores[0].log.mapping.given.step_scale or 1) <= 1:
        return
    steps = {each.log.file: each.series.steps for each in scores}
    gaps = {
        f: np.median(np.diff(s)) / scale for f, s in steps.items() if len(s) >= _SHOWS_A_PATTERN
    }
    if gaps and min(gaps.values()) <= 1 and max(gaps.values()) >= _FAR_APART:
        counted, other = (pick(gaps, key=gaps.__getitem__) for pick in (min, max))
        cause = f"{counted} counts by ones, but {other} in steps of {gaps[other]:,.0f}."
        raise InvalidInput(cause, "--step-scale would multiply both, so import them separately.")
