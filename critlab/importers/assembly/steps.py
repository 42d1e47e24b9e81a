"""From records as they were written to a series: steps that repeat, go back, or count calls."""

import re

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput
from critlab.importers.log import Log, Records, letters, matching
from critlab.series import Series

_OF_EPISODES = re.compile("episod|return|rew|length|success|score", re.IGNORECASE)
_ENVIRONMENT_STEPS = re.compile(
    r"(time|train|charts|envrunners)?(globalstep|(total|num)(env|time)steps|timestepstotal"
    r"|envsteps?|totalenvinteracts|numenvstepssampledlifetime)"
)
_JITTER = 0.01  # of a log's range: parallel workers write a little out of order


def to_series(log: Log, name: str, stored_as: str, strict: bool, notices: list[str]) -> Series:
    """If `strict`, records that may be of two trainings are refused."""
    records = log.metrics[name]
    if (records.steps[1:] > records.steps[:-1]).all():
        return Series(records.steps, records.values)
    starts = np.flatnonzero(np.diff(records.steps, prepend=-1))
    counts = np.diff(starts, append=len(records.steps))
    merged = records.where(starts + counts - 1)
    if len(starts) < len(records.steps) and _OF_EPISODES.search(stored_as):
        merged = merged._replace(values=np.add.reduceat(records.values, starts) / counts)
        notices.append(f"{log.file}: {name} has several episodes at one step, which are averaged.")
        records = merged
    if strict and (index := _second_beginning(merged, one_writer=log.kind == "events")):
        line = "" if merged.lines is None else f" in line {merged.lines[index]}"
        raise InvalidInput(
            f"The step of {name} goes back from {merged.steps[index - 1]:,} to "
            f"{merged.steps[index]:,}{line}, and nothing marks a restart. It may be two trainings.",
            "Split it there, or tell them apart by a `seed` column. If it is one training, "
            "delete the records that its restart replaced.",
            field=log.file,
        )
    series = Series.of(merged.steps, merged.values)
    if repeats := len(records.steps) - len(series.steps):
        notices.append(f"{log.file}: {name} repeats {repeats:,} steps; the later record wins.")
    return series


def _second_beginning(records: Records, one_writer: bool) -> int | None:
    """The index at which the steps go back, unless the records are only out of order."""
    steps = records.steps
    if not len(back := np.flatnonzero(np.diff(steps) < 0) + 1):
        return None
    _, first, group = np.unique(steps, return_index=True, return_inverse=True)
    if not np.array_equal(records.values, records.values[first][group], equal_nan=True):
        return None if one_writer and _rewrites_a_stretch(steps, back) else int(back[0])
    # No step has two values. Logs that were appended rise for a while, and a shuffled one does not.
    first.sort()
    distinct = steps[first]
    falls = np.flatnonzero(np.diff(distinct) < 0) + 1
    if not len(falls) or np.diff(falls, prepend=0).min() < 2:
        return None
    lows, highs = distinct[np.append(0, falls)], distinct[np.append(falls, 0) - 1]
    overlap = np.minimum(highs[1:], highs[:-1]) - np.maximum(lows[1:], lows[:-1])
    overlap = np.where(lows[1:] == highs[1:], highs[:-1] - lows[1:], overlap)
    far = overlap > _JITTER * np.ptp(distinct)
    return int(first[falls[far.argmax()]]) if far.any() else None


def _rewrites_a_stretch(steps: NDArray[np.int64], back: NDArray[np.intp]) -> bool:
    """Whether the writer went back part of the way, and wrote each of those steps again."""
    stretches = np.split(steps, back)
    return all(
        later[0] > steps[0] and np.isin(earlier[earlier >= later[0]], later).all()
        for earlier, later in zip(stretches, stretches[1:], strict=False)  # noqa: RUF007
    )


def with_environment_steps(log: Log, step_column: str | None) -> dict[str, Records]:
    """Where a log counts iterations and has the environment's step as a metric, that is taken."""
    if step_column:
        names = [name] if (name := matching(step_column, log.metrics)) else []
    else:
        names = [name for name in log.metrics if _ENVIRONMENT_STEPS.fullmatch(letters(name))]
    for name in names:
        counter = Series.of(*log.metrics[name][:2]).finite()
        rising = (np.diff(counter.values) >= 0).all() and (counter.values >= 0).all()
        if len(counter.steps) and rising and counter.values[-1] > 2 * counter.steps[-1]:
            break
    else:
        return log.metrics
    log.step_column = name
    found = {}
    for metric, records in log.metrics.items():
        index = np.searchsorted(counter.steps, records.steps).clip(max=len(counter.steps) - 1)
        counted = (counter.steps[index] == records.steps).all()
        steps = counter.values[index].astype(np.int64) if counted else records.steps
        found[metric] = records._replace(steps=steps)
    return found
