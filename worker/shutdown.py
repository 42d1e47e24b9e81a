"""A worker's order to stop, and the time that it has for handing its runs back."""

import math
import threading
import time


class Shutdown:
    def __init__(self) -> None:
        self.requested = threading.Event()
        self.deadline = math.inf
        self.at_time_limit = False  # of the worker's Slurm job

    def request(self, seconds: float, at_time_limit: bool = False) -> None:
        self.deadline = min(self.deadline, time.monotonic() + seconds)
        self.at_time_limit |= at_time_limit
        self.requested.set()

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()
