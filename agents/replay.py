"""Transitions in one preallocated ring per seed, on the learner's device."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from critlab.agents.arrays import values
from critlab.agents.spaces import Spaces
from critlab.policy import Array
from critlab.spec.envs import check_buffer, transition_bytes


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


def make_replay(seeds: int, capacity: int, spaces: Spaces, like: Tensor) -> "Replay":
    if spaces.images:
        assert seeds == 1
        frame = spaces.observation.low
        check_buffer(capacity * (frame.nbytes + transition_bytes(0, spaces.action_columns)))
        return ImageReplay(capacity, frame, spaces.action_columns, like)
    sizes = (spaces.observation_size, spaces.action_columns)
    check_buffer(capacity * transition_bytes(*sizes))
    return Replay(seeds, capacity, *sizes, like)


class Replay:
    def __init__(
        self, seeds: int, capacity: int, observation_size: int, action_size: int, like: Tensor
    ) -> None:
        self.capacity = capacity
        self.added = 0
        self.bytes_each = transition_bytes(observation_size, action_size)
        self._columns = [observation_size, action_size, 1, 1, 1, observation_size]
        self._rows = like.new_empty((seeds, capacity, sum(self._columns)))
        self._parts = [slice(*ends) for ends in pairwise(accumulate(self._columns, initial=0))]
        self._first_rows = values(torch.arange(seeds, device=like.device)[:, None] * capacity)
        self._first, self._all = self._rows[0], values(self._rows.flatten(0, 1))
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
        """`indices` are places in the ring, where transition number n lies at n mod capacity.

        On a CPU the batch's parts are NumPy's arrays.
        """
        rows = self._all[values(indices) + self._first_rows]
        return Batch(*[rows[:, :, part] for part in self._parts])

    def batch_of_one(self, places: Array) -> Batch:
        """The same as tensors, for a single seed and with no axis of seeds."""
        indices = torch.from_numpy(places).to(self._rows.device)
        return Batch(*self._first.index_select(0, indices).split_with_sizes(self._columns, 1))

    def everything(self) -> Batch:
        return Batch(*self._rows.split_with_sizes(self._columns, 2))

    def read(self, member: int, start: int, stop: int) -> dict[str, Array]:
        """The transitions numbered from `start`, counting every one ever added."""
        return {"rows": self._rows[member, self._places(start, stop)].cpu().numpy()}

    def write(self, member: int, start: int, arrays: Mapping[str, Array]) -> None:
        """Put back what `read` gave."""
        rows = arrays["rows"]
        skipped = max(0, len(rows) - self.capacity)
        places = self._places(start + skipped, start + len(rows))
        self._rows[member, places] = torch.from_numpy(rows[skipped:]).to(self._rows)

    def _places(self, start: int, stop: int) -> Tensor:
        return torch.arange(start, stop, device=self._rows.device) % self.capacity


class ImageReplay(Replay):
    """One seed's transitions, with each image kept once, in its own type and in the host's memory.

    A transition's next image is the following transition's first. Where that is not so, as at an
    episode's end, it is kept aside.
    """

    def __init__(self, capacity: int, frame: Array, action_size: int, like: Tensor) -> None:
        super().__init__(1, capacity, 0, action_size, like)
        self.bytes_each += frame.nbytes
        self._frames = np.empty((capacity + 1, *frame.shape), frame.dtype)
        self._aside: dict[int, Array] = {}  # by the number of the transition
        self._stop = 0  # the number after that of the last transition with images
        self._nothing = np.empty((1, 0), np.float32)

    def add(self, transition: Transition) -> None:
        self._put(self.added, transition.observation[0], transition.next_observation[0])
        super().add(transition._replace(observation=self._nothing, next_observation=self._nothing))

    def batch_of_one(self, places: Array) -> Batch:
        newest = self.added - 1
        numbers = newest - (newest - places) % self.capacity
        now, then = (self._frames[(numbers + each) % len(self._frames)] for each in (0, 1))
        for row, number in enumerate(numbers.tolist()):
            if number in self._aside:
                then[row] = self._aside[number]
        first, second = (torch.from_numpy(each).to(self._rows.device) for each in (now, then))
        return super().batch_of_one(places)._replace(observation=first, next_observation=second)

    def read(self, member: int, start: int, stop: int) -> dict[str, Array]:
        frames = self._frames[np.arange(start, stop + 1) % len(self._frames)]
        apart = [number for number in range(start, stop) if number in self._aside]
        aside = np.array([self._aside[number] for number in apart], frames.dtype)
        images = {"frames": frames, "aside": aside, "apart": np.array(apart, np.int64)}
        return super().read(member, start, stop) | images

    def write(self, member: int, start: int, arrays: Mapping[str, Array]) -> None:
        super().write(member, start, arrays)
        frames = arrays["frames"]
        aside = dict(zip(arrays["apart"].tolist(), arrays["aside"], strict=True))
        for row, number in enumerate(range(start, start + len(frames) - 1)):
            self._put(number, frames[row], aside.get(number, frames[row + 1]))

    def _put(self, number: int, image: Array, following: Array) -> None:
        if number != self._stop:  # another checkpoint is being loaded
            self._aside.clear()
        elif number and not np.array_equal(held := self._frames[number % len(self._frames)], image):
            self._aside[number - 1] = held.copy()
        self._frames[number % len(self._frames)] = image
        self._frames[(number + 1) % len(self._frames)] = following
        self._aside.pop(number - self.capacity, None)
        self._stop = number + 1
