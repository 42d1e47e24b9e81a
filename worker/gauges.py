"""A job's use of the machine, as the `system/` metrics of its runs.

It is read from outside the runner, in a thread of the worker, and joins points that the runner
sends anyway. So it changes nothing that a run computes, saves or is judged by.
"""

import contextlib
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

import psutil

from critlab.records import Progress
from critlab.series import SYSTEM
from critlab.worker.tree import ProcessTree

log = logging.getLogger(__name__)

PAUSE_SECONDS = (1, 15)  # between two readings: at first, and for a long run
TIME_SHARE = 0.002  # of one core, at most, however many processes the machine has
GPU_SECONDS = 10
GIB = 2**30


class Gauges:
    def __init__(self, tree: ProcessTree, gpus: Sequence[str]) -> None:
        """`gpus` are the job's cards, as nvidia-smi names them."""
        self._tree, self._gpus = tree, gpus
        self._reading: dict[str, float] = {}
        self._cpu = time.monotonic(), 0.0
        # For each run: the reading that it was last given, and when, and at which step.
        self._given: dict[str, tuple[dict[str, float], float, int]] = {}
        self._closed = threading.Event()

    def __enter__(self) -> "Gauges":
        threading.Thread(target=self._keep_reading, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def added_to(self, progress: Progress) -> Progress:
        """With the newest reading, if the run has not had it and has moved on since its last."""
        reading, now = self._reading, time.monotonic()
        given, then, step = self._given.get(progress.run, (None, now, 0))
        if not reading or reading is given or progress.step <= step:
            return progress
        self._given[progress.run] = reading, now, progress.step
        speed = {"steps_per_second": (progress.step - step) / (now - then)} if given else {}
        points = [(SYSTEM + name, progress.step, x) for name, x in (reading | speed).items()]
        return progress.model_copy(update={"points": points + progress.points})

    def read(self) -> None:
        memory = 0
        for process in self._tree.living():
            with contextlib.suppress(psutil.Error):
                memory += _bytes_of(process)
        (then, before), self._cpu = self._cpu, (time.monotonic(), self._tree.cpu_seconds())
        cores = max(0, self._cpu[1] - before) / (self._cpu[0] - then)
        if memory:  # or the runner has just ended
            self._reading = {"cpu_cores": cores, "memory_gib": memory / GIB} | self._of_gpus()

    def _keep_reading(self) -> None:
        (pause, longest), cost = PAUSE_SECONDS, 0.0
        while not self._closed.wait(max(pause, cost / TIME_SHARE)):
            began = time.thread_time()
            self.read()
            cost, pause = time.thread_time() - began, min(2 * pause, longest)

    def _of_gpus(self) -> dict[str, float]:
        """Of the whole cards. There is nothing for a MIG device, or without nvidia-smi."""
        if not self._gpus:
            return {}
        command = ["nvidia-smi", "--query-gpu=utilization.gpu,memory.used"]
        command += ["--format=csv,noheader,nounits", f"--id={','.join(self._gpus)}"]
        try:
            printed = subprocess.check_output(command, text=True, timeout=GPU_SECONDS)
            rows = [tuple(map(float, line.split(","))) for line in printed.splitlines()]
            busy, mebibytes = map(sum, zip(*rows, strict=True))
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            log.debug("nvidia-smi gave no reading: %s", error)
            return {}
        return {"gpu_percent": busy / len(rows), "gpu_memory_gib": mebibytes / 1024}


def _bytes_of(process: psutil.Process) -> int:
    """On Linux, a page that processes share counts once among them."""
    return process.memory_full_info().pss if sys.platform == "linux" else process.memory_info().rss
