"""`critlab slurm`: it keeps one job in Slurm's queue for each pack of runs that waits."""

import json
import logging
import re
import shlex
import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from critlab.errors import Unavailable
from critlab.protocol import Coordinator, Demand, Description, Device, Inquiry, Launcher, Pack
from critlab.spec.resources import Needs
from critlab.wording import plural
from critlab.worker.packs import wanted_size
from critlab.worker.slurm.commands import ENDED, Slurm, SlurmError, SlurmJob
from critlab.worker.slurm.matching import Matching, job_name, match, name_prefix
from critlab.worker.slurm.options import Options
from critlab.worker.slurm.setbacks import Setbacks

log = logging.getLogger(__name__)

TICK_SECONDS = 2
QUIET_SECONDS = 30  # the longest between two looks at Slurm's queue, while nothing changes
SUBMITS_PER_TICK = 25
_LOG_TAIL_BYTES = 400
_NEVER_STARTS = re.compile(r"PartitionTimeLimit|.*PerJob(Limit)?")


class SlurmLauncher:
    def __init__(
        self,
        coordinator: Coordinator,
        slurm: Slurm,
        description: Description,
        options: Options,
        worker_command: Sequence[str],
        logs: Path,
        pack_size: int | None = None,
    ) -> None:
        self._coordinator, self._slurm, self._description = coordinator, slurm, description
        self._options, self._worker_command, self._logs = options, worker_command, logs
        self._max_jobs = description.slots
        sizes = {d: wanted_size(pack_size, options.has_gpu(Needs(d))) for d in get_args(Device)}
        name = description.name
        self._inquiry = Inquiry(worker=name, most_packs=self._max_jobs, pack_sizes=sizes)
        self._setbacks = Setbacks()
        self._notes = Launcher(otherwise="`critlab slurm` is about to ask for its job.")
        self._watched: dict[str, str] = {}  # the names of the jobs whose ends are still to be seen
        self._seen: tuple[Demand | None, list[SlurmJob]] = None, []
        self._pause, self._next_look = float(TICK_SECONDS), 0.0
        self._announcing = threading.Lock()

    def announce(self, stopped: bool = False) -> float:
        """Gives the seconds until it must be done again."""
        with self._announcing:
            stopped = stopped or self._description.stopped
            news = {"launcher": self._notes, "stopped": stopped}
            self._description = self._description.model_copy(update=news)
            welcome = self._coordinator.announce(self._description)
        if welcome.problem and not stopped:
            raise Unavailable(f"No job is asked for. {welcome.problem}")
        return min(welcome.lease_seconds / 4, 5)

    def site(self) -> str:
        self.announce()
        return self._coordinator.demand(self._inquiry).site

    def tick(self) -> None:
        """The service is asked often, and Slurm, which a whole cluster shares, when it matters."""
        try:
            self.announce()
            demand = self._coordinator.demand(self._inquiry)
        except Unavailable:
            self._watched.clear()  # jobs that end meanwhile are not to blame
            raise
        is_due = time.monotonic() >= self._next_look and (demand.packs or self._watched)
        if is_due or demand != self._seen[0]:
            try:
                self.reconcile(demand.site)
            except SlurmError as error:
                self._notes = Launcher(otherwise=f"Slurm does not answer: {error}")
                raise

    def reconcile(self, site: str) -> None:
        # In this order, a job that takes its run between the two is seen to have done so.
        jobs = self._slurm.jobs(name_prefix(site))
        demand = self._coordinator.demand(self._inquiry)
        self._judge(jobs, demand)
        matching = match(demand, jobs, self._max_jobs)
        self._cancel(matching)
        submitted = self._submit(matching, site)
        self._notes = self._described(matching, site)
        is_quiet = (demand, jobs) == self._seen and not submitted
        self._pause = min(2 * self._pause, QUIET_SECONDS) if is_quiet else TICK_SECONDS
        self._seen, self._next_look = (demand, jobs), time.monotonic() + self._pause
        self.announce()

    def _judge(self, jobs: list[SlurmJob], demand: Demand) -> None:
        """Count the jobs that have died since the last look."""
        listed, wanted = {job.id: job for job in jobs}, _names(demand)
        for number, name in self._watched.items():
            state = listed[number].state if number in listed else "forgotten by Slurm"
            has_claimed = number in demand.claimed_jobs
            if number in listed and state not in ENDED:
                continue
            if state in ("FAILED", "OUT_OF_MEMORY"):
                how = f"Job {number} ended as {state}.{self._last_words(number)}"
                self._setbacks.died(name, how)
            elif has_claimed:
                self._setbacks.worked(name)
            elif name in wanted and state not in ("CANCELLED", "PREEMPTED", "NODE_FAIL"):
                how = f"Job {number} took no run, and is {state}.{self._last_words(number)}"
                self._setbacks.died(name, how)
        self._watched = {job.id: job.name for job in jobs if job.state not in ENDED}

    def _last_words(self, job: str) -> str:
        path = self._logs / f"{job}.out"
        try:
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - _LOG_TAIL_BYTES))
                words = " ".join(file.read().decode(errors="replace").replace("\0", "").split())
        except OSError:
            return f" It left no log in {self._logs}, which the nodes must be able to write to."
        return f" Its log, {path}, ends: {words}" if words else ""

    def _cancel(self, matching: Matching) -> None:
        for pack, job in matching.matched.copy():
            if job.state == "PENDING" and _NEVER_STARTS.fullmatch(job.reason):
                # Or such jobs would use up the limit, and hold back runs that could train.
                self._setbacks.never_starts(job.name, job.id, job.reason)
                matching.matched.remove((pack, job))
                matching.unmatched.append(pack)
                matching.unneeded.append(job)
                matching.active -= 1
        if ids := [job.id for job in matching.unneeded]:
            self._slurm.cancel_pending(ids)
            log.info("Cancelled %s: %s.", plural(len(ids), "job"), ", ".join(ids))

    def _submit(self, matching: Matching, site: str) -> int:
        coming, submitted = Counter(job.name for _, job in matching.matched), 0
        for pack in matching.unmatched.copy():
            if matching.active >= self._max_jobs or submitted >= SUBMITS_PER_TICK:
                break
            name = job_name(site, pack.needs)
            if self._setbacks.why(name) or coming[name] >= self._setbacks.most_at_once(name):
                continue
            try:
                number = self._slurm.submit(self._sbatch_options(name, pack), self._script(pack))
            except SlurmError as error:
                self._setbacks.refused(name, str(error))
                continue
            log.info("Asked for job %s, for %s.", number, ", ".join(pack.runs))
            matching.unmatched.remove(pack)
            matching.matched.append((pack, SlurmJob(number, name, "PENDING", "None")))
            self._watched[number] = name
            coming[name] += 1
            matching.active, submitted = matching.active + 1, submitted + 1
        return submitted

    def _sbatch_options(self, name: str, pack: Pack) -> list[str]:
        output = f"--output={str(self._logs).replace('%', '%%')}/%j.out"
        ours = [f"--job-name={name}", "--export=ALL", "--no-requeue"]
        return ["--nodes=1", "--ntasks=1", output, *ours, *self._options.for_job(pack.needs)]

    def _script(self, pack: Pack) -> str:
        """With `exec`, no shell stays behind whose environment holds the token."""
        command = [*self._worker_command, "--only", json.dumps(pack.needs)]
        return f"#!/bin/sh\nexec {shlex.join(command)}\n"

    def _described(self, matching: Matching, site: str) -> Launcher:
        kinds = {pack.needs for pack in matching.unmatched}
        return Launcher(
            runs={run: _state_of(job) for pack, job in matching.matched for run in pack.runs},
            needs=[(x, why) for x in kinds if (why := self._setbacks.why(job_name(site, x)))],
            otherwise=f"Waiting its turn for a Slurm job, {self._max_jobs} at a time (--max-jobs).",
        )


def _names(demand: Demand) -> set[str]:
    return {job_name(demand.site, pack.needs) for pack in demand.packs}


def _state_of(job: SlurmJob) -> str:
    if job.state != "PENDING":
        return f"Slurm job {job.id} has started, and is loading its worker."
    return f"Slurm job {job.id} is pending" + ("." if job.reason == "None" else f": {job.reason}.")
