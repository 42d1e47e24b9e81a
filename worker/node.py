"""One worker process: its slots, its heartbeat, and what it does when woken."""

import contextlib
import logging
import os
import platform
import tempfile
import threading
import time
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from critlab import migrations
from critlab.artifacts import Artifacts
from critlab.code import storage
from critlab.dispatch import CPU_QUEUE, GPU_QUEUE, Broker
from critlab.errors import Unavailable
from critlab.records import RUN_FORMAT, Assignment, Ended, Job, package_versions
from critlab.settings import VERSION, Settings
from critlab.store import attempts, queue, runs, workers
from critlab.store.database import Database
from critlab.studies import reconciler
from critlab.worker import recording
from critlab.worker.resources import Resources, Slot
from critlab.worker.supervisor import Supervisor

log = logging.getLogger(__name__)

GPU_PACK_SIZE = 8
PRUNE_SECONDS = 600


@contextlib.contextmanager
def _with_workspace(job: Job) -> Iterator[Job]:
    if not job.runs[0].has_code:
        yield job
        return
    with tempfile.TemporaryDirectory(prefix="critlab-run-", ignore_cleanup_errors=True) as folder:
        yield job.model_copy(update={"workspace": folder})


class Node:
    def __init__(
        self, settings: Settings, broker: Broker, resources: Resources, slots: int
    ) -> None:
        self.name = f"{platform.node()}-{os.getpid()}"
        self.settings, self.broker, self.resources, self.slots = settings, broker, resources, slots
        self._python = settings.find_python() if settings.run_code else None
        self._artifacts = Artifacts(settings.artifact_root)
        self.database = Database(settings)
        migrations.upgrade(self.database, only_if_empty=True)
        # Wake-ups on the shared queues may reach a worker that lacks the task. So each worker
        # also has a queue of its own, on which it wakes itself for the runs that it can serve.
        self.own_queue = f"worker.{self.name}"
        self.queues = [self.own_queue, CPU_QUEUE, *([GPU_QUEUE] if resources.gpus else [])]
        self.stopping = threading.Event()
        self._stopped = threading.Event()
        self._servable = queue.servable(resources.envs, bool(resources.gpus), settings.run_code)
        self._free: SimpleQueue[Slot] = SimpleQueue()
        for slot in resources.slots(slots, settings.threads):
            self._free.put(slot)
        self._problem: str | None = None
        self._reconciler = reconciler.Reconciler(self.database, settings)
        self._check_version()

    def start(self) -> None:
        beat = min(self.settings.lease_seconds / 4, 5)
        self._heartbeat = reconciler.repeat(self._announce, beat, self._stopped)
        reconciler.repeat(self._reconcile, reconciler.TICK_SECONDS, self.stopping)
        reconciler.repeat(self._wake_if_needed, 1, self.stopping)
        reconciler.repeat(self._record_video, 1, self.stopping)
        reconciler.repeat(self.broker.prune, PRUNE_SECONDS, self.stopping)

    def stop(self) -> None:
        self.stopping.set()
        self._stopped.set()
        self._heartbeat.join(5)
        try:
            with self.database.write() as connection:
                workers.announce(connection, self._description(), alive_seconds=0)
        except SQLAlchemyError:
            log.warning("The database did not hear that this worker has stopped.")

    def train_next(self) -> None:
        """The Celery task: claim a job, if there is one, and see it through."""
        slot = self._free.get()
        try:
            if job := self._claim(slot):
                ids = ", ".join(each.run for each in job.runs)
                log.info("Training %s on %s.", ids, job.device)
                began = time.monotonic()
                gpu = slot.gpu if job.device == "cuda" else None
                with _with_workspace(job) as job:
                    Supervisor(job, gpu, self.database, self.settings, self.stopping).run()
                log.info("Done with %s after %.0f s.", ids, time.monotonic() - began)
        except SQLAlchemyError as error:
            log.warning("The database does not answer: %s", getattr(error, "orig", error))
        finally:
            self._free.put(slot)

    def _claim(self, slot: Slot) -> Job | None:
        settings = self.settings
        on_cpu, on_gpu = settings.pack_size or 1, settings.pack_size or GPU_PACK_SIZE
        sizes = {"cpu": on_cpu, "cuda": on_gpu, "auto": on_gpu if slot.gpu else on_cpu}
        claimed: list[Assignment] = []
        while not claimed:
            if self.stopping.is_set() or self._check_version():
                return None
            with self.database.write() as connection:
                found = queue.claim(
                    connection,
                    self.name,
                    self._servable,
                    settings.lease_seconds,
                    lambda spec: sizes[spec["device"]],
                )
            if not found:
                return None
            claimed = [each for each in found if not self._must_wait(each)]
        return Job(
            runs=claimed,
            device="cuda" if slot.gpu and claimed[0].spec["device"] != "cpu" else "cpu",
            threads=slot.threads,
            artifacts=settings.artifact_root,
            checkpoint_seconds=settings.checkpoint_seconds,
            env_modules=settings.modules,
            python=self._python,
            stall_seconds=settings.stall_seconds,
        )

    def _must_wait(self, assignment: Assignment) -> bool:
        """Hands back a run whose files are out of reach, before a process is started for it."""
        try:
            if assignment.checkpoints:
                self._artifacts.require(assignment.run)
            if code := assignment.spec.get("code"):
                self._artifacts.require(storage.folder_of(code))
        except Unavailable as error:
            end = Ended(run=assignment.run, outcome="waiting", error=str(error))
            with self.database.write() as connection:
                attempts.report(connection, assignment, [end], "", self.settings)
            return True
        return False

    def _check_version(self) -> str | None:
        with self.database.read() as connection:
            problem = migrations.mismatch(connection)
        if problem and problem != self._problem:
            log.error("This worker (critlab %s) takes no run. %s", VERSION, problem)
        self._problem = problem
        return problem

    def _announce(self) -> None:
        self._check_version()
        with self.database.write() as connection:
            workers.announce(connection, self._description(), max(self.settings.lease_seconds, 2))

    def _reconcile(self) -> None:
        if not self._problem:
            self._reconciler.tick()

    def _wake_if_needed(self) -> None:
        if not self._problem and (free := self._free.qsize()):
            with self.database.read() as connection:
                waiting = runs.count(connection, self._servable, at_most=free)
            if waiting:
                self.broker.wake(self.own_queue, waiting)

    def _record_video(self) -> None:
        if not self._problem:
            recording.serve_request(self.database, self.settings, self.resources.envs)

    def _description(self) -> dict[str, Any]:
        return vars(self.resources) | {
            "name": self.name,
            "host": platform.node(),
            "version": VERSION,
            "versions": package_versions(),
            "format": RUN_FORMAT,
            "slots": self.slots,
            "runs_code": self.settings.run_code,
            "problem": self._problem,
        }
