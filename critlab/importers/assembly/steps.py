"""From records as they were written to a series: steps that repeat, or go back."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from critlab.importers.account import Account
from critlab.importers.log import Log, Question, Records
from critlab.series import Series

_OF_EPISODES = re.compile("episod|return|rew|length|success|score", re.IGNORECASE)
_JITTER = 0.01  # of a log's range: parallel workers write a little out of order


@dataclass(eq=False)
class Source:
    """One log's part of a metric."""

    log: Log
    metric: str  # as the log names it
    series: Series
    values: int  # how many of the file's values have gone into it

    def drop(self, count: int, why: str, account: Account) -> None:
        count = min(count, self.values)
        self.values -= count
        account.skip(self.log.file, self.log.column_of(self.metric), why, count)


def in_order(log: Log, metric: str, stored_as: str, strict: bool, account: Account) -> Source:
    """If `strict`, records that may be of two trainings are refused."""
    records = log.metrics[metric]
    source = Source(log, metric, Series(records.steps, records.values), len(records.steps))
    if (records.steps[1:] > records.steps[:-1]).all():
        return source
    if (np.diff(records.steps) < 0).any() and log.mapping.use("resumed"):
        records = _after_resumes(records, source, account)
    merged = _last_at_each_step(records)
    if len(merged.steps) < len(records.steps) and _OF_EPISODES.search(stored_as):
        starts = np.flatnonzero(np.diff(records.steps, prepend=-1))
        counts = np.diff(starts, append=len(records.steps))
        records = merged = merged._replace(values=np.add.reduceat(records.values, starts) / counts)
        account.note(f"{metric} has several episodes at one step, which are averaged.", log.file)
    if strict and (index := _second_beginning(merged, one_writer=log.kind == "events")):
        line = "" if merged.lines is None else f" in line {merged.lines[index]}"
        raise Question(
            f"The step of {metric} goes back from {merged.steps[index - 1]:,} to "
            f"{merged.steps[index]:,}{line}, and nothing marks a restart. It may be two trainings.",
            "If one training was resumed there, give --resumed. If another seed begins, give "
            "--split-seeds, or name a column that tells the seeds apart with --seed-column.",
            field=log.file,
            resumed=True,
        )
    source.series = Series.of(merged.steps, merged.values)
    if repeats := len(records.steps) - len(source.series.steps):
        source.drop(repeats, "A later record has the same step.", account)
        account.note(f"{metric} repeats {repeats:,} steps; the later record wins.", log.file)
    return source


def _last_at_each_step(records: Records) -> Records:
    """Of records in a row that have one step."""
    return records.where(np.diff(records.steps, append=-1) != 0)


def _after_resumes(records: Records, source: Source, account: Account) -> Records:
    """Where the step goes back, what follows replaces all from that step on."""
    if _second_beginning(_last_at_each_step(records), one_writer=False) is None:
        return records
    back = np.flatnonzero(np.diff(records.steps) < 0) + 1
    replaced_from = np.full(len(records.steps), np.inf)
    replaced_from[back - 1] = records.steps[back]
    kept = records.steps < np.minimum.accumulate(replaced_from[::-1])[::-1]
    source.drop(dropped := int(np.sum(~kept)), "The resumed training replaced them.", account)
    account.note(
        f"It was resumed at step {records.steps[back[0]]:,}, "
        f"which replaces {dropped:,} values of {source.metric}.",
        source.log.file,
    )
    return records.where(kept)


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
