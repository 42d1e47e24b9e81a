"""Gathers what a job's code logs, prints and writes to log files, and reports it run by run."""

import functools
import time
from collections.abc import Collection
from importlib.metadata import distributions
from itertools import islice
from typing import Any

from critlab.importers.following import LogFollower
from critlab.records import RECORDED_PACKAGES, Assignment, Described, Progress
from critlab.settings import VERSION
from critlab.spec import commands
from critlab.spec.return_names import is_a_return
from critlab.worker.runners.curves import Curves
from critlab.worker.runners.points_file import Entry, PointsFile
from critlab.worker.runners.printed import PrintedLines
from critlab.worker.runners.reporter import Reporter
from critlab.worker.runners.workspace import Workspace

_PACKAGES = (*RECORDED_PACKAGES, "gym", "jax", "tensorflow", "stable-baselines3")
_SHORTEST_SECONDS = 0.25  # over which a speed is measured


class Logs:
    """Made before the command starts, since logs that are there already are not its own."""

    def __init__(self, workspace: Workspace, reporter: Reporter, resumed_at: int | None) -> None:
        self._workspace, self._reporter = workspace, reporter
        self._spec = next(iter(reporter.runs.values())).spec
        self._rules = self._spec.get("logs", [])
        self._runs = {each.spec["seed"]: run for run, each in reporter.runs.items()}
        self._trains_together = commands.trains_together(self._spec)
        self._points_file = PointsFile(workspace.points_file)
        self.printed = PrintedLines(self._rules, resumed_at or 0)
        self.curves = {
            run: Curves(each, resumed_at, self._follower(each, resumed_at or 0))
            for run, each in reporter.runs.items()
        }
        self._first_reports: dict[str, tuple[int, float]] = {}
        self._speeds: dict[str, float] = {}
        self._sole_seed: int | None = None
        self._described: dict[str, Any] = {}
        self._python_runs_the_script = self._has_succeeded = False

    @property
    def step(self) -> int:
        return max(each.step for each in self.curves.values())

    def report(self, everything: bool, succeeded: bool = False) -> bool:
        """Whether there were new points."""
        any_points = False
        self._has_succeeded |= succeeded
        while entries := self._points_file.read() + self.printed.take():
            for entry in entries:
                self._take(entry)
            if not everything:
                break
            any_points |= self._send()
        for run in self._reporter.runs:
            self.curves[run].follow(everything, self._has_succeeded)
        return self._send() or any_points

    def _follower(self, assignment: Assignment, first_step: int) -> LogFollower:
        folder, score = self._workspace.folder, self._spec.get("score")
        rules = [rule for rule in self._rules if "file" in rule]
        if len(self._runs) == 1:
            return LogFollower(folder, score, first_step, rules)
        return LogFollower(folder, score, first_step, rules, seed=assignment.spec["seed"])

    def _take(self, entry: Entry) -> None:
        if "notice" in entry:
            self._reporter.notify(str(entry["notice"])[:500])
        if "python" in entry:
            self._note_python(**entry["python"])
        if "eval_episodes" in entry:
            self._describe("resolved", {"eval_episodes": entry["eval_episodes"]})
        if not (points := entry.get("points")):
            return
        runs = self._runs_of(entry.get("seed"))
        if len(runs) > 1 and any(self._is_a_score(name) for name, *_ in points):
            points = [point for point in points if not self._is_a_score(point[0])]
            self._reporter.notify("A return that names no seed is skipped. Log it with `seed=`.")
        for run in runs:
            self.curves[run].log(points, by_usual_names=bool(entry.get("wandb")))

    def _is_a_score(self, name: str) -> bool:
        return name == self._spec.get("score") or is_a_return(name)

    def _runs_of(self, seed: int | None) -> Collection[str]:
        """A script that trains one seed may call it anything, as long as it keeps to that."""
        if seed is None:
            return self._runs.values()
        if self._trains_together and seed in self._runs:
            return [self._runs[seed]]
        if self._trains_together:
            self._reporter.notify(f"Points of seed {seed} are skipped: it is not among {{seeds}}.")
            return []
        self._sole_seed = seed if self._sole_seed is None else self._sole_seed
        if seed == self._sole_seed:
            return self._runs.values()
        self._reporter.notify(
            f"It logs several seeds, and only seed {self._sole_seed} is read. To train them in one "
            "process, put {seeds} in the command."
        )
        return []

    def _send(self) -> bool:
        any_points = False
        for run in self._reporter.runs:
            curves = self.curves[run]
            before = curves.step
            points, withdrawn = curves.take()
            any_points |= bool(points)
            if curves.step != before:
                self._measure_speed(run, curves.step, went_back=curves.step < before)
            progress = Progress(
                run=run,
                step=min(curves.step, self._spec["total_steps"]),
                steps_per_second=self._speeds.get(run, 0.0),
                points=points,
                withdrawn=withdrawn,
            )
            self._reporter.emit(progress)
            for text in curves.notices:
                self._reporter.notify(text, run)
        return any_points

    def _measure_speed(self, run: str, step: int, went_back: bool) -> None:
        now = time.monotonic()
        if went_back or run not in self._first_reports:
            self._first_reports[run] = step, now
        first_step, then = self._first_reports[run]
        self._speeds[run] = (step - first_step) / max(now - then, _SHORTEST_SECONDS)

    def _note_python(self, version: str, path: list[str], script: str) -> None:
        """The first to run a file of the snapshot counts, since a launcher may be a Python too."""
        runs_the_script = script.startswith(f"{self._workspace.folder}/") and script.endswith(".py")
        is_first = "provenance" not in self._described
        if is_first or (runs_the_script and not self._python_runs_the_script):
            self._python_runs_the_script = runs_the_script
            versions = {"python": version, "critlab": VERSION} | _versions_on(tuple(path))
            self._describe("provenance", {"versions": versions})

    def _describe(self, part: str, values: dict[str, Any]) -> None:
        if self._described.get(part) != values:
            self._described[part] = values
            for run in self._reporter.runs:
                self._reporter.emit(Described(run=run, **{part: values}))


@functools.cache
def _versions_on(path: tuple[str, ...]) -> dict[str, str]:
    found = {name: distributions(name=name, path=list(path)) for name in _PACKAGES}
    return {name: each.version for name, several in found.items() for each in islice(several, 1)}
