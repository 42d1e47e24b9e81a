"""Randomness. Each source has its own stream from the run's seed.

So a baseline and its MC twin start alike and see the same batches, and a run draws the same
numbers alone or in a pack, on a CPU or a GPU.
"""

import functools
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from critlab.policy import Array

BLOCK_NUMBERS = 2**16  # that a seed's stream draws at once, at most

# Gives successive draws along a first axis: those in a range, where 0 is the one that is due now.
Sampler = Callable[[Generator, range], Array]
Draw = TypeVar("Draw")


def generator(seed: int, source: str, index: int = 0) -> Generator:
    return np.random.default_rng([seed, zlib.crc32(source.encode()), index])


def episode_seed(seed: int, source: str, episode: int) -> int:
    return int(generator(seed, source, episode).integers(2**31))


@functools.cache
def gaussian(*shape: int) -> Sampler:
    return lambda each, draws: each.standard_normal((len(draws), *shape), dtype=np.float32)


@functools.cache
def gumbel(size: int) -> Sampler:
    return lambda each, draws: each.gumbel(size=(len(draws), size))


@dataclass
class _Block:
    """Draws that were made ahead, with what it takes to make just the used ones again."""

    starts: list[Any]  # each seed's generator's state
    sample: Sampler
    draws: list[Any]
    following: Future[tuple[list[Any], Array]]  # the next block's starts and numbers
    used: int = 0


def _draw_block(
    generators: list[Generator], sample: Sampler, draws: range
) -> tuple[list[Any], Array]:
    starts = [each.bit_generator.state for each in generators]
    return starts, np.stack([sample(each, draws) for each in generators], 1)


class Streams:
    """The named streams of each seed in a pack. Every draw has a leading axis of seeds."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self.seeds = seeds
        self._generators: dict[str, list[Generator]] = {}
        self._blocks: dict[str, _Block] = {}
        self._drawer = ThreadPoolExecutor(1, "draws")

    def draw(self, source: str, sample: Callable[[Generator], Array]) -> Array:
        assert source not in self._blocks
        return np.array([sample(each) for each in self._generators_of(source)])

    def draw_ahead(
        self, source: str, size: int, sample: Sampler, place: Callable[[Array], Iterable[Draw]]
    ) -> Draw:
        """The next draw of `size` numbers, for a source whose later draws are already known.

        They are made, and put in `place`, a block at a time, since a call costs more than its
        numbers do. Another thread makes the next block meanwhile, so that no GPU waits for it.
        That changes neither the numbers nor the stream's `state`.
        """
        block = self._blocks.get(source)
        if block is None or block.used == len(block.draws):
            generators, count = self._generators_of(source), max(1, min(256, BLOCK_NUMBERS // size))
            if block is None:
                starts, numbers = _draw_block(generators, sample, range(count))
            else:
                starts, numbers = block.following.result()
            following = self._drawer.submit(
                _draw_block, generators, sample, range(count, 2 * count)
            )
            block = self._blocks[source] = _Block(starts, sample, list(place(numbers)), following)
        draw: Draw = block.draws[block.used]
        block.used += 1
        return draw

    def normal(self, source: str, size: int) -> Array:
        """A source has one size throughout."""
        return self.draw_ahead(source, size, gaussian(size), iter)

    def indices(self, source: str, below: int, count: int) -> Array:
        return self.draw(source, lambda each: each.integers(below, size=count))

    def state(self, member: int) -> dict[str, Any]:
        return {
            source: self._rewound(source, member).bit_generator.state for source in self._generators
        }

    def _rewound(self, source: str, member: int) -> Generator:
        """The seed's generator as it would be, had nothing been drawn ahead."""
        if not (block := self._blocks.get(source)):
            return self._generators[source][member]
        again = generator(self.seeds[member], source)
        again.bit_generator.state = block.starts[member]
        block.sample(again, range(block.used))
        return again

    def restore(self, member: int, state: dict[str, Any]) -> None:
        assert not self._blocks
        for source, saved in state.items():
            self._generators_of(source)[member].bit_generator.state = saved

    def _generators_of(self, source: str) -> list[Generator]:
        if source not in self._generators:
            self._generators[source] = [generator(seed, source) for seed in self.seeds]
        return self._generators[source]
