"""The run's transitions, as a user's `learn` gets them."""

from typing import Any

import numpy as np
import torch

from critlab.agents.replay import Batch, Replay
from critlab.agents.streams import Streams
from critlab.errors import InvalidInput
from critlab.policy import Array


class StoredSteps:
    """Batches are [transitions, size]. Transitions are numbered from 0, in the order they came."""

    def __init__(self, replay: Replay, streams: Streams, discrete: bool) -> None:
        self._replay, self._streams, self._discrete = replay, streams, discrete

    def __len__(self) -> int:
        return len(self._replay)

    @property
    def steps(self) -> int:
        """Environment steps so far, including those that the buffer has dropped."""
        return self._replay.added

    @property
    def oldest(self) -> int:
        """The number of the oldest transition that is still held."""
        return self.steps - len(self)

    def sample(self, count: int) -> Batch:
        """Transitions drawn uniformly, with replacement."""
        return self._batch(self._streams.indices("batch", len(self), count)[0])

    def latest(self, count: int) -> Batch:
        """The newest transitions, oldest first: `count` of them, or all that there are."""
        numbers = np.arange(self.steps - min(count, len(self)), self.steps)
        return self._batch(numbers % self._replay.capacity)

    def at(self, indices: Any) -> Batch:
        """The transitions with these numbers. Each tensor's shape begins with that of `indices`."""
        numbers = np.asarray(indices.cpu() if isinstance(indices, torch.Tensor) else indices)
        if numbers.size and numbers.dtype.kind not in "iu":
            raise InvalidInput(f"replay.at got indices of {numbers.dtype}.", "Give whole numbers.")
        if (outside := numbers[(numbers < self.oldest) | (numbers >= self.steps)]).size:
            cause = f"replay.at got {outside[0]}, but holds {self.oldest} to {self.steps - 1}."
            raise InvalidInput(cause, "Keep to range(replay.oldest, replay.steps).")
        batch = self._batch(numbers.astype(np.int64).ravel() % self._replay.capacity)
        return Batch(*(each.reshape(*numbers.shape, *each.shape[1:]) for each in batch))

    def _batch(self, places: Array) -> Batch:
        batch = self._replay.batch_of_one(places)
        return batch._replace(action=batch.action.long()) if self._discrete else batch
