"""Sees one job through: stores its records, renews its leases, and passes on cancels."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy.exc import SQLAlchemyError

from critlab.artifacts import Artifacts
from critlab.records import Assignment, Ended, Job, Notice, Record
from critlab.settings import Settings
from critlab.store import attempts
from critlab.store.database import Database, reason_for
from critlab.worker.packs import PackSizes
from critlab.worker.process import HOST, TRAINER, JobProcess, abrupt_end, thread_environment
from critlab.worker.runners.environment import WORKSPACE

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
STACK_SECONDS = 0.5  # for a hung trainer to print where it stands
SHUTDOWN_SECONDS = 60  # for a checkpoint, and for a database that is away


@contextlib.contextmanager
def _logging_cleanup_errors(run: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each store has errors of its own, and none is worth a run
        log.warning("Old files of run %s stay for now: %s", run, error)


@dataclass
class _LeasedRun:
    """A run that is still ours, with what the database has not taken yet."""

    assignment: Assignment
    records: list[Record] = field(default_factory=list)
    output: str = ""
    ended: bool = False
    told_to_stop: bool = False


class Supervisor:
    def __init__(
        self,
        job: Job,
        gpu: str | None,
        database: Database,
        settings: Settings,
        stopping: threading.Event,
        pack_sizes: PackSizes,
    ) -> None:
        self._job, self._database, self._settings = job, database, settings
        self._stopping, self._pack_sizes = stopping, pack_sizes
        self._artifacts = Artifacts(settings.artifact_root)
        self._leased = {each.run: _LeasedRun(each) for each in job.runs}
        environment = os.environ | thread_environment(job.threads)
        environment["CUDA_VISIBLE_DEVICES"] = gpu or ""
        if job.workspace:
            environment[WORKSPACE] = job.workspace
        self._trainer = JobProcess(HOST if job.workspace else TRAINER, job, environment)
        self._last_error: str | None = None

    def notify(self, text: str) -> None:
        for run, leased in self._leased.items():
            leased.records.append(Notice(run=run, text=text))

    def run(self) -> None:
        deadline = None
        try:
            while self._leased:
                self._trainer.run_ended.wait(min(TICK_SECONDS, self._settings.lease_seconds / 4))
                self._trainer.run_ended.clear()
                if self._stopping.is_set():
                    deadline = deadline or time.monotonic() + SHUTDOWN_SECONDS
                overdue = deadline is not None and time.monotonic() > deadline
                self._collect(overdue)
                for leased in list(self._leased.values()):
                    self._store(leased)
                if overdue:
                    break
        finally:
            self._trainer.kill()
        for assignment in self._job.runs:
            with _logging_cleanup_errors(assignment.run):
                self._sweep(assignment)

    def _collect(self, overdue: bool) -> None:
        trainer = self._trainer
        status = trainer.exit_status()
        hung = (
            status is None
            and time.monotonic() - trainer.last_record_at > self._settings.stall_seconds
        )
        if hung:
            trainer.ask_for_stack()
            time.sleep(STACK_SECONDS)
        if hung or overdue:
            trainer.kill()
        while trainer.records:
            record = trainer.records.popleft()
            if leased := self._leased.get(record.run):
                leased.records += self._split_if_too_large(record)
                leased.ended |= isinstance(record, Ended)
        if all(leased.ended for leased in self._leased.values()):
            trainer.kill()  # which also brings in the last of its output
        output = trainer.output.take()
        for run, leased in self._leased.items():
            leased.output = (leased.output + output)[-attempts.LOG_CHARACTERS :]
            if not leased.ended and (hung or overdue or status is not None):
                leased.records.append(self._hung(run) if hung else abrupt_end(run, status))
                leased.ended = True

    def _split_if_too_large(self, record: Record) -> list[Record]:
        """Only a run that trains alone fails for want of memory."""
        size = len(self._job.runs)
        if not (isinstance(record, Ended) and record.out_of_memory and size > 1):
            return [record]
        self._pack_sizes.halve(self._job)
        text = f"A pack of {size} ran out of memory, so the run goes on in a smaller one."
        return [Notice(run=record.run, text=text), Ended(run=record.run, outcome="stopped")]

    def _hung(self, run: str) -> Ended:
        error = (
            f"The trainer hung: no progress for {self._settings.stall_seconds:g} s "
            "(CRITLAB_STALL_SECONDS). The log shows where it stood."
        )
        return Ended(run=run, outcome="failed", error=error)

    def _store(self, leased: _LeasedRun) -> None:
        run = leased.assignment.run
        if self._stopping.is_set():
            self._tell_to_stop(leased)
        try:
            with self._database.write() as connection:
                receipt = attempts.report(
                    connection, leased.assignment, leased.records, leased.output, self._settings
                )
        except SQLAlchemyError as error:
            last_error = reason_for(error)
            if last_error != self._last_error:
                log.warning(
                    "Holding the records of %s until the database takes them: %s", run, last_error
                )
            self._last_error = last_error
            return
        leased.records, leased.output, self._last_error = [], "", None
        if receipt is None:
            log.info("Run %s is no longer this attempt's; stopping it.", run)
        else:
            with _logging_cleanup_errors(run):
                self._artifacts.remove(run, receipt.dropped_paths)
        if receipt is None or receipt.cancel_requested or receipt.ended:
            self._tell_to_stop(leased)
        if receipt is None or receipt.ended:
            del self._leased[run]

    def _tell_to_stop(self, leased: _LeasedRun) -> None:
        if not leased.told_to_stop:
            leased.told_to_stop = True
            self._trainer.send_line(leased.assignment.run)

    def _sweep(self, assignment: Assignment) -> None:
        """Delete what this attempt and earlier ones wrote, but never got to publish."""
        run = assignment.run
        with self._database.write() as connection:
            kept = attempts.published_paths(connection, run)
        if kept is None:
            self._artifacts.remove_run(run)
            return
        earlier = tuple(f"{attempt}-" for attempt in range(1, assignment.attempt + 1))
        self._artifacts.remove(
            run, {path for path in self._artifacts.paths(run) if path.startswith(earlier)} - kept
        )
