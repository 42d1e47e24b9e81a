"""How many seeds a slot trains as one pack: as many as are wanted, if they fit its memory."""

from critlab.protocol import PackLimits
from critlab.records import Job
from critlab.spec.run import pack_key

GPU_PACK_SIZE = 8
REMEMBERED = 100  # kinds of run, which every offer carries


def wanted_size(setting: int | None, on_gpu: bool) -> int:
    return setting or (GPU_PACK_SIZE if on_gpu else 1)


class PackSizes:
    """Where the estimate is wrong or there is none, a worker learns from running out."""

    def __init__(self, wanted: int | None) -> None:
        self._wanted = wanted
        self._learnt: dict[bool, dict[str, int]] = {False: {}, True: {}}

    def limits(self, on_gpu: bool, memory_bytes: int) -> PackLimits:
        size = wanted_size(self._wanted, on_gpu)
        return PackLimits(size=size, memory_bytes=memory_bytes, halved=self._learnt[on_gpu])

    def halve(self, job: Job) -> None:
        """For runs like those of this job, which ran out of memory."""
        on_gpu, key, half = job.device == "cuda", pack_key(job.runs[0].spec), -(-len(job.runs) // 2)
        learnt = self._learnt[on_gpu] | {key: min(half, self._learnt[on_gpu].get(key, half))}
        self._learnt[on_gpu] = dict(list(learnt.items())[-REMEMBERED:])
