"""How much of the machine this process may use, which in a container or a Slurm job is not all."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    """A part of a core is left unused, since threads that outrun a quota are all paused."""
    limits: list[float] = [
        len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    ]
    # Not every cluster binds a job to the cores that it was given.
    given = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    limits += [int(given)] if given else []
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota > 0:
                limits.append(quota / period)
    return max(1, math.floor(min(limits)))


def memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    if given := int(os.environ.get("SLURM_MEM_PER_NODE") or 0):  # 0 is all of it
        limits.append(given * 2**20)
    if given := int(os.environ.get("SLURM_MEM_PER_CPU") or 0):
        limits.append(given * 2**20 * cores())
    for group in _groups("memory"):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def _groups(controller: str) -> Iterator[Path]:
    """This process's cgroup, of version 1 or 2, and those above it, whose limits also hold.

    A container has its own group mounted as the top one, so the lower paths may not exist.
    """
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top, below = CGROUPS / (controllers and controller), Path(path.lstrip("/"))
            yield from (top / each for each in (below, *below.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in the files that exist. The word `max`, for no limit, is left out."""
    words = []
    for name in names:
        with contextlib.suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word != "max"]
