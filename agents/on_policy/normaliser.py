"""Running mean and variance, per seed."""

import numpy as np
import torch
from torch import Tensor

from critlab.policy import Array


class RunningMoments:
    def __init__(self, seeds: int, size: int) -> None:
        self.mean = np.zeros((seeds, size))
        self.variance = np.ones((seeds, size))
        self.count = np.array(1e-4)  # a faint prior, so that the first sample has a variance

    def add(self, x: Array) -> None:
        self.count += 1
        share = 1 / float(self.count)
        deviation = x - self.mean
        self.mean += share * deviation
        self.variance += share * deviation * deviation
        self.variance *= 1 - share

    def state(self, name: str) -> dict[str, Tensor]:
        return {f"{name}.{part}": torch.from_numpy(array) for part, array in vars(self).items()}
