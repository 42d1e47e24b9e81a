"""One metric of one run."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RETURN = "eval/return"
TRAIN_RETURN = "train/return"
INFLUENCE = "meta/influence"
SYSTEM = "system/"  # begins the metrics of the machine, which never enter a verdict


class Series(NamedTuple):
    """Steps ascend, and none repeats. Values may be NaN or infinite."""

    steps: NDArray[np.int64]
    values: NDArray[np.float64]

    @classmethod
    def of(cls, steps: ArrayLike, values: ArrayLike) -> "Series":
        """From points in any order. Where a step repeats, the later point wins."""
        unique, last = np.unique(np.asarray(steps, np.int64)[::-1], return_index=True)
        return cls(unique, np.asarray(values, np.float64)[::-1][last])

    @classmethod
    def averaged(cls, steps: ArrayLike, values: ArrayLike) -> "Series":
        """From points in any order. Where a step repeats, its value is their mean."""
        unique, group = np.unique(np.asarray(steps, np.int64), return_inverse=True)
        return cls(unique, np.bincount(group, np.asarray(values, np.float64)) / np.bincount(group))

    def updated(self, later: "Series") -> "Series":
        return Series.of(np.append(self.steps, later.steps), np.append(self.values, later.values))

    def where(self, chosen: NDArray[Any] | slice) -> "Series":
        return Series(self.steps[chosen], self.values[chosen])

    def finite(self) -> "Series":
        return self.where(np.isfinite(self.values))


EMPTY = Series.of([], [])
