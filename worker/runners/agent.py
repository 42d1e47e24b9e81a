"""Trains a user's `agent`, in a trainer that has a local folder for its artifact store."""

import os
import signal
import sys
from pathlib import Path

from critlab.artifacts import Artifacts, DamagedFile, File, StoreAway
from critlab.errors import Unavailable
from critlab.records import Assignment, Emit, Ended, Job, Notice, Outcome, Saved, Started, files_of
from critlab.worker.process import TRAINER, JobProcess, abrupt_end
from critlab.worker.runners.environment import joined_path, without_secrets

TICK_SECONDS = 0.1


def run_agent(job: Job, emit: Emit, stop: set[str], folder: Path, staging: Path) -> None:
    (assignment,) = job.runs
    run = assignment.run
    files = _Staging(job.store(), assignment, staging / run)
    environment = without_secrets(os.environ)
    if job.env_modules:  # which the worker may have found in its own folder
        environment["PYTHONPATH"] = joined_path(os.environ.get("PYTHONPATH"), os.getcwd())
    local_job = job.model_copy(update={"artifacts": str(staging), "artifacts_marked": False})
    trainer = JobProcess(TRAINER, local_job, environment, folder)
    signal.signal(signal.SIGUSR1, lambda *_: trainer.ask_for_stack())
    end = failure = None
    while end is None:
        trainer.run_ended.wait(TICK_SECONDS)
        if run in stop:
            stop.clear()
            trainer.send_line(run)
        status = trainer.exit_status()
        sys.stdout.write(trainer.output.take())
        while trainer.records:
            match record := trainer.records.popleft():
                case Ended():
                    end = record
                case Started():
                    files.release_downloads()
                    emit(record)
                case Saved():
                    try:
                        files.publish(record)
                    except Unavailable as error:
                        text = f"No checkpoint could be saved. {error}"
                        outcome: Outcome = "waiting" if isinstance(error, StoreAway) else "lost"
                        failure = Ended(run=run, outcome=outcome, error=text)
                        emit(Notice(run=run, text=text))
                    else:
                        failure = None
                        emit(record)
                case _:
                    emit(record)
        if end is None and status is not None:
            end = abrupt_end(run, status)
    trainer.kill()
    sys.stdout.write(trainer.output.take())
    emit(failure if failure and end.outcome == "succeeded" else end)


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
