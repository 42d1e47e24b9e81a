"""What counts as evidence. Verdicts, rankings, tables, boxes and aggregates all read it here.

docs/comparing.md gives the rules.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from critlab.analysis.absent import scores_with
from critlab.analysis.alignment import aligned
from critlab.analysis.curves import Floats
from critlab.analysis.fairness import Fairness, assess
from critlab.analysis.groups import Group
from critlab.analysis.samples import Sample, sample_of
from critlab.series import RETURN, TRAIN_RETURN, Series
from critlab.spec.objective import Objective

Points = Callable[[str], Mapping[str, Series]]  # gives a metric, by run


@dataclass(frozen=True)
class Pair:
    """Two samples of one task, cut to the same steps and to as many evaluations."""

    method: Sample
    baseline: Sample
    step: int | None  # None until both have a seed that counts
    cut: Sample | None  # the side that goes on past `step`, as it is alone
    thinned: Sample | None  # the side that was evaluated more often
    fairness: Fairness

    @property
    def env(self) -> str:
        return self.method.group.env

    @property
    def objective(self) -> Objective:
        return self.method.objective

    @property
    def sides(self) -> tuple[Sample, Sample]:
        return self.method, self.baseline

    @property
    def scored(self) -> bool:
        return bool(self.method.seeds and self.baseline.seeds)

    @property
    def testable(self) -> bool:
        return self.scored and not self.fairness.obstacle

    @property
    def provisional(self) -> bool:
        return self.method.provisional or self.baseline.provisional

    def merits(self, failed: int | None = None, stopped: bool = False) -> tuple[Floats, Floats]:
        """The scores of both sides, turned so that higher is better.

        The failures of `sides[failed]` count against it. With `stopped`, the seeds that someone
        stopped count too, on both sides.
        """
        x, y = (
            scores_with(side, [self.sides[1 - index]], failed=index == failed, stopped=stopped)
            for index, side in enumerate(self.sides)
        )
        return self.objective.direction * x, self.objective.direction * y

    def by(self, score: str) -> "Pair":
        return replace(self, method=self.method.by(score), baseline=self.baseline.by(score))


class Evidence:
    """A pair depends on its own two arms and on nothing else."""

    def __init__(self, groups: Sequence[Group], points: Points, objective: Objective) -> None:
        self.groups, self.objective = groups, objective
        self._points = functools.cache(points)
        self._samples: dict[tuple[Group, str], Sample] = {}
        self._pairs: dict[tuple[Group, Group], Pair] = {}
        self._of_label = defaultdict(list)
        for group in groups:
            self._of_label[group.label].append(group)

    @functools.cached_property
    def samples(self) -> list[Sample]:
        """Each group alone, as the table and the boxes show it: by one metric on each task."""
        by_training = {group.env for group in self.groups if self._only_trains(group)}
        return [
            self.sample(group, TRAIN_RETURN)
            if group.env in by_training and group.has(TRAIN_RETURN)
            else self.sample(group)
            for group in self.groups
        ]

    def sample(self, group: Group, metric: str | None = None) -> Sample:
        metric = metric or self._metric_of([group])
        if (group, metric) not in self._samples:
            found = sample_of(group, self._points(metric), self.objective.of(metric))
            self._samples[group, metric] = found
        return self._samples[group, metric]

    def pair(self, method: Group, baseline: Group) -> Pair:
        if (method, baseline) not in self._pairs:
            metric = self._metric_of([method, baseline])
            samples = [self.sample(group, metric) for group in (method, baseline)]
            repeats = {each.label: env for each in samples if (env := self._repeats(each))}
            both = aligned(*samples)
            fairness = assess([both.method, both.baseline], both.step, repeats)
            if metric != self.objective.metric:
                lacking = " and ".join(each.label for each in samples if not each.group.has(RETURN))
                said = f"Both are compared by {metric}, for lack of evaluations of {lacking}."
                fairness.conditions.insert(0, said)
            self._pairs[method, baseline] = Pair(*both, fairness)
        return self._pairs[method, baseline]

    def pairs(self, pairings: Iterable[tuple[Group, Group]]) -> list[Pair]:
        return [self.pair(*each) for each in pairings]

    def _only_trains(self, group: Group) -> bool:
        asked = self.objective.metric == RETURN
        return asked and not group.has(RETURN) and group.has(TRAIN_RETURN)

    def _metric_of(self, groups: Sequence[Group]) -> str:
        """Exploring episodes are never met with evaluations."""
        trains = any(map(self._only_trains, groups)) and all(g.has(TRAIN_RETURN) for g in groups)
        return TRAIN_RETURN if trains else self.objective.metric

    def _repeats(self, sample: Sample) -> str | None:
        """An earlier task on which its arm has the very same curves."""
        tasks = self._of_label[sample.label]
        for group in tasks[: tasks.index(sample.group)] if sample.group in tasks else ():
            earlier = self.sample(group, sample.objective.metric).fingerprints
            shared = [(own, earlier[s]) for s, own in sample.fingerprints.items() if s in earlier]
            if any(own for own, _ in shared) and all(own == other for own, other in shared):
                return group.env
        return None
