"""The means of the learner's diagnostics between two log points, summed on its device."""

from collections import Counter

import torch
from torch import Tensor

from critlab.agents.learner import Diagnostics


class Averages:
    def __init__(self) -> None:
        self._sums: dict[str, Tensor] = {}
        self._counts: Counter[str] = Counter()

    def add(self, diagnostics: Diagnostics) -> None:
        for name, value in diagnostics.items():
            self._sums[name] = self._sums[name] + value if name in self._sums else value.clone()
            self._counts[name] += 1

    def means(self, member: int) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self.state(member).items()}

    def state(self, member: int) -> dict[str, tuple[float, int]]:
        return {
            name: (sums[member].item(), self._counts[name]) for name, sums in self._sums.items()
        }

    def restore(
        self, member: int, state: dict[str, tuple[float, int]], seeds: int, device: str
    ) -> None:
        for name, (total, count) in state.items():
            self._sums.setdefault(name, torch.zeros(seeds, device=device))[member] = total
            self._counts[name] = count
