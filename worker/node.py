"""One worker process: its slots, its heartbeat, and what it does when woken."""

import contextlib
import functools
import logging
import os
import platform
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from critlab import migrations
from critlab.artifacts import Artifacts
from critlab.code import storage
from critlab.dispatch import CPU_QUEUE, GPU_QUEUE, Broker
from critlab.errors import Unavailable
from critlab.records import RUN_FORMAT, Assignment, Ended, Job
from critlab.settings import VERSION, Settings
from critlab.store import attempts, files, queue, runs, workers
from critlab.store.database import WORKER_CONNECTIONS, Database, reason_for
from critlab.studies import reconciler
from critlab.worker import recording
from critlab.worker.packages import reported_versions
from critlab.worker.packs import PackSizes
from critlab.worker.resources import Resources
from critlab.worker.slots import Slot, SlotPool, slot_pools
from critlab.worker.supervisor import Supervisor

log = logging.getLogger(__name__)

PRUNE_SECONDS = 600
IDLE_GPU_SECONDS = 0.5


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
        self._versions = reported_versions(settings.run_code, self._python)
        self._artifacts = Artifacts(settings.artifact_root)
        self.database = Database(settings, WORKER_CONNECTIONS)
        migrations.upgrade(self.database, only_if_empty=True)
        # Wake-ups on the shared queues may reach a worker that lacks the task. So each worker
        # also has a queue of its own, on which it wakes itself for the runs that it can serve.
        self.own_queue = f"worker.{self.name}"
        self.queues = [self.own_queue, CPU_QUEUE, *([GPU_QUEUE] if resources.gpus else [])]
        self.stopping = threading.Event()
        self._stopped = threading.Event()
        self._pools = slot_pools(resources, slots, settings)
        self.threads = sum(len(pool.slots) for pool in self._pools)
        self._pack_sizes = PackSizes(settings.pack_size)
        self._can_be_woken = True
        self._announcing, self._announced_idle_gpus = threading.Lock(), 0
        self._version_problem: str | None = None
        self._store_problem: str | None = None
        self._reconciler = reconciler.Reconciler(self.database, settings)
        self._check_version()
        if resources.gpu_problem:
            instead = "" if resources.gpus else "This worker trains on the CPU. "
            log.warning("%s%s", instead, resources.gpu_problem)

    def start(self) -> None:
        beat = min(self.settings.lease_seconds / 4, 5)
        reconciler.repeat(self._announce, beat, self._stopped)
        reconciler.repeat(self._reconcile, reconciler.TICK_SECONDS, self.stopping)
        reconciler.repeat(self._wake_if_needed, 1, self.stopping)
        reconciler.repeat(self._announce_idle_gpus, IDLE_GPU_SECONDS, self._stopped)
        reconciler.repeat(self._record_video, 1, self.stopping)
        reconciler.repeat(self.broker.prune, PRUNE_SECONDS, self.stopping)

    def stop(self) -> None:
        self.stopping.set()
        self._stopped.set()
        try:
            self._announce()
        except SQLAlchemyError:
            log.warning("The database did not hear that this worker has stopped.")

    def train_next(self) -> None:
        """The Celery task: claim a job, if there is one, and see it through."""
        try:
            for pool in self._pools:
                with pool.take() as slot:
                    if slot and (job := self._claim(pool, slot)):
                        return self._train(job, slot)
        except SQLAlchemyError as error:
            log.warning("The database does not answer: %s", reason_for(error))

    def _train(self, job: Job, slot: Slot) -> None:
        ids, began = ", ".join(each.run for each in job.runs), time.monotonic()
        log.info("Training %s on %s.", ids, job.device)
        with _with_workspace(job) as job:
            supervisor = Supervisor(
                job, slot.gpu, self.database, self.settings, self.stopping, self._pack_sizes
            )
            problem = self.resources.gpu_problem
            if problem and not slot.gpu and job.runs[0].spec["device"] == "auto":
                supervisor.notify(f"Training on the CPU. {problem}")
            supervisor.run()
        log.info("Done with %s after %.0f s.", ids, time.monotonic() - began)

    def _claim(self, pool: SlotPool, slot: Slot) -> Job | None:
        settings = self.settings
        pack_size = functools.partial(self._pack_sizes.largest, slot)
        claimed: list[Assignment] = []
        while not claimed:
            if self.stopping.is_set() or self._check_version() or self._check_store():
                return None
            with self.database.write() as connection:
                which = pool.servable(connection)
                found = queue.claim(connection, self.name, which, settings.lease_seconds, pack_size)
            if not found:
                return None
            claimed = [each for each in found if not self._must_wait(each)]
        return Job(
            runs=claimed,
            device="cuda" if slot.gpu else "cpu",
            threads=slot.threads,
            artifacts=settings.artifact_root,
            artifacts_marked=True,
            environments=settings.environments_dir,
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
        if problem and problem != self._version_problem:
            log.error("This worker (critlab %s) takes no run. %s", VERSION, problem)
        self._version_problem = problem
        return problem

    def _check_store(self) -> str | None:
        problem = None
        try:
            if not self._artifacts.require_root(lambda: files.known_folders(self.database)):
                self._artifacts.mark()
        except Unavailable as error:
            problem = str(error)
        if problem != self._store_problem:
            text = f"takes no run. {problem}" if problem else "has its artifact store again."
            log.warning("This worker %s", text)
            self._store_problem = problem
            self._announce()
        return problem

    @property
    def _problem(self) -> str | None:
        return self._version_problem or self._store_problem

    def _announce(self) -> None:
        self._check_version()
        with self._announcing:  # or an earlier description might be stored last
            description = self._description()
            alive = 0 if self._stopped.is_set() else max(self.settings.lease_seconds, 2)
            with self.database.write() as connection:
                workers.announce(connection, description, alive)
            self._announced_idle_gpus = description["idle_gpus"]

    def _announce_idle_gpus(self) -> None:
        """Sooner than the heartbeat, since workers with no GPU hold back while there are any."""
        if self._idle_gpus() != self._announced_idle_gpus:
            self._announce()

    def _idle_gpus(self) -> int:
        takes_runs = self._can_be_woken and not (self._problem or self.stopping.is_set())
        return self._pools[0].free if self.resources.gpus and takes_runs else 0

    def _reconcile(self) -> None:
        if not self._version_problem:
            self._reconciler.tick()

    def _wake_if_needed(self) -> None:
        if self._store_problem:
            self._check_store()
        pools = [pool for pool in self._pools if pool.free]
        if self._problem or not pools:
            return
        with self.database.read() as connection:
            waiting = sum(runs.count(connection, p.servable(connection), p.free) for p in pools)
        if waiting:
            try:
                self.broker.wake(self.own_queue, waiting)
            except Exception:
                self._can_be_woken = False
                raise
        self._can_be_woken = True

    def _record_video(self) -> None:
        if not self._problem:
            recording.serve_request(self.database, self.settings, self.resources.envs)

    def _description(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "host": platform.node(),
            "version": VERSION,
            "versions": self._versions,
            "format": RUN_FORMAT,
            "slots": self.slots,
            "envs": self.resources.envs,
            "missing": self.resources.missing,
            "gpus": [gpu.name for gpu in self.resources.gpus],
            "idle_gpus": self._idle_gpus(),
            "gpu_problem": self.resources.gpu_problem,
            "runs_code": self.settings.run_code,
            "problem": self._problem,
        }
