"""Runs a user's `command`, and turns what it does into records."""

import platform
import shlex
import sys
import tempfile
import time
from pathlib import Path

from critlab.code.points import POINTS_FILE
from critlab.errors import InvalidInput, Unavailable
from critlab.records import (
    Emit,
    Ended,
    Job,
    Notice,
    Outcome,
    Progress,
    Saved,
    Started,
    package_versions,
)
from critlab.series import TRAIN_RETURN
from critlab.spec import RunSpec, commands
from critlab.worker.output import KEPT_BYTES
from critlab.worker.runners.checkpoint_dir import CheckpointDir
from critlab.worker.runners.environment import WORKSPACE
from critlab.worker.runners.logs import Logs
from critlab.worker.runners.script import GRACE_SECONDS, Script

TICK_SECONDS = 0.25


def run_command(job: Job, emit: Emit, stop: set[str], folder: Path) -> None:
    """In the foreground: in `folder` itself, on this terminal, and keeping no checkpoint."""
    with tempfile.TemporaryDirectory(prefix="critlab-") as workspace:
        CommandRun(job, emit, stop, folder.resolve(), Path(workspace)).run()


class CommandRun:
    def __init__(self, job: Job, emit: Emit, stop: set[str], folder: Path, workspace: Path) -> None:
        (self._assignment,) = job.runs
        self._job, self._emit, self._stop, self._folder = job, emit, stop, folder
        self._run, self._spec = self._assignment.run, RunSpec.stored(self._assignment.spec)
        self._sent_notices: set[str] = set()
        # Within the folder, so that logs which the command writes there are found.
        self._checkpoint_path = (folder if job.workspace else workspace) / "critlab-checkpoint"
        self._checkpoint_path.mkdir(exist_ok=True)
        self._checkpoints = self._restore()
        kept = self._checkpoints.kept if self._checkpoints else []
        self._resumed_at = kept[-1].step if kept else None
        self._step = self._resumed_at or 0
        self._first_report: tuple[int, float] | None = None
        self._speed = 0.0
        self._variables = {WORKSPACE: str(workspace), POINTS_FILE: str(workspace / "points")}
        earlier = self._assignment.metrics if kept else []
        self._logs = Logs(folder, workspace / "points", self._spec.score, self._step, earlier)

    def run(self) -> None:
        words = commands.fill(self._spec, str(self._checkpoint_path))
        try:
            script = Script(words, self._job, self._folder, self._variables)
        except InvalidInput as error:
            return self._end("lost", str(error))
        try:
            self._announce(script)
            interruption = self._follow(script)
            if interruption and not script.terminate():
                self._notify(f"The command was killed, {GRACE_SECONDS} s after it was told to end.")
        finally:
            status = script.kill()
        if script.printed_bytes > KEPT_BYTES:
            self._notify(
                f"It printed {script.printed_bytes:,} bytes. Only the end of that is kept."
            )
        self._report(everything=True)
        self._save_last(was_killed=status < 0)
        if interruption:
            return self._end(*interruption)
        if status:
            return self._end(*script.failure(status))
        return self._end_well()

    def _restore(self) -> CheckpointDir | None:
        job, assignment = self._job, self._assignment
        if "checkpoint_dir" not in commands.placeholders(self._spec.command):
            if assignment.step:
                self._notify(
                    "The command starts again from step 0. To resume, it must keep its state in "
                    "{checkpoint_dir}."
                )
            return None
        if not (job.workspace and job.artifacts):
            return None
        store = job.store()
        folder = CheckpointDir(self._checkpoint_path, store, assignment, job.checkpoint_seconds)
        if damage := folder.restore():
            self._notify(" ".join(damage))
            self._emit(Saved(run=self._run, checkpoints=folder.kept, policies={}))
        if assignment.step and not folder.kept:
            self._notify("The command starts again from step 0: {checkpoint_dir} is empty.")
        return folder

    def _announce(self, script: Script) -> None:
        provenance = {
            "host": platform.node(),
            "device": self._job.device,
            "threads": self._job.threads,
            "python": script.python,
            "versions": package_versions() if script.python == sys.executable else {},
        }
        resolved = {"command": shlex.join(script.words)}
        self._emit(
            Started(run=self._run, step=self._resumed_at, resolved=resolved, provenance=provenance)
        )

    def _follow(self, script: Script) -> tuple[Outcome, str | None] | None:
        """Until the command ends, or there is a reason to end it."""
        stall, alive_at, printed = self._job.stall_seconds, time.monotonic(), 0
        while script.wait(TICK_SECONDS) is None and self._run not in self._stop:
            if self._report(everything=False) or script.printed_bytes > printed:
                alive_at, printed = time.monotonic(), script.printed_bytes
            if self._checkpoints and self._checkpoints.is_due():
                self._save()
            if stall and time.monotonic() - alive_at > stall:
                if not script.has_computed():
                    return "failed", (
                        f"The command hung: for {stall:g} s it printed, logged and computed "
                        "nothing (CRITLAB_STALL_SECONDS)."
                    )
                alive_at = time.monotonic()
        return ("stopped", None) if self._run in self._stop else None

    def _report(self, everything: bool) -> bool:
        """Whether there were new points."""
        any_points = False
        for batch in self._logs.read(everything):
            points = [
                (name, step, value)
                for name, series in batch.points.items()
                for step, value in zip(series.steps.tolist(), series.values.tolist(), strict=True)
            ]
            if points:
                any_points = True
                self._advance(max(step for _, step, _ in points))
            since = -1 if self._resumed_at is None else self._resumed_at
            progress = Progress(
                run=self._run,
                step=min(self._step, self._spec.total_steps),
                steps_per_second=self._speed,
                points=points,
                withdrawn=dict.fromkeys(batch.replaced, since),
            )
            self._emit(progress)
        for text in self._logs.notices:
            self._notify(text)
        return any_points

    def _advance(self, step: int) -> None:
        if step > self._step:
            self._step, now = step, time.monotonic()
            self._first_report = first_step, then = self._first_report or (step, now)
            self._speed = (step - first_step) / max(now - then, TICK_SECONDS)

    def _save(self) -> None:
        assert self._checkpoints

        def current_step() -> int:
            self._report(everything=True)
            return self._step

        try:
            if self._checkpoints.save(current_step):
                self._emit(Saved(run=self._run, checkpoints=self._checkpoints.kept, policies={}))
        except (Unavailable, OSError) as error:
            self._notify(f"{{checkpoint_dir}} could not be saved. {error}")

    def _save_last(self, was_killed: bool) -> None:
        folder = self._checkpoints
        if folder and not (was_killed and folder.kept and folder.may_be_cut_short()):
            self._save()

    def _end_well(self) -> None:
        """A training return is enough to compare by, unless a `score` was asked for."""
        problem = self._logs.missing_score()
        if problem and (self._spec.score or TRAIN_RETURN not in self._logs.names):
            return self._end("failed", problem)
        if problem:
            self._notify(f"{problem} Until then, compare by {TRAIN_RETURN}.")
        return self._end("succeeded")

    def _end(self, outcome: Outcome, error: str | None = None) -> None:
        self._emit(Ended(run=self._run, outcome=outcome, error=error))

    def _notify(self, text: str) -> None:
        if text not in self._sent_notices:
            self._sent_notices.add(text)
            self._emit(Notice(run=self._run, text=text))
