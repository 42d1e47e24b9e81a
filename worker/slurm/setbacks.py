"""When `critlab slurm` stops asking for a kind of job, and what it then says."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable

log = logging.getLogger(__name__)

DEATHS = 3  # in a row
REFUSED_SECONDS = 60
NEVER_STARTS_SECONDS = 600
DYING_SECONDS = 3600


class Setbacks:
    """By the name of the jobs, which stands for their kind."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._deaths: Counter[str] = Counter()
        self._pauses: dict[str, tuple[float, str]] = {}

    def why(self, name: str) -> str | None:
        """Why no such job is asked for now."""
        until, why = self._pauses.get(name, (0, None))
        return why if self._clock() < until else None

    def most_at_once(self, name: str) -> float:
        """Of those that have yet to take a run. After the pause, a single one is the test."""
        return 1 if self._deaths[name] >= DEATHS else math.inf

    def refused(self, name: str, words: str) -> None:
        self._pause(name, REFUSED_SECONDS, f"Slurm refused its job: {words}")

    def never_starts(self, name: str, job: str, reason: str) -> None:
        why = f"Slurm would never start its job {job} ({reason}). Ask for less in `resources`."
        self._pause(name, NEVER_STARTS_SECONDS, why)

    def died(self, name: str, how: str) -> None:
        self._deaths[name] += 1
        if self._deaths[name] < DEATHS:
            log.warning("%s", how)
            return
        why = (
            f"Its Slurm jobs keep dying, so `critlab slurm` has stopped asking for them. {how} "
            "Mend that and start it again; until then it tries one job an hour."
        )
        self._pause(name, DYING_SECONDS, why)

    def worked(self, name: str) -> None:
        if self._deaths.pop(name, 0) >= DEATHS:
            self._pauses.pop(name, None)

    def _pause(self, name: str, seconds: float, why: str) -> None:
        if why != self._pauses.get(name, (0, ""))[1]:
            log.error("%s", why)
        self._pauses[name] = self._clock() + seconds, why
