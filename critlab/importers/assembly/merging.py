"""From the logs of one training to its metrics. Logs that cannot be of one training are refused."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from critlab.errors import InvalidInput
from critlab.importers.assembly import steps
from critlab.importers.assembly.returns import name_returns
from critlab.importers.log import Kind, Log, listing
from critlab.importers.paths import place_of
from critlab.importers.tables.monitors import as_one_monitor
from critlab.schemas.outside import ImportOptions
from critlab.series import RETURN, TRAIN_RETURN, Series

_RETURNS = (RETURN, TRAIN_RETURN)
_SEPARATE = "Give each training a folder of its own, such as seed_1, or leave one of them out."


class Source(NamedTuple):
    log: Log
    column: str
    series: Series


class Merged(NamedTuple):
    metrics: dict[str, Series]
    score: Source | None  # where the evaluation return came from, or else the training return


def merge(
    given: Sequence[Log], options: ImportOptions, notices: list[str], monitors_from: int = 0
) -> Merged:
    logs = _prepared(given, options, notices)
    renamed = name_returns(logs, options.value_column, notices)
    has_returns = any(renamed)
    sources: dict[str, list[Source]] = defaultdict(list)
    for log, names in zip(logs, renamed, strict=True):
        if log.kind == "curve" and not names:
            notices.append(f"{log.file} is skipped: another file has its training's {RETURN}.")
            continue
        for column in log.metrics:
            name = names.get(column) or _other_name(column, log, logs)
            strict = column in names or not has_returns
            series = steps.to_series(log, column, name, strict, notices)
            if log.kind == "monitor":
                series = series._replace(steps=series.steps + monitors_from)
            sources[name].append(Source(log, column, series))
    metrics: dict[str, Series] = {}
    shared_returns = any(len(sources.get(name, ())) > 1 for name in _RETURNS)
    for name, each in sources.items():
        if name == TRAIN_RETURN:
            each[:], others = _of_one_kind(each)
            metrics |= {s.column: s.series for s in others if s.column not in sources}
            if others:
                notices.append(f"{each[0].log.file} gives {name}, and not {others[0].column}.")
        strict = name in _RETURNS or not shared_returns
        metrics[name] = _joined(name, each, strict, notices)
    return Merged(metrics, next((sources[n][-1] for n in _RETURNS if n in sources), None))


def _prepared(given: Sequence[Log], options: ImportOptions, notices: list[str]) -> list[Log]:
    """Copies of the logs that hold points, from the least exact kind, and then from the oldest."""
    logs: list[Log] = []
    for log in sorted(given, key=lambda g: (get_args(Kind).index(g.kind), g.started, g.file)):
        log = dataclasses.replace(log, role=log.role or place_of(log.path or log.file).role)
        if log.kind == "monitor" and log.role == "eval":
            notices.append(f"{log.file} is skipped: an evaluation's monitor has no training steps.")
            continue
        for step, earlier in itertools.product(log.restarts, logs):
            _drop_from(step, earlier, log, notices)
        if log.kind in ("events", "mlflow"):
            log.metrics = steps.with_environment_steps(log, options.step_column)
        logs.append(log)
    if len(monitors := [log for log in logs if log.kind == "monitor"]) > 1:
        first = logs.index(monitors[0])
        logs[first : first + len(monitors)] = [as_one_monitor(monitors)]
        files = listing((log.file for log in monitors), 2)
        notices.append(
            f"{len(monitors)} monitor files are taken as environments of one run: {files}."
        )
    return [log for log in logs if log.metrics]


def _drop_from(step: int, log: Log, restarted: Log, notices: list[str]) -> None:
    before = log.points
    kept = {name: records.where(records.steps < step) for name, records in log.metrics.items()}
    log.metrics = {name: records for name, records in kept.items() if len(records.steps)}
    if dropped := before - log.points:
        notices.append(
            f"{restarted.file} marks a restart at step {step:,}, "
            f"which drops {dropped:,} points of {log.file}."
        )


def _other_name(column: str, log: Log, logs: Sequence[Log]) -> str:
    """Its own, unless that is a return's, or a training log and an evaluation log both have it."""
    if column in _RETURNS:
        return f"{column} (as logged)"
    shared = any(other.role != log.role and column in other.metrics for other in logs)
    prefix = f"{log.role}/" if log.role and shared else ""
    return prefix + column.removeprefix(prefix)


def _of_one_kind(sources: list[Source]) -> tuple[list[Source], list[Source]]:
    """Single episodes' returns must not be mixed with a trainer's running mean of them."""
    best = sources[-1]
    alike = {"events", "progress"} if best.log.kind == "progress" else {best.log.kind}
    taken = [s for s in sources if s.log.kind in alike or _agreement(s.series, best.series)]
    return taken, [s for s in sources if not any(s is each for each in taken)]


def _agreement(one: Series, other: Series) -> bool | None:
    """Whether their values are the same, to rounding. None if they have no step in common."""
    _, here, there = np.intersect1d(one.steps, other.steps, True, return_indices=True)
    if not len(here):
        return None
    return bool(np.allclose(one.values[here], other.values[there], 1e-5, 1e-4, equal_nan=True))


def _joined(name: str, sources: list[Source], strict: bool, notices: list[str]) -> Series:
    """Files may repeat each other, or go on from each other. Otherwise they are two trainings."""
    if sources[0].log.kind != "events":  # only those have a clock to be ordered by
        sources.sort(key=lambda s: (get_args(Kind).index(s.log.kind), s.series.steps[0]))
    joined = sources[0].series
    for earlier, later in itertools.pairwise(sources):
        first = later.series.steps[0]
        goes_on = first >= joined.steps[-1] and first > joined.steps[0]
        agrees = _agreement(joined, later.series)
        same_kind = earlier.log.kind == later.log.kind
        if same_kind and agrees:  # a shared first point alone does not make a copy
            within = (later.series.steps >= joined.steps[0]) & (
                later.series.steps <= joined.steps[-1]
            )
            agrees = bool(np.isin(later.series.steps[within], joined.steps).all()) or bool(
                np.isin(joined.steps, later.series.steps).all()
            )
        if not (agrees or (goes_on if same_kind else agrees is None)):
            if strict and (same_kind or name in _RETURNS):
                raise _two_trainings(name, earlier, later)
            notices.append(f"{later.log.file} replaces points of {name} in {earlier.log.file}.")
        elif agrees is False:
            notices.append(f"{later.log.file} replaces {name} at step {first:,}, where it goes on.")
        joined = joined.updated(later.series)
    return joined


def _two_trainings(name: str, earlier: Source, later: Source) -> InvalidInput:
    cause = (
        f"{earlier.log.file} and {later.log.file} cover the same steps with other values of "
        f"{name}, and neither marks a restart. They may be two trainings."
    )
    if name == RETURN and earlier.column != later.column:
        choose = f"If they are one, give --value-column {earlier.column} or {later.column}."
        return InvalidInput(cause, f"{_SEPARATE} {choose}")
    return InvalidInput(cause, _SEPARATE)
