"""Which seeds and steps of one group count. Whatever does not is recorded with its reason."""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import NamedTuple

import numpy as np

from critlab.analysis.curves import Floats
from critlab.analysis.groups import Group, planned_steps
from critlab.analysis.history import mark_of
from critlab.schemas.common import ACTIVE
from critlab.schemas.history import Mark, PastSeed
from critlab.schemas.runs import Run
from critlab.series import EMPTY, Series
from critlab.spec.commands import placeholders
from critlab.spec.objective import Objective

SHORT = 0.9  # a seed that ends before this share of its arm's horizon is left out
ENOUGH_FINISHED = 2  # from so many finished seeds on, those that still train do not count


class Seed(NamedTuple):
    run: Run
    curve: Series  # finite, and never empty


class Absent(NamedTuple):
    """A seed that failed or was stopped. It has no score at the horizon, but a win needs it."""

    run: str
    seed: int
    reason: str
    mark: Mark | None  # None if it logged nothing
    marked_by: Objective


@dataclass(frozen=True)
class Sample:
    """The seeds of a group that count, each with the evaluations that count."""

    group: Group
    objective: Objective
    seeds: list[Seed]  # an outside run's seed may be among them several times
    horizon: int | None  # None for outside runs, until one has finished
    step: int | None  # up to which they count
    left_out: dict[str, str]  # the reasons, by run
    failures: list[Absent]  # those that are evidence against the method, counted or not
    stopped: list[Absent]  # cancelled, deleted or short, after they had logged a point
    finished: int  # of the seeds that count
    partial: bool  # whether `step` is only as far as they have all got yet
    overrun: int  # how many of them go on past the horizon
    whole: Mapping[str, Series]  # by run: the curves before they were cut or thinned

    @property
    def label(self) -> str:
        return self.group.label

    @property
    def provisional(self) -> bool:
        return any(run.status in ACTIVE and not run.excluded for run in self.group.runs)

    @functools.cached_property
    def _of_runs(self) -> list[float | None]:
        return [self.objective.score_of(curve) for _, curve in self.seeds]

    @functools.cached_property
    def by_seed(self) -> dict[int, float]:
        """A seed that was logged several times counts once, by the mean of its scores."""
        found = defaultdict(list)
        for (run, _), score in zip(self.seeds, self._of_runs, strict=True):
            found[run.seed].append(float(self.step or 0) if score is None else score)
        return {seed: sum(each) / len(each) for seed, each in found.items()}

    @property
    def scores(self) -> Floats:
        return np.array(list(self.by_seed.values()))

    @property
    def n(self) -> int:
        return len(self.by_seed)

    @property
    def never(self) -> int:
        """How many seeds never reach the objective's threshold."""
        both = zip(self.seeds, self._of_runs, strict=True)
        return self.n - len({run.seed for (run, _), score in both if score is not None})

    @functools.cached_property
    def fingerprints(self) -> dict[int, bytes | None]:
        """Of each seed's curve."""
        return {run.seed: _fingerprint(self.whole[run.id]) for run, _ in self.seeds}

    def by(self, score: str) -> "Sample":
        if score == self.objective.score:
            return self
        other = replace(self, objective=self.objective.by(score))
        return other if self.step is None else other.until(self.step)

    def until(self, step: int) -> "Sample":
        seeds, left_out = [], dict(self.left_out)
        for run, curve in self.seeds:
            count = int(curve.steps.searchsorted(step, "right"))
            if count and curve.steps[count - 1] >= self.objective.rule.first_step:
                seeds.append(Seed(run, curve.where(slice(count))))
            else:
                left_out[run.id] = f"seed {run.seed} has no score by step {step:,}"
        return replace(self, seeds=seeds, step=step, left_out=left_out)


def sample_of(group: Group, points: Mapping[str, Series], objective: Objective) -> Sample:
    """`points` holds the objective's metric, by run."""
    left_out = {r.id: f"seed {r.seed} is excluded ({r.excluded})" for r in group.runs if r.excluded}
    left_out |= _copies([run for run in group.runs if run.id not in left_out])
    logged = [(run, points.get(run.id, EMPTY)) for run in group.runs if run.id not in left_out]
    horizon, metric = _horizon(group, logged), objective.metric
    finished, ended, training = [], [], []
    failures, stopped = _remembered(group, points, objective)

    def absent(seed: Seed, reason: str) -> Absent:
        mark = mark_of(seed.curve, objective) if len(seed.curve.steps) else None
        return Absent(seed.run.id, seed.run.seed, reason, mark, objective)

    for run, series in logged:
        seed = Seed(run, series.finite())
        short = horizon is None or _end(seed, series) < SHORT * horizon
        if failure := _why_failed(seed, series, short, metric):
            failures.append(absent(seed, failure))
        if run.status in ACTIVE and not _was_extended(run, horizon):
            if len(seed.curve.steps):
                training.append(seed)
            else:
                lack = f"has no {metric} yet" if run.status == "running" else "has not started"
                left_out[run.id] = f"seed {run.seed} {lack}"
        elif short or not len(seed.curve.steps):
            left_out[run.id] = failure or _why_short(seed, horizon, metric)
            if len(seed.curve.steps) and not (failure or run.lost):
                stopped.append(absent(seed, left_out[run.id]))
        elif run.status == "succeeded" or _was_extended(run, horizon):
            finished.append(seed)
        else:
            ended.append(seed)

    if len(finished) >= ENOUGH_FINISHED:
        left_out |= {run.id: f"seed {run.seed} has not finished" for run, _ in training}
        training = []
    reached = [int(seed.curve.steps[-1]) for seed in training]
    step = min(reached if horizon is None else [*reached, horizon], default=None)
    left_out |= _repeated([*finished, *ended, *training])
    counted = {s.run.id: s for s in (*finished, *ended, *training) if s.run.id not in left_out}
    seeds = [counted[run.id] for run in group.runs if run.id in counted]
    sample = Sample(
        group,
        objective,
        seeds,
        horizon,
        step,
        left_out,
        failures,
        stopped,
        finished=sum(seed.run.id in counted for seed in finished),
        partial=bool(training),
        overrun=int(sum(seed.curve.steps[-1] > horizon for seed in seeds if step == horizon)),
        whole={run.id: curve for run, curve in seeds},
    )
    return sample if step is None else sample.until(step)


def _fingerprint(curve: Series) -> bytes | None:
    """None for a curve that honest seeds can share, as at a task's floor and its ceiling."""
    low, high = curve.values.min(), curve.values.max()
    if low % 1 == high % 1 == 0 and ((curve.values == low) | (curve.values == high)).all():
        return None
    return hashlib.sha1(curve.steps.tobytes() + curve.values.tobytes()).digest()


def _repeated(seeds: Sequence[Seed]) -> dict[str, str]:
    """Runs with the very same curve are one training, whatever seeds they were given."""
    firsts: dict[bytes, Run] = {}
    found = {}
    for run, curve in seeds:
        if (key := _fingerprint(curve)) and (first := firsts.setdefault(key, run)) is not run:
            found[run.id] = f"seed {run.seed} has the very same curve as seed {first.seed}"
    return found


def _copies(runs: Sequence[Run]) -> dict[str, str]:
    """Runs picked from several studies may be one training twice. The furthest of them counts."""
    kept = {run.seed: run.id for run in sorted(runs, key=lambda run: run.step)}
    copies = (run for run in runs if not run.external and kept[run.seed] != run.id)
    return {run.id: f"seed {run.seed} is there twice" for run in copies}


def _remembered(
    group: Group, points: Mapping[str, Series], objective: Objective
) -> tuple[list[Absent], list[Absent]]:
    """The failed and the stopped seeds of its past."""
    failures: list[Absent] = []
    stopped: list[Absent] = []
    for past in (each for each in group.past if each.marks and not each.excluded):
        mark = past.marks.get(objective.metric)
        absent = Absent(past.run, past.seed, f"seed {past.seed} {past.how}", mark, past.objective)
        if past.failed:
            failures.append(absent)
        elif mark and not _went_on(past, mark, group, points):
            stopped.append(absent)
    return failures, stopped


def _went_on(past: PastSeed, mark: Mark, group: Group, points: Mapping[str, Series]) -> bool:
    """Whether a run passes through the same point: that training was resumed, or repeated."""
    curves = (points.get(r.id, EMPTY) for r in group.runs if r.seed == past.seed and not r.excluded)
    return any((curve.values[curve.steps == mark.step] == mark.last).any() for curve in curves)


def _horizon(group: Group, logged: Sequence[tuple[Run, Series]]) -> int | None:
    if not (runs := [run for run, _ in logged]):
        return None
    if _trained_by_critlab(runs[0]):
        return planned_steps(runs)
    # A command logs where it likes, and need not heed total_steps at all.
    typical = _typical_end([series for run, series in logged if run.status == "succeeded"])
    if not group.external and "total_steps" in placeholders(group.settings["command"]):
        return min(planned_steps(runs), typical) if typical else planned_steps(runs)
    if typical is None and not any(run.status in ACTIVE for run in runs):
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


def _why_failed(seed: Seed, series: Series, short: bool, metric: str) -> str | None:
    run, (steps, _) = seed
    if run.status == "failed" and not run.lost:
        return f"seed {run.seed} failed at step {run.step:,}"
    if run.status == "succeeded" and short and _diverged(series):
        since = f" after step {steps[-1]:,}" if len(steps) else ""
        return f"seed {run.seed} has no finite {metric}{since}"
    return None


def _why_short(seed: Seed, horizon: int | None, metric: str) -> str:
    run = seed.run
    if run.status == "cancelled":
        return f"seed {run.seed} was cancelled at step {run.step:,}"
    if run.status == "failed":
        return f"seed {run.seed} was lost at step {run.step:,}, through no fault of the method"
    if not len(seed.curve.steps):
        return f"seed {run.seed} has no {metric}"
    return f"seed {run.seed} ends at step {seed.curve.steps[-1]:,}, short of {horizon:,}"
