"""Which seeds and steps count. Verdicts, tables, boxes and aggregates all read it from `gather`.

docs/comparing.md gives the rules. Whatever is left out or cut short is recorded with its reason.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median_high
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from critlab.analysis.curves import Floats
from critlab.analysis.groups import Group, planned_steps
from critlab.analysis.pairing import Pairing
from critlab.analysis.scores import score_of
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Score
from critlab.schemas.runs import Run
from critlab.series import EMPTY, Series
from critlab.spec.commands import placeholders

SHORT = 0.9  # a seed that ends before this share of its arm's horizon is left out
ENOUGH_FINISHED = 2  # from so many finished seeds on, those that still train do not count


class Seed(NamedTuple):
    run: Run
    curve: Series  # finite, and never empty


class Failure(NamedTuple):
    run: Run
    reason: str
    lowest: float | None  # of all that it logged


@dataclass(frozen=True)
class Sample:
    """The seeds of a group that count, each with the evaluations that count."""

    group: Group
    seeds: list[Seed]
    horizon: int | None  # None for outside runs, until one has finished
    step: int | None  # up to which they count
    left_out: dict[str, str]  # the reasons, by run
    failures: list[Failure]  # those that are evidence against the method, counted or not
    finished: int  # of the seeds that count
    partial: bool  # whether `step` is only as far as they have all got yet
    overrun: int  # how many of them go on past the horizon

    @property
    def label(self) -> str:
        return self.group.label

    @property
    def provisional(self) -> bool:
        return any(run.status in ACTIVE for run in self.group.runs)

    def scores(self, score: Score) -> Floats:
        return np.array([score_of(seed.curve, score) for seed in self.seeds])

    def scores_with_failures(self, score: Score, floor: float) -> Floats:
        """Each failed seed at the lowest value that it logged; at `floor` if it logged none."""
        failed = {failure.run.id for failure in self.failures}
        sound = [score_of(curve, score) for run, curve in self.seeds if run.id not in failed]
        return np.array(sound + [floor if f.lowest is None else f.lowest for f in self.failures])


@dataclass(frozen=True)
class Pair:
    """Two samples of one task, cut to the same step and to as many evaluations."""

    method: Sample
    baseline: Sample
    step: int | None = None  # None until both have a seed that counts
    cut: Sample | None = None  # the side that goes on past `step`, as it is alone
    thinned: Sample | None = None  # the side that was evaluated more often

    @property
    def env(self) -> str:
        return self.method.group.env

    @property
    def sides(self) -> tuple[Sample, Sample]:
        return self.method, self.baseline

    @property
    def scored(self) -> bool:
        return bool(self.method.seeds and self.baseline.seeds)

    @property
    def provisional(self) -> bool:
        return self.method.provisional or self.baseline.provisional

    def at_worst(self, winner: int, score: Score) -> tuple[Floats, Floats]:
        """The scores of both sides, with the failures of `sides[winner]` counted against it."""
        lows = [float(seed.curve.values.min()) for side in self.sides for seed in side.seeds]
        scores = [side.scores(score) for side in self.sides]
        scores[winner] = self.sides[winner].scores_with_failures(score, min(lows, default=0.0))
        return scores[0], scores[1]


class Evidence(NamedTuple):
    metric: str
    samples: list[Sample]  # each group alone, as the table and the boxes show it
    pairs: list[Pair]

    def on(self, envs: Container[str]) -> "Evidence":
        samples = [sample for sample in self.samples if sample.group.env in envs]
        return Evidence(self.metric, samples, [pair for pair in self.pairs if pair.env in envs])


def gather(
    groups: Sequence[Group], pairings: Iterable[Pairing], points: Mapping[str, Series], metric: str
) -> Evidence:
    """`points` holds the metric by run. A pair depends on its own two groups and nothing else."""
    samples = {group: _sample(group, points, metric) for group in groups}
    pairs = [_pair(samples[method], samples[baseline]) for method, baseline in pairings]
    return Evidence(metric, list(samples.values()), pairs)


def _sample(group: Group, points: Mapping[str, Series], metric: str) -> Sample:
    left_out = _copies(group)
    logged = [(run, points.get(run.id, EMPTY)) for run in group.runs if run.id not in left_out]
    horizon = _horizon(group, logged)
    finished, stopped, training, failures = [], [], [], []
    for run, series in logged:
        seed = Seed(run, series.finite())
        end = _end(seed, series)
        short = horizon is None or end < SHORT * horizon
        if failure := _failure(seed, series, short, metric):
            failures.append(failure)
        if run.status in ACTIVE and not _was_extended(run, horizon):
            if len(seed.curve.steps):
                training.append(seed)
            else:
                lack = f"has no {metric} yet" if run.status == "running" else "has not started"
                left_out[run.id] = f"seed {run.seed} {lack}"
        elif short or not len(seed.curve.steps):
            left_out[run.id] = failure.reason if failure else _why_short(seed, horizon, metric)
        elif run.status == "succeeded" or _was_extended(run, horizon):
            finished.append(seed)
        else:
            stopped.append(seed)

    if len(finished) >= ENOUGH_FINISHED:
        left_out |= {run.id: f"seed {run.seed} has not finished" for run, _ in training}
        training = []
    reached = [int(seed.curve.steps[-1]) for seed in training]
    step = min(reached if horizon is None else [*reached, horizon], default=None)
    counted = {seed.run.id: seed for seed in (*finished, *stopped, *training)}
    seeds = [counted[run.id] for run in group.runs if run.id in counted]
    overrun = sum(seed.curve.steps[-1] > horizon for seed in seeds if step == horizon)
    whole = Sample(
        group, seeds, horizon, step, left_out, failures, len(finished), bool(training), int(overrun)
    )
    return whole if step is None else _until(whole, step)


def _copies(group: Group) -> dict[str, str]:
    """Runs picked from several studies may be one training twice. The furthest of them counts."""
    kept = {run.seed: run.id for run in sorted(group.runs, key=lambda run: run.step)}
    copies = (run for run in group.runs if not run.external and kept[run.seed] != run.id)
    return {run.id: f"seed {run.seed} is there twice" for run in copies}


def _horizon(group: Group, logged: Sequence[tuple[Run, Series]]) -> int | None:
    if _trained_by_critlab(group.runs[0]):
        return planned_steps(group.runs)
    # A command logs where it likes, and need not heed total_steps at all.
    typical = _typical_end([series for run, series in logged if run.status == "succeeded"])
    if not group.external and "total_steps" in placeholders(group.settings["command"]):
        return min(planned_steps(group.runs), typical) if typical else planned_steps(group.runs)
    if typical is None and not any(run.status in ACTIVE for run in group.runs):
        # None will ever finish, as when a script leaves without saying so. Their scores still show.
        return _typical_end([s for run, s in logged if run.lost or run.status == "cancelled"])
    return typical


def _typical_end(curves: Sequence[Series]) -> int | None:
    ends = [int(curve.steps[-1]) for curve in curves if len(curve.steps)]
    return median_high(ends) if ends else None


def _trained_by_critlab(run: Run) -> bool:
    return not run.external and "command" not in run.spec


def _was_extended(run: Run, horizon: int | None) -> bool:
    """Whether it finished at the horizon, and was then sent further on its own."""
    if run.external or horizon is None:
        return False
    return (run.total_steps or 0) > horizon and run.step >= horizon and _trained_by_critlab(run)


def _end(seed: Seed, series: Series) -> int:
    """The last step of which it has a score. critlab's own loop may log a metric less often."""
    last = int(seed.curve.steps[-1]) if len(seed.curve.steps) else 0
    sound = _trained_by_critlab(seed.run) and not _diverged(series)
    return max(last, seed.run.step) if sound else last


def _diverged(series: Series) -> bool:
    return bool(len(series.values)) and not np.isfinite(series.values[-1])


def _failure(seed: Seed, series: Series, short: bool, metric: str) -> Failure | None:
    run, (steps, values) = seed
    if run.status == "failed" and not run.lost:
        reason = f"seed {run.seed} failed at step {run.step:,}"
    elif run.status == "succeeded" and short and _diverged(series):
        since = f" after step {steps[-1]:,}" if len(steps) else ""
        reason = f"seed {run.seed} has no finite {metric}{since}"
    else:
        return None
    return Failure(run, reason, float(values.min()) if len(values) else None)


def _why_short(seed: Seed, horizon: int | None, metric: str) -> str:
    run = seed.run
    if run.status == "cancelled":
        return f"seed {run.seed} was cancelled at step {run.step:,}"
    if run.status == "failed":
        return f"seed {run.seed} was lost at step {run.step:,}, through no fault of the method"
    if not len(seed.curve.steps):
        return f"seed {run.seed} has no {metric}"
    return f"seed {run.seed} ends at step {seed.curve.steps[-1]:,}, short of {horizon:,}"


def _until(sample: Sample, step: int) -> Sample:
    seeds, left_out = [], dict(sample.left_out)
    for run, curve in sample.seeds:
        if count := int(curve.steps.searchsorted(step, "right")):
            seeds.append(Seed(run, curve.where(slice(count))))
        else:
            left_out[run.id] = f"seed {run.seed} has no score by step {step:,}"
    return replace(sample, seeds=seeds, step=step, left_out=left_out)


def _pair(method: Sample, baseline: Sample) -> Pair:
    if not (method.seeds and baseline.seeds):
        return Pair(method, baseline)
    step = min(method.step or 0, baseline.step or 0)
    longer = max(method, baseline, key=lambda side: side.step or 0)
    cut = longer if any(seed.curve.steps[-1] > step for seed in longer.seeds) else None
    sides = [_until(method, step), _until(baseline, step)]
    if not all(side.seeds for side in sides):
        return Pair(sides[0], sides[1], step, cut)
    schedules = [_schedules(side) for side in sides]
    counts = [fmean(map(len, each)) for each in schedules]
    thinned = None
    if counts[0] != counts[1]:
        dense = int(counts[1] > counts[0])
        full, sides[dense] = sides[dense], _thinned(sides[dense], schedules[1 - dense])
        thinned = full if _evaluations(sides[dense]) < _evaluations(full) else None
    return Pair(sides[0], sides[1], step, cut, thinned)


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
