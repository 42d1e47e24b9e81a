"""Smoothing and thinning of one curve. A point that is not finite stays a gap."""

from itertools import accumulate
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from critlab.series import Series

Smoothing = Literal["none", "window", "ema"]


@np.errstate(all="ignore")
def smoothed(series: Series, kind: Smoothing, window: int, weight: float) -> Series:
    """Both kinds look only backwards, so a live curve never changes what it has drawn."""
    finite = np.isfinite(series.values)
    if kind == "none" or not finite.any():
        return series
    given = series.values[finite]
    changes, seen = given - given[0], np.arange(1, len(given) + 1)  # so a constant stays exact
    if kind == "window":
        total, mass = np.convolve(changes, np.ones(window))[: len(given)], np.minimum(seen, window)
    else:
        total = np.array(list(accumulate(changes.tolist(), lambda so_far, x: weight * so_far + x)))
        mass = (1 - weight**seen) / (1 - weight)  # which debiases the start
    values = series.values.copy()
    values[finite] = given[0] + total / mass
    return Series(series.steps, values)


def thinned(values: NDArray[np.float64], limit: int) -> NDArray[Any]:
    """At most `limit` indices: both ends, and the lowest and highest of each bucket."""
    if len(values) <= limit:
        return np.arange(len(values))
    gaps = ~np.isfinite(values)
    size = -(-len(values) // max((limit - 2) // (3 if gaps.any() else 2), 1))
    starts = np.arange(0, len(values), size)
    # The last bucket is filled up with the last point.
    buckets = np.minimum(starts[:, None] + np.arange(size), len(values) - 1)
    values, gaps, kept = values[buckets], gaps[buckets], np.zeros(len(values), bool)
    kept[[0, -1]] = True
    kept[starts + np.where(gaps, np.inf, values).argmin(1)] = True
    kept[starts + np.where(gaps, -np.inf, values).argmax(1)] = True
    if gaps.any():
        kept[(starts + gaps.argmax(1))[gaps.any(1)]] = True
    return np.flatnonzero(kept)
