"""Transitions in one preallocated ring per seed, on the learner's device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from critlab.policy import Array


class Transition(NamedTuple):
    """One environment step of each seed: arrays of shape [seeds, size]."""

    observation: Array
    action: Array
    reward: Array
    continues: Array  # 0 where the task terminated; a time limit still has a future to value
    ended: Array  # 1 where the episode ended either way
    next_observation: Array


class Batch(NamedTuple):
    """Tensors of shape [seeds, transitions, size]."""

    observation: Tensor
    action: Tensor
    reward: Tensor
    continues: Tensor
    ended: Tensor
    next_observation: Tensor


class Replay:
    def __init__(
        self, seeds: int, capacity: int, observation_size: int, action_size: int, like: Tensor
    ) -> None:
        self.capacity = capacity
        self.added = 0
        self._columns = [observation_size, action_size, 1, 1, 1, observation_size]
        self._rows = like.new_empty((seeds, capacity, sum(self._columns)))
        self._first_rows = torch.arange(seeds, device=like.device)[:, None] * capacity
        self._on_host = self._rows.numpy() if like.is_cpu else None

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, transition: Transition) -> None:
        place = self.added % self.capacity
        if self._on_host is None:
            row = torch.from_numpy(np.concatenate(transition, axis=1))
            self._rows[:, place].copy_(row, non_blocking=True)
        else:
            np.concatenate(transition, axis=1, out=self._on_host[:, place])
        self.added += 1

    def batch(self, indices: Tensor) -> Batch:
        rows = self._rows.flatten(0, 1).index_select(0, (indices + self._first_rows).flatten())
        return Batch(*rows.view(*indices.shape, -1).split_with_sizes(self._columns, 2))

    def everything(self) -> Batch:
        return Batch(*self._rows.split_with_sizes(self._columns, 2))

    def read(self, member: int, start: int, stop: int) -> Array:
        """The transitions numbered from `start`, counting every one ever added."""
        return self._rows[member, self._places(start, stop)].cpu().numpy()

    def write(self, member: int, start: int, rows: Array) -> None:
        skipped = max(0, len(rows) - self.capacity)
        places = self._places(start + skipped, start + len(rows))
        self._rows[member, places] = torch.from_numpy(rows[skipped:]).to(self._rows)

    def _places(self, start: int, stop: int) -> Tensor:
        return torch.arange(start, stop, device=self._rows.device) % self.capacity
