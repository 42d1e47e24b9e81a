"""Reads a study's history into its groups, so that a win must hold with all that was seen."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from critlab.analysis.groups import Group, removed_group
from critlab.schemas.history import Entry, Event, Mark, PastSeed, Tasks
from critlab.series import Series
from critlab.spec.objective import Objective
from critlab.spec.scores import SCORES

Key = tuple[str, str]  # an arm and a task

_DELETIONS = ("deleted", "removed")


def mark_of(curve: Series, objective: Objective) -> Mark:
    """Of a finite curve that has a point, by the objective and by every score that it allows."""
    others = (objective.by(name) for name, score in SCORES.items() if not score.in_steps)
    return Mark(
        step=curve.steps[-1],
        last=curve.values[-1],
        low=curve.values.min(),
        high=curve.values.max(),
        scores={each.score: each.score_of(curve) for each in (*others, objective)},
    )


def keys_of(tasks: Tasks) -> Iterator[Key]:
    return ((arm, env) for arm, envs in tasks.items() for env in envs)


class History:
    def __init__(self, events: Sequence[Event] = ()) -> None:
        self.events = events
        self._past: dict[Key, list[PastSeed]] = defaultdict(list)
        self._seen: dict[Key, set[Hashable]] = defaultdict(set)
        self._changed: dict[Key, set[Hashable]] = defaultdict(set)
        excluded = {
            seed.run: seed.excluded
            for event in events
            for seed in event.seeds
            if event.kind in ("excluded", "included", *_DELETIONS)
        }
        for number, event in enumerate(events):
            for key in keys_of(event.restarted):
                for memory in (self._past, self._seen, self._changed):
                    memory.pop(key, None)
            chosen = {(grid.env, grid.method) for grid in event.grids}
            for key in [k for k, past in self._past.items() if (k[1], past[0].method) in chosen]:
                del self._past[key]  # arms that were removed before the best was chosen
            for seed in event.seeds if event.kind in ("retried", *_DELETIONS) else ():
                now = seed.model_copy(update={"excluded": excluded.get(seed.run)})
                self._past[seed.arm, seed.env].append(now)
            for memory, tasks in ((self._seen, event.seen), (self._changed, event.changed)):
                for key in keys_of(tasks):
                    memory[key].add(number)

    def entries(self) -> list[Entry]:
        counting = {s.run for past in self._past.values() for s in past if not s.excluded}
        return [
            Entry(
                **event.model_dump(include={"at", "kind", "text"}),
                deleted_runs=[
                    seed.run
                    for seed in event.seeds
                    if event.kind in _DELETIONS and seed.run in counting
                ],
            )
            for event in self.events
        ]

    def removed(self, groups: Sequence[Group]) -> list[Group]:
        """The groups that had scores, and have no run left."""
        present = {key for group in groups for key in _keys(group)}
        labels = {arm: group.label for group in groups for arm, _ in _keys(group)}
        found = []
        for key, past in self._past.items():
            if key not in present and any(seed.marks and not seed.excluded for seed in past):
                label = labels.get(key[0], f"{past[-1].label} (removed {key[0]})")
                found.append(removed_group(past, label))
        return found

    def remembered(self, groups: Sequence[Group]) -> list[Group]:
        """The groups, each with its past."""
        if not self.events:
            return list(groups)
        gone = Counter((group.method, group.env) for group in self.removed(groups))
        return [
            replace(
                group,
                past=[seed for key in _keys(group) for seed in self._past.get(key, ())],
                removed_rivals=gone[group.method, group.env],
                seen_before=_events_of(self._seen, group),
                changed_by=_events_of(self._changed, group),
            )
            for group in groups
        ]


def _keys(group: Group) -> list[Key]:
    """Runs that were picked by hand may be of several studies' arms."""
    return [(arm or "", group.env) for arm in dict.fromkeys(run.arm for run in group.runs)]


def _events_of(memory: Mapping[Key, set[Hashable]], group: Group) -> frozenset[Hashable]:
    return frozenset(event for key in _keys(group) for event in memory.get(key, ()))
