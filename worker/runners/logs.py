"""A command's points, from `critlab.log` and from its own log files."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from critlab import limits
from critlab.errors import suggestion
from critlab.importers.following import LogFollower
from critlab.series import RETURN, TRAIN_RETURN, Series

_READ_BYTES = 2**20  # of `critlab.log`'s file at a time

Points = dict[str, Series]


class Batch(NamedTuple):
    points: Points
    replaced: set[str]  # metrics that have a better source now, and so begin again


class Logs:
    """Made before the command starts, since logs that are there already are not its own."""

    def __init__(
        self, folder: Path, points_file: Path, score: str | None, step: int, earlier: Iterable[str]
    ) -> None:
        """It resumes at `step`, and `earlier` attempts logged these metrics."""
        points_file.touch()
        self.names = set(earlier)
        self._follower = LogFollower(folder, score, step)
        self._points_file, self._offset = points_file, 0
        self._score = score
        self._logged: set[str] = set()
        self._followed: set[str] = set()
        self._last_episodes: list[tuple[int, float]] = []
        self._notices: list[str] = []

    @property
    def notices(self) -> list[str]:
        return [*self._follower.notices, *self._notices]

    def read(self, everything: bool) -> Iterator[Batch]:
        """What is new. What `critlab.log` gives wins over the same name in a log file."""
        while logged := self._read_logged():
            replaced = logged.keys() & self._followed
            self._followed -= replaced
            self._logged.update(logged)
            yield Batch(self._within_limit(logged), replaced)
            if not everything:
                break
        followed = self._follower.poll(final=everything)
        names = {name: f"{name} (as logged)" if name in self._logged else name for name in followed}
        self._followed.update(names.values())
        yield Batch(
            self._within_limit({names[name]: series for name, series in followed.items()}),
            {names[name] for name in self._follower.replaced & names.keys()},
        )

    def missing_score(self) -> str | None:
        if RETURN in self.names:
            return None
        if not self.names:
            return (
                "The command logged nothing. Call `critlab.log`, or write TensorBoard or "
                "Stable-Baselines3 logs under its working folder, and name the tag with `score:`."
            )
        tags = sorted(self._follower.tags | self._logged or self.names)
        listed = ", ".join(tags[:40]) + (f" and {len(tags) - 40} more" if len(tags) > 40 else "")
        if self._score:
            fix = suggestion(self._score, tags, "Give one of those as `score:`.")
            return (
                f"The command never logged its `score:`, {self._score}. It logged {listed}. {fix}"
            )
        return f"The command logged no {RETURN}, only {listed}. Name its tag with `score:`."

    def _read_logged(self) -> Points:
        with self._points_file.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file.readlines(_READ_BYTES) if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        grouped: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for line in lines:
            try:
                for name, step, value in json.loads(line):
                    grouped[self._stored_name(name)].append((step, value))
            except ValueError:
                self._notify("Some points of `critlab.log` were cut short, as by a full disk.")
        episodes = grouped.pop(TRAIN_RETURN, [])
        points = {name: Series.of(*zip(*each, strict=True)) for name, each in grouped.items()}
        if episodes:  # those that end at one step are averaged, even if a read comes between them
            episodes = self._last_episodes + episodes
            self._last_episodes = [each for each in episodes if each[0] == episodes[-1][0]]
            points[TRAIN_RETURN] = Series.averaged(*zip(*episodes, strict=True))
        return points

    def _stored_name(self, name: str) -> str:
        if name == self._score:
            return RETURN
        return f"{name} (as logged)" if self._score and name == RETURN else name

    def _within_limit(self, points: Points) -> Points:
        for name in points:
            if name == RETURN or len(self.names - {RETURN}) < limits.METRICS_PER_RUN - 1:
                self.names.add(name)
        if points.keys() - self.names:
            self._notify(f"Only the first {limits.METRICS_PER_RUN} metric names are kept.")
        return {name: series for name, series in points.items() if name in self.names}

    def _notify(self, text: str) -> None:
        if text not in self._notices:
            self._notices.append(text)
