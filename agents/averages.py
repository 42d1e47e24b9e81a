"""The means of the learner's diagnostics between two log points."""

from collections import Counter, defaultdict

import numpy as np
import torch
from torch import Tensor

from critlab.agents.learner import Diagnostics
from critlab.policy import Array

PENDING = 250  # updates whose diagnostics wait on the device, to be fetched together


class Averages:
    def __init__(self) -> None:
        self._sums: dict[str, Array] = {}
        self._counts: Counter[str] = Counter()
        self._pending: list[Diagnostics] = []

    def add(self, updates: list[Diagnostics]) -> None:
        """The tensors must stay as they are."""
        self._pending += updates
        if len(self._pending) >= PENDING:
            self._fetch()

    def means(self, member: int) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self.state(member).items()}

    def state(self, member: int) -> dict[str, tuple[float, int]]:
        self._fetch()
        return {
            name: (sums[member].item(), self._counts[name]) for name, sums in self._sums.items()
        }

    def restore(self, member: int, state: dict[str, tuple[float, int]], seeds: int) -> None:
        for name, (total, count) in state.items():
            self._sums.setdefault(name, np.zeros(seeds, np.float32))[member] = total
            self._counts[name] = count

    def _fetch(self) -> None:
        columns: dict[str, list[Tensor]] = defaultdict(list)
        for diagnostics in self._pending:
            for name, value in diagnostics.items():
                columns[name].append(value)
        self._pending = []
        for name, column in columns.items():
            values = torch.cat(column).cpu().numpy().reshape(len(column), -1)
            with np.errstate(all="ignore"):
                values[0] += self._sums.get(name, 0)
                # One at a time, so that the sum does not depend on when they were fetched.
                self._sums[name] = values.cumsum(0)[-1]
            self._counts[name] += len(column)
