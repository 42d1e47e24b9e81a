"""A worker's slots: which runs each kind takes, and how many a run's `resources` take up.

A GPU slot takes `cuda` and `auto` runs. Each has a CPU slot beside it for `cpu` runs, which would
otherwise keep the GPU idle. A worker with no GPU takes an `auto` run only while no idle GPU could.

The slots of one kind share the cores and the memory evenly. A run that asks for more than a share
takes several slots, and one that asks for GPUs takes every slot of its cards.
"""

import math
import threading
from collections import Counter
from dataclasses import dataclass

from critlab.agents.gpus import Gpu
from critlab.protocol import Capacity, Device
from critlab.settings import Settings
from critlab.spec.resources import MIB, Needs
from critlab.worker import quotas


@dataclass(frozen=True)
class Slot:
    gpu: str | None  # as CUDA_VISIBLE_DEVICES names it
    threads: int
    memory_bytes: int  # its share of the GPU's, or else of the machine's


@dataclass(frozen=True)
class Vacancy:
    """The free slots of one kind."""

    on_gpu: bool
    devices: tuple[Device, ...]
    total: Capacity
    free: Capacity
    memory_bytes: int  # for a pack, in the slot that would be taken


@dataclass(frozen=True, eq=False)
class Booking:
    slots: list[Slot]
    needs: Needs
    gpus: str | None  # for CUDA_VISIBLE_DEVICES

    @property
    def threads(self) -> int:
        return self.needs.cpus or self.slots[0].threads


class Slots:
    def __init__(self, gpus: list[Gpu], count: int, settings: Settings) -> None:
        self._cores, self._mebibytes = quotas.cores(), quotas.memory_bytes() // MIB
        share, memory = max(1, self._cores // count), quotas.memory_bytes() // count
        placed = [gpus[index % len(gpus)] for index in range(count)] if gpus else []
        self._on_gpus = [
            Slot(gpu.id, settings.threads or share, gpu.free_bytes // placed.count(gpu))
            for gpu in placed
        ]
        threads = settings.threads or (max(1, share // 2) if gpus else share)
        self._on_cpus = [Slot(None, threads, memory)] * count
        self._bookings: list[Booking] = []
        self._lock = threading.RLock()
        self.retired: dict[str, str] = {}  # why each card is not used for now

    @property
    def is_idle(self) -> bool:
        return not self._bookings

    @property
    def idle_gpu_slots(self) -> int:
        return len(self._free(on_gpu=True))

    def capacity(self) -> Capacity:
        cards = {slot.gpu for slot in self._working(on_gpu=True)}
        return Capacity(cpus=self._cores, gpus=len(cards), mebibytes=self._mebibytes)

    def vacancies(self) -> list[Vacancy]:
        """That of the GPUs comes first."""
        with self._lock:
            return [self._vacancy(on_gpu) for on_gpu in (True, False) if self._free(on_gpu)]

    def book(self, on_gpu: bool, needs: Needs) -> Booking | None:
        """None if the last free card has died since its vacancy was offered."""
        with self._lock:
            if not (free := self._free(on_gpu)):
                return None
            cards = self._idle_cards()[: needs.gpus] if on_gpu else []
            free.sort(key=lambda slot: slot.gpu not in cards)
            part = max(needs.cpus / self._cores, needs.mebibytes / self._mebibytes)
            count = math.ceil(round(part * len(self._working(on_gpu)), 6))
            slots = free[: max(1, count, sum(slot.gpu in cards for slot in free))]
            gpus = ",".join(cards) or slots[0].gpu
            self._bookings.append(booking := Booking(slots, needs, gpus))
            return booking

    def release(self, booking: Booking) -> None:
        with self._lock:
            self._bookings.remove(booking)

    def _vacancy(self, on_gpu: bool) -> Vacancy:
        free, total = self._free(on_gpu), self.capacity()
        count, working = len(free), len(self._working(on_gpu))
        spare_cores = self._cores - sum(each.needs.cpus for each in self._bookings)
        spare_memory = self._mebibytes - sum(each.needs.mebibytes for each in self._bookings)
        available = Capacity(
            cpus=max(0, min(self._cores * count // working, spare_cores)),
            gpus=len(self._idle_cards()),
            mebibytes=max(0, min(self._mebibytes * count // working, spare_memory)),
        )
        devices: tuple[Device, ...] = (
            ("cuda", "auto") if on_gpu else ("cpu",) if total.gpus else ("cpu", "auto")
        )
        return Vacancy(on_gpu, devices, total, available, free[0].memory_bytes)

    def _working(self, on_gpu: bool) -> list[Slot]:
        slots = self._on_gpus if on_gpu else self._on_cpus
        return [slot for slot in slots if slot.gpu not in self.retired]

    def _busy(self) -> Counter[Slot]:
        with self._lock:
            return Counter(slot for booking in self._bookings for slot in booking.slots)

    def _free(self, on_gpu: bool) -> list[Slot]:
        """Those of the least busy card first, so that every GPU has a job before any has two."""
        busy = self._busy()
        return sorted((Counter(self._working(on_gpu)) - busy).elements(), key=busy.__getitem__)

    def _idle_cards(self) -> list[str]:
        busy = self._busy()
        return list(dict.fromkeys(x.gpu for x in self._working(True) if x.gpu and not busy[x]))
