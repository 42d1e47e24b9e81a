"""One run's curves, put together from what its code logs and from its log files."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from critlab import limits
from critlab.errors import suggestion
from critlab.importers.following import LogFollower
from critlab.records import Assignment, some_of
from critlab.series import RETURN, TRAIN_RETURN, Series
from critlab.spec.return_names import is_a_return, known_name, stored_name
from critlab.tracking.values import is_averaged
from critlab.worker.runners.printed import suggested_rule

Point = tuple[str, int, float]
_RETURNS = (RETURN, TRAIN_RETURN)
_OWN = ("step_interval", "step_scale")  # numbers that only the script's author knows


class Curves:
    """What is new gathers here until it is taken. A logged metric wins over a file's."""

    def __init__(
        self, assignment: Assignment, resumed_at: int | None, follower: LogFollower
    ) -> None:
        self.step = resumed_at or 0
        self.notices: list[str] = []
        self._follower, self._resumed_at = follower, resumed_at
        self._score: str | None = assignment.spec.get("score")
        self._objective = assignment.objective
        self._unresumed = set() if resumed_at is None else set(assignment.metrics)
        self._names = self._unresumed.copy()
        self._tags: set[str] = set()  # as the code logged them
        self._logged: set[str] = set()
        self._followed: set[str] = set()
        self._usual: dict[str, dict[str, list[Point]]] = {name: {} for name in _RETURNS}
        self._sums: dict[str, dict[int, tuple[float, int]]] = defaultdict(dict)
        self._new: dict[str, dict[int, float]] = defaultdict(dict)
        self._withdrawn: dict[str, int] = {}

    def log(self, points: Iterable[Point], by_usual_names: bool = False) -> None:
        """A script that was written for another tracker has its returns found by their names."""
        for tag, step, value in points:
            self._tags.add(tag)
            name = self._stored_name(tag)
            if by_usual_names and name == tag and (usual := self._usual_name(tag)):
                name = self._claim(usual, tag, (tag, step, value))
            elif name in _RETURNS:
                self._claim(name, name, None)
            self._add_logged(name, step, value)

    def follow(self, final: bool, succeeded: bool) -> None:
        for tag, series in self._follower.poll(final, succeeded).items():
            name = f"{tag} (as logged)" if tag in self._logged else tag
            if tag in self._follower.replaced:
                self._begin_again(name)
            self._followed.add(name)
            self._add_series(name, series)
        if self._logged.isdisjoint(_RETURNS):  # or its files are not what it is scored by
            for text in self._follower.notices:
                self._notify(text)

    def take(self) -> tuple[list[Point], dict[str, int]]:
        """The new points, and the step after which each metric first loses its old ones.

        The first point of a resumed attempt replaces its metric's points from that step on.
        """
        new, self._new = self._new, defaultdict(dict)
        withdrawn, self._withdrawn = self._withdrawn, {}
        for name in self._unresumed & new.keys():
            withdrawn[name] = min(min(new[name]) - 1, withdrawn.get(name, limits.STEPS))
            self._unresumed.remove(name)
            if name in _RETURNS:
                self.step = 0
        self.step = max([self.step, *(max(steps) for steps in new.values())])
        points = [(name, *point) for name, steps in new.items() for point in steps.items()]
        return points, withdrawn

    @property
    def has_score(self) -> bool:
        """Whether it has the `score` that was asked for, or else what its study compares."""
        wanted = {stored_name(self._score)} if self._score else {RETURN, self._objective}
        return bool(wanted & self._names)

    @property
    def can_be_compared(self) -> bool:
        return self.has_score or (not self._score and TRAIN_RETURN in self._names)

    def lack(self, has_ended: bool) -> str:
        """What it has logged in place of a score."""
        has, tags = "" if has_ended else "has so far ", some_of(self._known_tags(), 40)
        if not tags:
            return f"The command {has}logged nothing."
        if self._score:
            return f"The command {has}never logged its `score:`, {self._score}. It logged {tags}."
        return f"The command {has}logged no {RETURN}, only {tags}."

    def advice(self, output: str) -> str:
        """The YAML that would give it a score. What it printed is never on the first line."""
        tags = self._known_tags()
        if self._score and tags:
            return suggestion(self._score, tags, "Give one of those as `score:`.")
        for file, reason, options in self._follower.unsettled:
            if not options:
                continue
            rule = _as_yaml(
                {"file": file} | {k: "N" if k in _OWN else v for k, v in options.items()}
            )
            return f"It wrote {file}. {reason}\nThis would read it: logs: [{rule}]"
        if likely := [tag for tag in tags if is_a_return(tag) and known_name(tag) != TRAIN_RETURN]:
            return f"Name its tag with `score:`, such as score: {json.dumps(likely[0])}"
        if printed := suggested_rule(output):
            line, rule = printed[0], _as_yaml(printed[1])
            return f"It prints what may be a score.\nThis would read {line!r}: logs: [{rule}]"
        if tags:
            return "Name its tag with `score:`."
        return (
            "Call `critlab.log`, write log files under its working folder, or say with `logs:` "
            "how to read what it prints."
        )

    def _known_tags(self) -> list[str]:
        return sorted(self._tags | self._follower.tags or self._names)

    def _stored_name(self, tag: str) -> str:
        if not self._score:
            return tag
        if tag == self._score:
            return stored_name(tag)
        return f"{tag} (as logged)" if tag == stored_name(self._score) else tag

    def _usual_name(self, tag: str) -> str | None:
        usual = None if tag in _RETURNS else known_name(tag)
        return None if self._score and usual == stored_name(self._score) else usual

    def _claim(self, usual: str, tag: str, point: Point | None) -> str:
        """A tag stands for a return only while no other could. Gives the name to store it under."""
        claims = self._usual[usual]
        if tag not in claims and len(claims) == 1 and usual not in claims:
            ((rival, points),) = claims.items()
            self._begin_again(usual)
            self._names.discard(usual)
            for each in points:
                self._add_logged(*each)
            points.clear()
            if tag != usual:
                self._notify(f"{rival} and {tag} could each be {usual}. Name one with `score:`.")
        its_points = claims.setdefault(tag, [])
        if len(claims) > 1 or point is None:
            return tag
        its_points.append(point)
        return usual

    def _add_logged(self, name: str, step: int, value: float) -> None:
        if name not in self._logged:
            self._logged.add(name)
            if name in self._followed:
                self._followed.remove(name)
                self._begin_again(name)
        if not self._has_room_for(name):
            return
        if is_averaged(name):
            total, count = self._sums[name].get(step, (0.0, 0))
            total, count = self._sums[name][step] = total + value, count + 1
            value = total / count
        self._new[name][step] = value

    def _add_series(self, name: str, series: Series) -> None:
        if self._has_room_for(name):
            self._new[name].update(zip(series.steps.tolist(), series.values.tolist(), strict=True))

    def _begin_again(self, name: str) -> None:
        """The metric has a better source now."""
        self._withdrawn[name] = -1 if self._resumed_at is None else self._resumed_at
        self._new.pop(name, None)
        self._sums.pop(name, None)

    def _has_room_for(self, name: str) -> bool:
        if name not in self._names:
            if name in _RETURNS or len(self._names - {*_RETURNS}) < limits.METRICS_PER_RUN - 2:
                self._names.add(name)
            else:
                self._notify(f"Only the first {limits.METRICS_PER_RUN} metric names are kept.")
        return name in self._names

    def _notify(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


def _as_yaml(rule: Mapping[str, Any]) -> str:
    pairs = (
        f"{k}: {'N' if v == 'N' else json.dumps(v, ensure_ascii=False)}" for k, v in rule.items()
    )
    return "{" + ", ".join(pairs) + "}"
