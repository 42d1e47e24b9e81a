"""One worker process: it announces itself, and fills its free slots with runs until it stops.

It looks for work by itself. A wake-up from the broker only makes it look sooner.
"""

import logging
import math
import os
import platform
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from critlab.agents import gpus
from critlab.errors import CritlabError, Unavailable
from critlab.protocol import Capacity, Coordinator, Description, Offer, Welcome
from critlab.records import RUN_FORMAT, Assignment, Job
from critlab.settings import VERSION, Settings
from critlab.spec.resources import Needs
from critlab.worker import recording
from critlab.worker.forks import Forks
from critlab.worker.packages import reported_versions
from critlab.worker.packs import PackSizes
from critlab.worker.resources import Resources
from critlab.worker.shutdown import Shutdown
from critlab.worker.slots import Booking, Slots, Vacancy
from critlab.worker.slurm.allocation import Allocation
from critlab.worker.supervisor import Supervisor, Surroundings

log = logging.getLogger(__name__)

LOOK_SECONDS = 1
REPORT_SECONDS = 1
BEAT_SECONDS = 5
RETIRED_SECONDS = 600  # after which a card that failed is tried again
PATIENCE_SECONDS = 120  # of a worker that exits when idle, with a service that is away
FAREWELL_SECONDS = 2


@dataclass(frozen=True)
class Limits:
    max_runs: int | None = None  # a pack counts as one
    idle_seconds: float | None = None
    only: Needs | None = None  # what its Slurm job was asked for


class Node:
    def __init__(
        self,
        settings: Settings,
        coordinator: Coordinator,
        resources: Resources,
        slots: int | None,
        limits: Limits,
    ) -> None:
        self._settings, self._coordinator = settings, coordinator
        self._resources, self._limits = resources, limits
        self._slot_count = slots or resources.slots_for(limits.max_runs)
        self._slots = Slots(resources.gpus, self._slot_count, settings)
        self._python = settings.find_python() if settings.run_code else None
        self._versions = reported_versions(settings.run_code, self._python)
        self._allocation = Allocation.of_this_process()
        in_job = f"-job{self._allocation.job}" if self._allocation else ""
        self.name = f"{platform.node()}{in_job}-{os.getpid()}"
        self.shutdown, self.finished = Shutdown(), threading.Event()
        self.error: CritlabError | None = None  # that made it stop
        self._pack_sizes = PackSizes(settings.pack_size)
        self._forks = Forks()
        self._welcome: Welcome | None = None
        self._claim_keys: dict[bool, str] = {}
        self._jobs: list[threading.Thread] = []
        self._taken = 0
        self._busy_at = time.monotonic()
        self._look, self._beat = threading.Event(), threading.Event()
        self._announcing = threading.Lock()
        if resources.gpu_problem:
            instead = "" if resources.gpus else "This worker trains on the CPU. "
            log.warning("%s%s", instead, resources.gpu_problem)

    def start(self) -> None:
        self._busy_at = time.monotonic()
        self._repeat(self._announce, self._beat_seconds, self._beat)
        self._repeat(self._record_video, lambda: LOOK_SECONDS)
        self._repeat(self._try_retired_gpus, lambda: RETIRED_SECONDS)
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def is_welcome(self) -> bool:
        """Whether the service would give it runs, when it last answered."""
        return self._welcome is not None and not self._welcome.problem

    def wake(self) -> None:
        self._look.set()

    def stop(self, error: CritlabError | None = None) -> None:
        """Have the runs checkpointed and handed back. `finished` tells when they are."""
        self.error = self.error or error
        self.shutdown.request(self._settings.stop_seconds)
        self.wake()

    def _repeat(
        self,
        work: Callable[[], None],
        seconds: Callable[[], float],
        sooner: threading.Event | None = None,
    ) -> None:
        def loop() -> None:
            last_error = None
            while not self.finished.is_set():
                last_error = self._try(work, last_error)
                pause.wait(seconds())
                pause.clear()

        pause = sooner or threading.Event()
        threading.Thread(target=loop, daemon=True).start()

    def _try(self, work: Callable[[], None], last_error: str | None) -> str | None:
        """An outage is logged once, and waited out. A refusal stops the worker."""
        try:
            work()
        except CritlabError as error:
            if not isinstance(error, Unavailable):
                self.stop(error)
            elif str(error) != last_error:
                log.warning("Will try again. %s", error)
            return str(error)
        except Exception as error:
            if str(error) != last_error:
                log.exception("Will try again.")
            return str(error)
        return None

    def _work(self) -> None:
        last_error = None
        while not self.shutdown.requested.is_set():
            self._look.clear()
            was_idle = self._slots.is_idle
            last_error = self._try(self._fill_slots, last_error)
            self._forks.close_idle()
            if self._allocation and (seconds := self._allocation.seconds_to_hand_back()):
                log.info("The job's time is nearly up, so its runs go back to the queue.")
                self.shutdown.request(max(seconds, self._settings.stop_seconds), at_time_limit=True)
            elif was_idle and self._slots.is_idle and self._is_done(last_error):
                break
            else:
                self._look.wait(LOOK_SECONDS)
        self.stop()
        self._beat.set()
        while any(job.is_alive() for job in self._jobs) and self.shutdown.seconds_left > 0:
            time.sleep(0.05)
        self._forks.close_idle(0)
        farewell = threading.Thread(target=self._say_farewell, daemon=True)
        farewell.start()
        farewell.join(FAREWELL_SECONDS)
        self.finished.set()

    def _is_done(self, last_error: str | None) -> bool:
        """Of a worker that trains nothing."""
        if not self._may_take_more:
            return True
        idle, allowed = time.monotonic() - self._busy_at, self._limits.idle_seconds
        if allowed is None or idle < allowed:
            return False
        if self._welcome is None or last_error:
            if idle < PATIENCE_SECONDS:
                return False
            self.error = Unavailable(f"The service was away for {idle:.0f} s.")
        elif self._welcome.problem:
            self.error = Unavailable(f"This worker takes no run. {self._welcome.problem}")
        log.info("No run waits for this worker, so it ends.")
        return True

    @property
    def _may_take_more(self) -> bool:
        is_stopping = self.shutdown.requested.is_set()
        return self._taken < (self._limits.max_runs or math.inf) and not is_stopping

    def _fill_slots(self) -> None:
        if self._welcome is None:
            self._announce()
        while self._may_take_more and self.is_welcome:
            if not any(map(self._fill, self._slots.vacancies())):
                return

    def _fill(self, vacancy: Vacancy) -> bool:
        key = self._claim_keys.setdefault(vacancy.on_gpu, secrets.token_hex(8))
        runs = self._coordinator.claim(self._offer(vacancy, key))
        del self._claim_keys[vacancy.on_gpu]
        if runs and (booking := self._slots.book(vacancy.on_gpu, Needs.of(runs[0].spec))):
            self._taken += 1
            job = threading.Thread(target=self._train, args=[runs, booking], daemon=True)
            self._jobs = [*filter(threading.Thread.is_alive, self._jobs), job]
            job.start()
            self._announce_change(booking)
        return bool(runs)

    def _offer(self, vacancy: Vacancy, key: str) -> Offer:
        only, time_left = self._limits.only, {"seconds": self._seconds_left()}
        # Slurm has given such a job what the run asks for, however this machine counts it.
        total, free = (Capacity(), Capacity()) if only else (vacancy.total, vacancy.free)
        return Offer(
            worker=self.name,
            key=key,
            devices=vacancy.devices,
            yields_to_gpus=not (vacancy.on_gpu or only) and "auto" in vacancy.devices,
            total=total if only else total.model_copy(update=time_left),
            free=free if only else free.model_copy(update=time_left),
            only=only,
            packs=self._pack_sizes.limits(vacancy.on_gpu, vacancy.memory_bytes),
        )

    def _seconds_left(self) -> int | None:
        left = self._allocation.seconds_left() if self._allocation else math.inf
        return None if left == math.inf else max(0, int(left // 60 * 60))

    def _train(self, runs: list[Assignment], booking: Booking) -> None:
        settings, ids, began = self._settings, ", ".join(x.run for x in runs), time.monotonic()
        job = Job(
            runs=runs,
            device="cuda" if booking.gpus else "cpu",
            threads=booking.threads,
            checkpoint_seconds=settings.checkpoint_seconds,
            env_modules=settings.modules,
            python=self._python,
            environments=settings.environments_dir,
            stall_seconds=settings.stall_seconds,
        )
        log.info("Training %s on %s.", ids, job.device)
        try:
            supervisor = Supervisor(job, booking.gpus, self._surroundings())
            problem = self._gpu_problem
            if problem and not booking.gpus and booking.needs.device == "auto":
                supervisor.notify(f"Training on the CPU. {problem}")
            supervisor.run()
            log.info("Done with %s after %.0f s.", ids, time.monotonic() - began)
        except Exception:
            log.exception("The worker has dropped %s.", ids)
        finally:
            self._busy_at = time.monotonic()
            self._slots.release(booking)
            self._announce_change(booking)
            self.wake()

    def _surroundings(self) -> Surroundings:
        assert self._welcome
        return Surroundings(
            self._coordinator,
            self._settings,
            self.shutdown,
            self._forks,
            min(REPORT_SECONDS, self._welcome.lease_seconds / 4),
            {gpu.id: gpu.uuid for gpu in self._resources.gpus},
            {"slurm_job": self._allocation.job} if self._allocation else {},
            self._pack_sizes.halve,
            self._check_gpus,
        )

    def _check_gpus(self, ids: str) -> str | None:
        dead = {each: problem for each in ids.split(",") if (problem := gpus.gpu_problem(each))}
        for each, problem in dead.items():
            log.error("GPU %s is retired: %s", each, problem)
        self._slots.retired = self._slots.retired | dead
        return next(iter(dead.values()), None)

    def _try_retired_gpus(self) -> None:
        for each in self._slots.retired:
            if not gpus.gpu_problem(each):
                log.info("GPU %s works again.", each)
                self._slots.retired = {k: v for k, v in self._slots.retired.items() if k != each}

    @property
    def _gpu_problem(self) -> str | None:
        retired = [f"GPU {each} is retired: {why}" for each, why in self._slots.retired.items()]
        return " ".join(filter(None, [self._resources.gpu_problem, *retired])) or None

    def _record_video(self) -> None:
        if not (self._welcome and self.is_welcome) or self.shutdown.requested.is_set():
            return
        if self._welcome.videos_wait or self._coordinator.shared_store:  # where asking is cheap
            recording.serve_request(self._coordinator, self.name, self._settings)

    def _beat_seconds(self) -> float:
        if self._welcome is None or self._welcome.problem:
            return LOOK_SECONDS
        return min(self._welcome.lease_seconds / 4, BEAT_SECONDS)

    def _announce_change(self, booking: Booking) -> None:
        """Sooner than the heartbeat, since others hold back while this worker has an idle GPU."""
        if booking.gpus or not self._may_take_more:
            self._beat.set()

    def _announce(self, stopped: bool = False) -> None:
        with self._announcing:  # or an earlier description might be stored last
            before = self._welcome and self._welcome.problem
            self._welcome = self._coordinator.announce(self._description(stopped))
            if stopped:
                self.finished.set()
        if (problem := self._welcome.problem) != before:
            log.warning("This worker %s", f"takes no run. {problem}" if problem else "takes runs.")
            self.wake()

    def _say_farewell(self) -> None:
        try:
            self._announce(stopped=True)
        except CritlabError:
            log.warning("The service did not hear that this worker has stopped.")

    def _description(self, stopped: bool) -> Description:
        takes_runs = self._may_take_more
        more = {"seconds": self._seconds_left(), "takes_runs": takes_runs}
        return Description(
            name=self.name,
            host=platform.node(),
            version=VERSION,
            versions=self._versions,
            format=RUN_FORMAT,
            slots=self._slot_count,
            envs=self._resources.envs,
            missing=self._resources.missing,
            gpus=[gpu.name for gpu in self._resources.gpus if gpu.id not in self._slots.retired],
            idle_gpus=self._slots.idle_gpu_slots if takes_runs and not self._limits.only else 0,
            gpu_problem=self._gpu_problem,
            runs_code=self._settings.run_code,
            capacity=self._slots.capacity().model_copy(update=more),
            job=self._allocation.job if self._allocation else None,
            stopped=stopped or self.finished.is_set(),
        )
