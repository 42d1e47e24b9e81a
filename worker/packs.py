"""How many seeds a slot trains as one pack: as many as are wanted, if they fit its memory."""

from typing import Any

from critlab.agents.memory import run_bytes
from critlab.records import Job
from critlab.spec.run import pack_key
from critlab.worker.slots import Slot

GPU_PACK_SIZE = 8


class PackSizes:
    """Where the estimate is wrong or there is none, a worker learns from running out."""

    def __init__(self, wanted: int | None) -> None:
        self._wanted = wanted
        self._learnt: dict[tuple[bool, str], int] = {}

    def largest(self, slot: Slot, spec: dict[str, Any]) -> int:
        size = self._wanted or (GPU_PACK_SIZE if slot.gpu else 1)
        if size > 1 and (needed := run_bytes(spec)):
            size = min(size, slot.memory_bytes // needed)
        return max(1, min(size, self._learnt.get(_kind(bool(slot.gpu), spec), size)))

    def halve(self, job: Job) -> None:
        """For runs like those of this job, which ran out of memory."""
        kind, half = _kind(job.device == "cuda", job.runs[0].spec), (len(job.runs) + 1) // 2
        self._learnt[kind] = min(half, self._learnt.get(kind, half))


def _kind(on_gpu: bool, spec: dict[str, Any]) -> tuple[bool, str]:
    return on_gpu, pack_key(spec)
