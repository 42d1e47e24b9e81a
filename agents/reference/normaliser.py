"""PPO's scaling of observations and rewards, by their statistics so far."""

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from critlab.agents.replay import Batch
from critlab.policy import NORMALISED_BOUND


class RunningMoments(nn.Module):
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size, dtype=torch.float64))
        self.register_buffer("variance", torch.ones(size, dtype=torch.float64))
        self.count = 1e-4  # a faint prior, so that the first sample has a variance

    def add(self, x: Tensor) -> None:
        self.count += 1
        share, deviation = 1 / self.count, x - self.mean
        self.mean = self.mean + share * deviation
        self.variance = (self.variance + share * deviation.square()) * (1 - share)

    def scaled(self, deviation: Tensor) -> Tensor:
        standard = deviation / (self.variance + 1e-8).sqrt()
        return standard.clamp(-NORMALISED_BOUND, NORMALISED_BOUND).float()

    def get_extra_state(self) -> float:
        return self.count

    def set_extra_state(self, state: float) -> None:
        self.count = state


class Normaliser(nn.Module):
    """Standardises vectors, and divides rewards by the spread of the discounted return.

    The statistics move with every step, so it keeps each step of a rollout as it was scaled then.
    Images pass as they are.
    """

    discounted: Tensor
    rewards: Tensor
    pairs: Tensor

    def __init__(self, space: Box, rollout_steps: int, gamma: float) -> None:
        super().__init__()
        self.gamma, self.sees_vectors = gamma, len(space.shape) == 1
        size = space.shape[0] if self.sees_vectors else 0
        self.observations, self.returns = RunningMoments(size), RunningMoments(1)
        self.register_buffer("discounted", torch.zeros(1, dtype=torch.float64))
        self.register_buffer("rewards", torch.zeros(rollout_steps, 1))
        self.register_buffer("pairs", torch.zeros(rollout_steps, 2, size))

    def forward(self, observation: Tensor, count_it: bool = False) -> Tensor:
        if not self.sees_vectors:
            return observation
        if count_it:
            self.observations.add(observation)
        return self.observations.scaled(observation - self.observations.mean)

    def record(self, place: int, step: Batch) -> None:
        """`step` is one transition, and `place` its position in the rollout."""
        self.discounted = self.gamma * self.discounted + step.reward[0]
        self.returns.add(self.discounted)
        self.discounted = self.discounted * (1 - step.ended[0])
        self.rewards[place] = self.returns.scaled(step.reward[0])
        if self.sees_vectors:
            self.pairs[place] = self(torch.cat([step.observation, step.next_observation]))

    def rollout(self, raw: Batch) -> Batch:
        """The rollout that has just been recorded."""
        scaled = raw._replace(reward=self.rewards)
        if not self.sees_vectors:
            return scaled
        return scaled._replace(observation=self.pairs[:, 0], next_observation=self.pairs[:, 1])
