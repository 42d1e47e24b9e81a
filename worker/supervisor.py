"""Sees one job through: starts its runner, passes on records and cancels, and judges its end."""

import contextlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from critlab.errors import Conflict, CritlabError, NotFound
from critlab.protocol import Coordinator, Lease
from critlab.records import Ended, Job, Notice, Progress, Record, Saved, Started
from critlab.settings import Settings
from critlab.worker.channel import STAGE
from critlab.worker.forks import Forks
from critlab.worker.gauges import Gauges
from critlab.worker.process import (
    HOST,
    TRAINER,
    JobProcess,
    Starter,
    abrupt_end,
    afresh,
    thread_environment,
)
from critlab.worker.reporter import Reporter
from critlab.worker.runners.environment import WORKSPACE
from critlab.worker.shutdown import Shutdown
from critlab.worker.stage import Stage

TICK_SECONDS = 0.25
STACK_SECONDS = 0.5  # for a hung trainer to print where it stands
LAST_REPORT_SECONDS = 3  # of a shutdown, which are kept for handing the runs back
SUSPICION_SECONDS = 5  # a trainer that goes on for so long after an error has a working card


@dataclass(frozen=True)
class Surroundings:
    """What every job of a worker shares."""

    coordinator: Coordinator
    settings: Settings
    shutdown: Shutdown
    forks: Forks
    report_seconds: float
    gpu_uuids: dict[str, str]
    provenance: dict[str, str]  # to add to each run's own
    halve_packs: Callable[[Job], None]
    check_gpus: Callable[[str], str | None]  # it retires those that have died, and says why


class Supervisor:
    def __init__(self, job: Job, gpus: str | None, around: Surroundings) -> None:
        self._job, self._gpus, self._around, self._shutdown = job, gpus, around, around.shutdown
        self._reporter = Reporter(around.coordinator, job.runs, around.report_seconds)
        self._put: Callable[[Record], None] = self._reporter.put
        self._training = {each.run for each in job.runs}
        self._told_to_stop: set[str] = set()
        self._first_checkpoints = {
            each.run: each.checkpoints[-1].step if each.checkpoints else 0 for each in job.runs
        }
        self._advanced: set[str] = set()  # the runs that have a new checkpoint
        self._suspect_ends: list[Ended] = []  # that the GPU may be to blame for
        self._suspected_at = 0.0

    def notify(self, text: str) -> None:
        for run in self._training:
            self._put(Notice(run=run, text=text))

    def run(self) -> None:
        with contextlib.ExitStack() as folders:
            folders.callback(self._reporter.abandon)
            stage = None
            try:
                job, stage = self._prepare(folders)
                if stage:
                    stage.fetch(self._is_wanted)
                if self._is_wanted():
                    self._follow(job)
                self._end_all(Ended(run="", outcome="stopped"))
            except (CritlabError, OSError) as error:
                self._end_all(_setback(error))
            self._await_reports(until=LAST_REPORT_SECONDS)
            for run in stage.close() if stage else ():
                self._reporter.put(Ended(run=run, outcome="stopped"))
            self._await_reports(until=0)
        for each in self._job.runs if self._shutdown.seconds_left > 0 else ():
            self._around.coordinator.sweep(Lease(run=each.run, attempt=each.attempt))

    def _prepare(self, folders: contextlib.ExitStack) -> tuple[Job, Stage | None]:
        def folder(prefix: str) -> str:
            made = tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True)
            return folders.enter_context(made)

        job, stage, coordinator = self._job, None, self._around.coordinator
        if job.runs[0].has_code:
            job = job.model_copy(update={"workspace": folder("critlab-run-")})
        if not (store := coordinator.shared_store):
            store = folder("critlab-stage-")
            stage = Stage(Path(store), job.runs, coordinator, self._reporter)
            self._put = stage.put
        return job.model_copy(update={"artifacts": store, "artifacts_marked": not stage}), stage

    def _is_wanted(self) -> bool:
        return not (self._shutdown.requested.is_set() or self._training <= self._reporter.to_stop)

    def _await_reports(self, until: float) -> None:
        """Or until a shutdown has only so many seconds left."""
        while self._shutdown.seconds_left > until and not self._reporter.done.wait(TICK_SECONDS):
            pass

    def _follow(self, job: Job) -> None:
        environment = os.environ | thread_environment(job.threads)
        environment["CUDA_VISIBLE_DEVICES"] = self._gpus or ""
        if job.workspace:
            environment[WORKSPACE] = job.workspace
        if job.artifacts and not job.artifacts_marked:
            environment[STAGE] = job.artifacts
        trainer = JobProcess(self._starter(job), job, environment)
        cards = [self._around.gpu_uuids.get(each) for each in (self._gpus or "").split(",")]
        try:
            with Gauges(trainer.tree(), list(filter(None, cards))) as self._gauges:
                while self._training:
                    trainer.run_ended.wait(TICK_SECONDS)
                    trainer.run_ended.clear()
                    self._pass_on_stops(trainer)
                    self._collect(trainer)
        finally:
            trainer.kill()
        self._settle_suspicion(self._gpus and self._suspect_ends and self._gpu_problem())

    def _starter(self, job: Job) -> Starter:
        """macOS's system libraries, and a GPU's driver, are not safe to use after a fork."""
        if job.workspace:
            return afresh(HOST)
        may_fork = sys.platform == "linux" and not self._gpus
        return self._around.forks.start if may_fork else afresh(TRAINER)

    def _pass_on_stops(self, trainer: JobProcess) -> None:
        stopping = self._shutdown.requested.is_set()
        unwanted = {run for run in self._training if stopping or run in self._reporter.to_stop}
        if news := unwanted - self._told_to_stop:
            trainer.send_line(" ".join(news))  # at once, so that a pack stops at one step
        self._told_to_stop |= unwanted
        self._training = set(filter(self._reporter.holds, self._training))

    def _collect(self, trainer: JobProcess) -> None:
        status, stall = trainer.exit_status(), self._around.settings.stall_seconds
        hung = status is None and time.monotonic() - trainer.last_record_at > stall
        if hung:
            trainer.ask_for_stack()
            time.sleep(STACK_SECONDS)
        if is_cut := hung or self._shutdown.seconds_left < LAST_REPORT_SECONDS:
            trainer.kill()
        records = [trainer.records.popleft() for _ in range(len(trainer.records))]
        if self._training <= {each.run for each in records if isinstance(each, Ended)}:
            trainer.kill()  # which also brings in the last of its output
        self._reporter.add_output(trainer.output.take())
        for record in records:
            self._take(record)
        if hung:
            error = (
                f"The trainer hung: no progress for {stall:g} s (CRITLAB_STALL_SECONDS). "
                "The log shows where it stood."
            )
            self._end_all(Ended(run="", outcome="failed", error=error), suspect=True)
        elif is_cut or status is not None:
            self._end_all(abrupt_end("", status))
        if self._training and time.monotonic() - self._suspected_at > SUSPICION_SECONDS:
            self._settle_suspicion(None)

    def _take(self, record: Record) -> None:
        if record.run not in self._training:
            return None
        match record:
            case Ended():
                return self._end(record)
            case Progress():
                record = self._gauges.added_to(record)
            case Started() if self._around.provenance:
                provenance = record.provenance | self._around.provenance
                record = record.model_copy(update={"provenance": provenance})
            case Saved(checkpoints=[*_, last]) if last.step > self._first_checkpoints[record.run]:
                self._advanced.add(record.run)
        return self._put(record)

    def _end_all(self, end: Ended, suspect: bool = False) -> None:
        for run in sorted(self._training):
            self._end(end.model_copy(update={"run": run}), suspect)

    def _end(self, end: Ended, suspect: bool = False) -> None:
        self._training.remove(run := end.run)
        if self._shutdown.requested.is_set() and end.outcome in ("failed", "lost", "crashed"):
            # Slurm signals every process of a job, and a helper's death looks like the run's own
            # failure. One that is real comes again in the next attempt.
            end = Ended(run=run, outcome="stopped")
        if end.out_of_memory and (size := len(self._job.runs)) > 1:
            # Only a run that trains alone fails for want of memory.
            self._around.halve_packs(self._job)
            text = f"A pack of {size} ran out of memory, so the run goes on in a smaller one."
            self._hand_back(run, text)
        elif self._gpus and (suspect or _may_be_the_gpus_fault(end)):
            self._suspect_ends.append(end)
            self._suspected_at = time.monotonic()
        elif (
            end.outcome == "stopped" and self._shutdown.at_time_limit and run not in self._advanced
        ):
            # As a crash it is counted, so that a run which cannot resume does not go on for ever.
            error = "Its Slurm job met its time limit, with no new checkpoint. Ask for more `time`."
            self._put(Ended(run=run, outcome="crashed", error=error))
        else:
            self._put(end)

    def _gpu_problem(self) -> str | None:
        assert self._gpus
        return None if self._shutdown.requested.is_set() else self._around.check_gpus(self._gpus)

    def _settle_suspicion(self, gpu_problem: object) -> None:
        ends, self._suspect_ends = self._suspect_ends, []
        for end in ends:
            if gpu_problem:
                self._hand_back(
                    end.run, f"Its GPU died, so the run goes on elsewhere. {gpu_problem}"
                )
            else:
                self._put(end)

    def _hand_back(self, run: str, why: str) -> None:
        self._put(Notice(run=run, text=why))
        self._put(Ended(run=run, outcome="stopped"))


def _may_be_the_gpus_fault(end: Ended) -> bool:
    names_it = end.outcome == "failed" and re.search("CUDA|GPU|cuDNN|CUBLAS", end.error or "")
    return bool(names_it or end.outcome in ("lost", "crashed"))


def _setback(error: CritlabError | OSError) -> Ended:
    """How runs end that could not be started."""
    if isinstance(error, OSError):
        text = f"The worker could not start it: {error}. TMPDIR names the folder that it works in."
        return Ended(run="", outcome="crashed", error=text)
    if isinstance(error, Conflict):  # one of the pack is no longer ours
        return Ended(run="", outcome="stopped")
    outcome = "lost" if isinstance(error, NotFound) else "waiting"
    return Ended(run="", outcome=outcome, error=str(error))
