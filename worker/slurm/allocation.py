"""The Slurm job that a worker runs in, and when its time is up.

Slurm's own warning, SIGTERM, leaves 30 s or less. So a worker watches the clock itself.
"""

import contextlib
import math
import os
import time

from critlab.worker.slurm.commands import Slurm, SlurmError

MARGIN_SECONDS = 120  # before the limit, or a quarter of a short job
ANSWER_SECONDS = 10


class Allocation:
    def __init__(self, job: str) -> None:
        self.job = job
        self._ends_at = float(os.environ.get("SLURM_JOB_END_TIME") or math.inf)  # from Slurm 23.02
        if self._ends_at == math.inf:
            self._ask()
        self._margin = min(MARGIN_SECONDS, self.seconds_left() / 4)

    @classmethod
    def of_this_process(cls) -> "Allocation | None":
        job = os.environ.get("SLURM_JOB_ID", "")
        return cls(job) if job.isdecimal() else None

    def seconds_left(self) -> float:
        return self._ends_at - time.time()

    def seconds_to_hand_back(self) -> float | None:
        """How long that may take, once it is time to."""
        if self.seconds_left() <= self._margin:
            self._ask()  # the limit may have been raised
        return max(self.seconds_left(), 1) if self.seconds_left() <= self._margin else None

    def _ask(self) -> None:
        with contextlib.suppress(SlurmError):  # a container may have none of Slurm's programs
            self._ends_at = time.time() + Slurm(os.environ).seconds_left(self.job, ANSWER_SECONDS)
