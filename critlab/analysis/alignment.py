"""Puts two samples on equal terms: the same span of steps, and as many evaluations."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median_high
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from critlab.analysis.samples import Sample, Seed


class Aligned(NamedTuple):
    method: Sample
    baseline: Sample
    step: int | None = None  # None until both have a seed that counts
    cut: Sample | None = None  # the side that goes on past `step`, as it is alone
    thinned: Sample | None = None  # the side that was evaluated more often


def aligned(method: Sample, baseline: Sample) -> Aligned:
    if not (method.seeds and baseline.seeds):
        return Aligned(method, baseline)
    step = min(method.step or 0, baseline.step or 0)
    longer = max(method, baseline, key=lambda side: side.step or 0)
    cut = longer if any(seed.curve.steps[-1] > step for seed in longer.seeds) else None
    sides = [side if side.step == step else side.until(step) for side in (method, baseline)]
    if not all(side.seeds for side in sides):
        return Aligned(sides[0], sides[1], step, cut)
    schedules = [_schedules(side) for side in sides]
    counts = [fmean(map(len, each)) for each in schedules]
    thinned = None
    if counts[0] != counts[1]:
        dense = int(counts[1] > counts[0])
        full, sides[dense] = sides[dense], _thinned(sides[dense], schedules[1 - dense])
        thinned = full if _evaluations(sides[dense]) < _evaluations(full) else None
    if method.objective.rule.from_the_start:
        start = max(median_high(int(curve.steps[0]) for _, curve in s.seeds) for s in sides)
        sides = [_from(side, start) for side in sides]
    return Aligned(sides[0], sides[1], step, cut, thinned)


def _from(sample: Sample, step: int) -> Sample:
    """A curve that is first evaluated late would otherwise be spared its untrained start."""
    firsts = [int(_nearest(curve.steps, np.array([step]))[0]) for _, curve in sample.seeds]
    if not any(firsts):
        return sample
    both = zip(sample.seeds, firsts, strict=True)
    return replace(sample, seeds=[Seed(r, c.where(slice(first, None))) for (r, c), first in both])


def _evaluations(sample: Sample) -> int:
    return sum(len(seed.curve.steps) for seed in sample.seeds)


def _schedules(sample: Sample) -> list[NDArray[Any]]:
    """When each seed was evaluated. One that ends early goes on as the longest, to cut no other."""
    own = [seed.curve.steps for seed in sample.seeds]
    longest = max(own, key=lambda steps: steps[-1])
    return [
        steps if steps[-1] == longest[-1] else np.append(steps, longest[longest > steps[-1]])
        for steps in own
    ]


def _thinned(sample: Sample, schedules: Sequence[NDArray[Any]]) -> Sample:
    """Seeds may each have steps of their own, so they take the other side's schedules in turn."""
    seeds = [
        Seed(run, curve.where(_nearest(curve.steps, schedules[index % len(schedules)])))
        for index, (run, curve) in enumerate(sample.seeds)
    ]
    return replace(sample, seeds=seeds)


def _nearest(steps: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
    """The index of the step nearest to each wanted one, the earlier on a tie."""
    nearest = np.searchsorted((steps[1:] + steps[:-1]) / 2, wanted)
    covered = np.searchsorted(wanted, steps[-1], "right")
    # Where two would share one, the second takes its neighbour. Otherwise irregular steps would
    # leave this side fewer chances at a peak than the other has.
    count = min(max(covered, 1 + np.count_nonzero(np.diff(nearest))), len(steps))
    turn = np.arange(count)
    shifts = np.maximum.accumulate(nearest[:count] - turn)
    return np.minimum(shifts, len(steps) - count) + turn
