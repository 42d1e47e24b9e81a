"""Randomness. Each source has its own stream from the run's seed.

So a baseline and its MC twin start alike and see the same batches, and a run draws the same
numbers alone or in a pack, on a CPU or a GPU.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from critlab.policy import Array


def generator(seed: int, source: str, index: int = 0) -> Generator:
    return np.random.default_rng([seed, zlib.crc32(source.encode()), index])


def episode_seed(seed: int, source: str, episode: int) -> int:
    return int(generator(seed, source, episode).integers(2**31))


class Streams:
    """The named streams of each seed in a pack. Every draw has a leading axis of seeds."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self.seeds = seeds
        self._generators: dict[str, list[Generator]] = {}

    def draw(self, source: str, sample: Callable[[Generator], Array]) -> Array:
        return np.array([sample(each) for each in self._of(source)])

    def normal(self, source: str, *shape: int) -> Array:
        return self.draw(source, lambda each: each.standard_normal(shape, dtype=np.float32))

    def indices(self, source: str, below: int, count: int) -> Array:
        return self.draw(source, lambda each: each.integers(below, size=count))

    def state(self, member: int) -> dict[str, Any]:
        return {name: each[member].bit_generator.state for name, each in self._generators.items()}

    def restore(self, member: int, state: dict[str, Any]) -> None:
        for source, saved in state.items():
            self._of(source)[member].bit_generator.state = saved

    def _of(self, source: str) -> list[Generator]:
        if source not in self._generators:
            self._generators[source] = [generator(seed, source) for seed in self.seeds]
        return self._generators[source]
