"""PPO's scaling of observations and rewards, by each seed's statistics so far."""

import math

import numpy as np
import torch
from torch import Tensor

from critlab.policy import NORMALISED_BOUND, Array

_LOW, _HIGH = np.array(-NORMALISED_BOUND), np.array(NORMALISED_BOUND)


class RunningMoments:
    def __init__(self, seeds: int, size: int) -> None:
        self.mean = np.zeros((seeds, size))
        self.variance = np.ones((seeds, size))
        self.count = np.array(1e-4)  # a faint prior, so that the first sample has a variance

    def state(self, name: str) -> dict[str, Tensor]:
        return {f"{name}.{part}": torch.from_numpy(array) for part, array in vars(self).items()}


class Normaliser:
    """Each step is scaled by the statistics of its own time.

    Only the observation to act on is needed at once. So a rollout's steps are stored as they come,
    and `scale` does many together, from the statistics that `observe` has noted.
    """

    def __init__(self, seeds: int, size: int, rollout_steps: int, gamma: float) -> None:
        self.observations, self.returns = RunningMoments(seeds, size), RunningMoments(seeds, 1)
        self._discounted, self._gamma = np.zeros((seeds, 1)), gamma
        self._means = np.zeros((rollout_steps, seeds, size))
        self._spreads = np.ones((rollout_steps, seeds, size))

    def observe(self, observation: Array, place: int, out: Array) -> None:
        """Count the observation at this place of the rollout, and write it to `out`, scaled."""
        moments = self.observations
        moments.count[()] = count = moments.count.item() + 1
        deviation = observation - moments.mean
        step = deviation * (1 / count)
        moments.mean += step
        moments.variance += step * deviation
        moments.variance *= 1 - 1 / count
        self._means[place] = moments.mean
        deviation -= step
        deviation /= np.sqrt(moments.variance + 1e-8, out=self._spreads[place])
        np.minimum(np.maximum(deviation, _LOW), _HIGH, out=out)

    def scaled_observations(self, observations: Array, places: slice) -> Array:
        """Of those places in the rollout: [seeds, steps, size]."""
        mean, spread = (each[places].swapaxes(0, 1) for each in (self._means, self._spreads))
        scaled: Array = ((observations - mean) / spread).clip(_LOW, _HIGH)
        return scaled

    def scaled_rewards(self, rewards: Array, ended: Array) -> Array:
        """Each is divided by the spread of the discounted return so far. Each is counted once."""
        moments, found = self.returns, []
        for seed, steps in enumerate(np.concatenate([rewards, ended], 2).tolist()):
            mean, variance = moments.mean[seed].item(), moments.variance[seed].item()
            count, discounted, scaled = moments.count.item(), self._discounted[seed].item(), []
            for reward, end in steps:
                discounted, count = self._gamma * discounted + reward, count + 1
                deviation = discounted - mean
                mean += deviation / count
                variance = (variance + deviation * deviation / count) * (1 - 1 / count)
                scaled.append(reward / math.sqrt(variance + 1e-8))
                discounted = 0.0 if end else discounted
            moments.mean[seed], moments.variance[seed] = mean, variance
            self._discounted[seed] = discounted
            found.append(scaled)
        moments.count[()] = count
        return np.array(found).clip(_LOW, _HIGH)[:, :, None]

    def state(self) -> dict[str, Tensor]:
        return {
            **self.observations.state("observations"),
            **self.returns.state("returns"),
            "running_return": torch.from_numpy(self._discounted),
        }
