"""A worker's slots, and which runs each kind of slot takes.

A GPU slot takes `cuda` and `auto` runs. Each has a CPU slot beside it for `cpu` runs, which would
otherwise keep the GPU idle. A worker with no GPU takes an `auto` run only while no idle GPU could.
"""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, true

from critlab.settings import Settings
from critlab.store import queue, workers
from critlab.store.tables import runs
from critlab.worker import quotas
from critlab.worker.resources import Resources


@dataclass(frozen=True)
class Slot:
    gpu: str | None  # as CUDA_VISIBLE_DEVICES names it
    threads: int
    memory_bytes: int  # its share of the GPU's, or else of the machine's


class SlotPool:
    """Slots of one kind."""

    def __init__(
        self, slots: list[Slot], which: ColumnElement[bool], yields_to_gpus: bool = False
    ) -> None:
        self.slots, self._which, self._yields_to_gpus = slots, which, yields_to_gpus
        self._free, self._lock = slots.copy(), threading.Lock()

    @property
    def free(self) -> int:
        return len(self._free)

    @contextlib.contextmanager
    def take(self) -> Iterator[Slot | None]:
        """One of the least busy device, so that every GPU has a job before any has two."""
        with self._lock:
            busy = Counter(self.slots) - Counter(self._free)
            if slot := min(self._free, key=busy.__getitem__, default=None):
                self._free.remove(slot)
        try:
            yield slot
        finally:
            if slot:
                with self._lock:
                    self._free.append(slot)

    def servable(self, connection: Connection) -> ColumnElement[bool]:
        which = self._which
        for envs, runs_code in workers.with_idle_gpus(connection) if self._yields_to_gpus else []:
            # A run that has been waiting for its files goes to whoever can reach them.
            theirs = (runs.c.device == "auto") & runs.c.error.is_(None)
            which &= (theirs & queue.servable(envs, True, runs_code)).is_not(true())
        return which


def slot_pools(resources: Resources, count: int, settings: Settings) -> list[SlotPool]:
    """The GPU slots come first, if there are any."""
    gpus = resources.gpus
    which = queue.servable(resources.envs, bool(gpus), settings.run_code)
    share, memory = max(1, quotas.cores() // count), quotas.memory_bytes() // count
    if not gpus:
        slots = [Slot(None, settings.threads or share, memory)] * count
        return [SlotPool(slots, which, yields_to_gpus=True)]
    placed = [gpus[index % len(gpus)] for index in range(count)]
    on_gpus = [
        Slot(gpu.id, settings.threads or share, gpu.free_bytes // placed.count(gpu))
        for gpu in placed
    ]
    beside = [Slot(None, settings.threads or max(1, share // 2), memory)] * count
    return [
        SlotPool(on_gpus, which & (runs.c.device != "cpu")),
        SlotPool(beside, which & (runs.c.device == "cpu")),
    ]
