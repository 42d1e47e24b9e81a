"""The numbers of a file that has a record for each call of a logger."""

from array import array
from collections import Counter, defaultdict

import numpy as np

from critlab import limits
from critlab.importers.log import FEWER, Log


class Scalars:
    def __init__(self) -> None:
        self._steps_and_values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._skipped: Counter[tuple[str, str]] = Counter()
        self._points = 0

    def add(self, name: str, step: int, value: float) -> None:
        self._steps_and_values[name].extend((step, value))
        self._points += 1
        limits.check(self._points, limits.POINTS_PER_IMPORT, "points", FEWER)

    def skip(self, name: str, why: str) -> None:
        self._skipped[name, why] += 1

    def drop_from(self, step: int, why: str) -> int:
        """Gives the number of points that it dropped."""
        before = self._skipped.total()
        for name, flat in self._steps_and_values.items():
            pairs = np.array(flat).reshape(-1, 2)
            kept = pairs[pairs[:, 0] < step]
            self._skipped[name, why] += len(pairs) - len(kept)
            self._steps_and_values[name] = array("d", kept.tobytes())
        return self._skipped.total() - before

    def give_to(self, log: Log, prefix: str = "") -> None:
        """The names lose the `prefix`."""
        for name, flat in self._steps_and_values.items():
            log.add(name.removeprefix(prefix), *np.array(flat).reshape(-1, 2).T)
        for (name, why), count in (+self._skipped).items():
            log.account.skip(log.file, name, why, count)
