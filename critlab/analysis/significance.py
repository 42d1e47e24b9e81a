"""Welch's test, Holm's correction, and the seeds that a difference needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from critlab.analysis.curves import Floats

ALPHA, POWER = 0.05, 0.8
MOST_SEEDS = 10_000


class Test(NamedTuple):
    p_value: float
    interval: tuple[float, float]
    seeds_needed: int | None


def welch(x: Floats, y: Floats) -> Test:
    """Each side needs two scores."""
    scale = float(max(abs(x).max(), abs(y).max())) or 1.0  # so that no square overflows
    x, y = x / scale, y / scale
    difference = float(x.mean() - y.mean())
    if np.ptp(x) == np.ptp(y) == 0:
        # With no spread t is undefined, so take the exact p of the permutation test.
        p = 1.0 if x[0] == y[0] else 2 / math.comb(len(x) + len(y), len(x))
        return Test(p, (difference * scale, difference * scale), None)
    variances, counts = np.array([x.var(ddof=1), y.var(ddof=1)]), np.array([len(x), len(y)])
    shares = variances / counts
    error = math.sqrt(shares.sum())
    freedom = 1 / ((shares / shares.sum()) ** 2 / (counts - 1)).sum()
    margin = float(special.stdtrit(freedom, 1 - ALPHA / 2)) * error
    return Test(
        float(2 * special.stdtr(freedom, -abs(difference) / error)),
        ((difference - margin) * scale, (difference + margin) * scale),
        seeds_needed(abs(difference) / math.sqrt(variances.mean())),
    )


def seeds_needed(effect: float) -> int | None:
    """A side, for one test to find a true gain of `effect` deviations four times in five."""
    spread = special.ndtri(1 - ALPHA / 2) + special.ndtri(POWER)
    if effect * math.sqrt(MOST_SEEDS / 2) < spread:
        return None
    n = max(2, int(2 * (spread / effect) ** 2)) + np.arange(6)  # t needs a few more than z
    critical = special.stdtrit(2 * n - 2, 1 - ALPHA / 2)
    power = 1 - special.nctdtr(2 * n - 2, min(effect, 20) * np.sqrt(n / 2), critical)
    return int(n[np.argmax(power >= POWER)])


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    raised = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return [float(p) for p in np.maximum.accumulate(raised).clip(max=1)[np.argsort(order)]]
