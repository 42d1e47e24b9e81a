"""A task's spaces, as a learner sees them. It needs no torch."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Discrete

from critlab.policy import Array


@dataclass(frozen=True)
class Spaces:
    """Observations are vectors of float32, or images. Actions lie in [-1, 1], or count from 0."""

    observation: Box
    action: Box | Discrete[Any]

    @classmethod
    def of(cls, observation: Box | int, action: Box | Discrete[Any] | int) -> Self:
        """A number stands for a vector of that size."""
        return cls(
            observation if isinstance(observation, Box) else Box(-np.inf, np.inf, (observation,)),
            action if isinstance(action, Box | Discrete) else Box(-1, 1, (action,)),
        )

    @property
    def images(self) -> bool:
        return len(self.observation.shape) > 1

    @property
    def discrete(self) -> bool:
        return isinstance(self.action, Discrete)

    @property
    def observation_size(self) -> int:
        return int(self.observation.low.size)

    @property
    def action_size(self) -> int:
        """The outputs that a policy needs: one for each dimension, or for each choice."""
        return int(self.action.n if isinstance(self.action, Discrete) else self.action.low.size)

    @property
    def action_columns(self) -> int:
        """The numbers that a stored action takes."""
        return 1 if self.discrete else self.action_size

    def random_observations(self, generator: np.random.Generator, count: int) -> Array:
        shape = (count, *self.observation.shape)
        if self.observation.dtype == np.uint8:
            return generator.integers(256, size=shape, dtype=np.uint8)
        return generator.standard_normal(shape, np.float32)
