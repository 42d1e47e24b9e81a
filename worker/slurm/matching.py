"""Which jobs to ask for and which to cancel, from the two queues alone.

A job is asked for a kind of needs, not for one run, and takes the run of that kind whose turn it is
when it starts. So priorities hold however long Slurm keeps it waiting, and nothing has to be
remembered across a restart.
"""

import zlib
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from critlab.protocol import Demand, Pack
from critlab.spec.resources import Needs
from critlab.worker.slurm.commands import ENDED, SlurmJob

_STARTING = ("RUNNING", "CONFIGURING", "PENDING")  # the first is the first to take a run


def name_prefix(site: str) -> str:
    return f"critlab-{site}-"


def job_name(site: str, needs: Needs) -> str:
    return f"{name_prefix(site)}{zlib.crc32(repr(tuple(needs)).encode()):08x}"


@dataclass
class Matching:
    matched: list[tuple[Pack, SlurmJob]] = field(default_factory=list)
    unmatched: list[Pack] = field(default_factory=list)  # in the queue's order
    unneeded: list[SlurmJob] = field(default_factory=list)
    active: int = 0  # the jobs that count against the limit, once the unneeded are cancelled


def match(demand: Demand, jobs: Sequence[SlurmJob], most: int) -> Matching:
    claimed: Collection[str] = set(demand.claimed_jobs)
    coming = [job for job in jobs if job.state in _STARTING and job.id not in claimed]
    by_name: dict[str, deque[SlurmJob]] = defaultdict(deque)
    for job in sorted(coming, key=lambda job: _STARTING.index(job.state)):
        by_name[job.name].append(job)
    result = Matching()
    for pack in demand.packs:
        if fitting := by_name[job_name(demand.site, pack.needs)]:
            result.matched.append((pack, fitting.popleft()))
        else:
            result.unmatched.append(pack)
    result.unneeded = [job for left in by_name.values() for job in left if job.state == "PENDING"]
    result.active = sum(job.state not in ENDED for job in jobs) - len(result.unneeded)
    while result.active > most and result.matched:  # it was started again with a lower limit
        pending = [each for each in result.matched if each[1].state == "PENDING"]
        if not pending:
            break
        result.matched.remove(pending[-1])
        result.unneeded.append(pending[-1][1])
        result.active -= 1
    return result
