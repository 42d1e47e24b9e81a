"""Trains an `agent`, or any method on a user's task, in a trainer with a local artifact store."""

import math
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from critlab import limits
from critlab.artifacts import Artifacts, DamagedFile, File, StoreAway
from critlab.errors import Unavailable
from critlab.records import (
    Assignment,
    Emit,
    Ended,
    Job,
    Outcome,
    Progress,
    Record,
    Saved,
    Started,
    files_of,
)
from critlab.series import RETURN, TRAIN_RETURN
from critlab.tracking.variables import POINTS_FILE
from critlab.worker.process import TRAINER, JobProcess, abrupt_end, afresh
from critlab.worker.runners.outputs import Outputs
from critlab.worker.runners.points_file import PointsFile
from critlab.worker.runners.pythons import Pythons
from critlab.worker.runners.reporter import Reporter
from critlab.worker.runners.workspace import Workspace

TICK_SECONDS = 0.1
_TRAINERS_METRICS = 100  # names that are left for the trainer's own


def run_agent(job: Job, reporter: Reporter, workspace: Workspace, pythons: Pythons) -> None:
    (assignment,) = job.runs
    run, staging = assignment.run, workspace.root / "artifacts"
    files = _Staging(job.store(), assignment, staging / run)
    environment = workspace.prepare(job, pythons.task)
    outputs = Outputs(job.store(), workspace, reporter)
    logged = _Logged(workspace.points_file, reporter)
    local_job = job.model_copy(update={"artifacts": str(staging), "artifacts_marked": False})
    trainer = JobProcess(afresh(TRAINER, workspace.folder, pythons.method), local_job, environment)
    signal.signal(signal.SIGUSR1, lambda *_: trainer.ask_for_stack())
    end = failure = None
    is_told = False
    while end is None:
        trainer.run_ended.wait(TICK_SECONDS)
        if reporter.told_to_stop and not is_told:
            is_told = True
            trainer.send_line(run)
        status = trainer.exit_status()
        sys.stdout.write(trainer.output.take())
        while trainer.records:
            match record := trainer.records.popleft():
                case Ended():
                    end = record
                case Started():
                    files.release_downloads()
                    outputs.resumed = record.step is not None
                    known = record.provenance | pythons.provenance
                    reporter.emit(record.model_copy(update={"provenance": known}))
                    logged.latest = Progress(
                        run=run, step=record.step or 0, steps_per_second=0, points=[]
                    )
                case Progress():
                    reporter.emit(record)
                    logged.note(record)
                case Saved():
                    logged.report()
                    failure = _publish(record, files, outputs, reporter)
                case _:
                    reporter.emit(record)
        if logged.latest:
            logged.report()
            outputs.store_rested()
        if end is None and status is not None:
            end = abrupt_end(run, status)
    trainer.kill()
    sys.stdout.write(trainer.output.take())
    logged.report()
    if failure and end.outcome == "succeeded":
        return reporter.emit(failure)
    has_succeeded = end.outcome == "succeeded"
    unstored = outputs.insist(
        outputs.store_all, (job.stall_seconds or math.inf) if has_succeeded else 0
    )
    return reporter.end(*unstored) if unstored and has_succeeded else reporter.emit(end)


def train_here(
    train: Callable[[Job, Emit, set[str]], None], job: Job, emit: Emit, stop: set[str]
) -> None:
    """In the foreground: call `train` in this process, and add what `critlab.log` is given."""
    with tempfile.NamedTemporaryFile(prefix="critlab-") as points:
        logged = _Logged(Path(points.name), Reporter(job, emit, stop))

        def pass_on(record: Record) -> None:
            if isinstance(record, Progress):
                logged.note(record)
            logged.report()
            emit(record)

        os.environ[POINTS_FILE] = points.name
        try:
            train(job, pass_on, stop)
        finally:
            del os.environ[POINTS_FILE]


def _publish(saved: Saved, files: "_Staging", outputs: Outputs, reporter: Reporter) -> Ended | None:
    """Gives how the run ends if this is its last checkpoint, and could not be stored."""
    try:
        files.publish(saved)
        outputs.store_for_checkpoint()
    except Unavailable as error:
        text = f"No checkpoint could be saved. {error}"
        outcome: Outcome = "waiting" if isinstance(error, StoreAway) else "lost"
        reporter.notify(text)
        return Ended(run=saved.run, outcome=outcome, error=text)
    reporter.emit(saved)
    return None


class _Logged:
    """What the code gives to `critlab.log`. It never replaces a metric of the trainer's."""

    def __init__(self, points_file: Path, reporter: Reporter) -> None:
        self.latest: Progress | None = None  # once the trainer has started
        self._file, self._reporter = PointsFile(points_file), reporter
        self._trainers = {RETURN, TRAIN_RETURN}
        self._own: set[str] = set()

    def note(self, progress: Progress) -> None:
        self.latest = progress
        self._trainers.update(name for name, *_ in progress.points)

    def report(self) -> None:
        while self.latest and (entries := self._file.read()):
            points = []
            for entry in entries:
                if "notice" in entry:
                    self._reporter.notify(str(entry["notice"])[:500])
                for name, step, value in entry.get("points", ()):
                    if stored := self._stored_name(name):
                        points.append((stored, step, value))
            if points:
                self._reporter.emit(self.latest.model_copy(update={"points": points}))

    def _stored_name(self, name: str) -> str | None:
        name = f"{name} (as logged)" if name in self._trainers else name
        most = limits.METRICS_PER_RUN - _TRAINERS_METRICS
        if name not in self._own and len(self._own) >= most:
            self._reporter.notify(f"Only the first {most} names given to critlab.log are kept.")
            return None
        self._own.add(name)
        return name


class _Staging:
    """The run's files pass through a local folder, and stay there no longer than they must."""

    def __init__(self, store: Artifacts, assignment: Assignment, folder: Path) -> None:
        self._store, self._run, self._folder = store, assignment.run, folder
        self._stored: dict[str, File] = files_of(assignment.checkpoints, {})
        self._unsent: set[str] = set()
        folder.mkdir(parents=True)
        for path, file in self._stored.items():
            try:
                with (folder / path).open("wb") as target:
                    store.download(self._run, file, target)
            except DamagedFile:
                continue  # the trainer finds the same, and falls back

    def release_downloads(self) -> None:
        for path in self._stored:
            (self._folder / path).unlink(missing_ok=True)

    def publish(self, saved: Saved) -> None:
        files = files_of(saved.checkpoints, saved.policies)
        for path in self._unsent - files.keys():
            (self._folder / path).unlink()
        self._unsent = {path for path, file in files.items() if self._stored.get(path) != file}
        if self._stored:
            self._store.require(self._run)
        for path in sorted(self._unsent):
            with (self._folder / path).open("rb") as source:
                self._stored[path] = self._store.upload(self._run, path, source)
            (self._folder / path).unlink()
            self._unsent.remove(path)
