"""The tests, Holm's correction, and the seeds that a difference needs."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from critlab.analysis.curves import Floats

ALPHA, POWER = 0.05, 0.8
# What settling and the ranking spend of that 5%. The rest is a reserve: on a few seeds whose scores
# fall into two humps, Welch's test errs more often than it says, and names a winner in 5.5%.
SPENT = 0.04
MOST_SEEDS = 10_000
PERMUTATIONS = 9999


class Test(NamedTuple):
    p_value: float
    interval: tuple[float, float]
    seeds_needed: int | None


def welch(x: Floats, y: Floats, alpha: float = ALPHA) -> Test:
    """Each side needs two scores. The interval covers 1 - `alpha`."""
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
    margin = float(scipy.special.stdtrit(freedom, 1 - alpha / 2)) * error
    return Test(
        float(2 * scipy.special.stdtr(freedom, -abs(difference) / error)),
        ((difference - margin) * scale, (difference + margin) * scale),
        seeds_needed(abs(difference) / math.sqrt(variances.mean())),
    )


def seeds_needed(effect: float) -> int | None:
    """A side, for one test to find a true gain of `effect` deviations four times in five."""
    spread = scipy.special.ndtri(1 - ALPHA / 2) + scipy.special.ndtri(POWER)
    if effect * math.sqrt(MOST_SEEDS / 2) < spread:
        return None
    n = max(2, int(2 * (spread / effect) ** 2)) + np.arange(6)  # t needs a few more than z
    critical = scipy.special.stdtrit(2 * n - 2, 1 - ALPHA / 2)
    power = 1 - scipy.special.nctdtr(2 * n - 2, min(effect, 20) * np.sqrt(n / 2), critical)
    return int(n[np.argmax(power >= POWER)])


def permutation_test(tasks: Sequence[tuple[Floats, Floats]]) -> tuple[float, float]:
    """The probability that an x beats a y of its task, and its two-sided p value.

    Seeds are permuted within each task. The draws depend on the scores' ranks alone, so the order
    of seeds, tasks and sides changes nothing.
    """
    ranked = [_ranks(x, y) for x, y in tasks]
    lead = math.fsum(_lead(sum(x), len(x), len(y)) for x, y in ranked)
    arranged = min(sorted(ranked), sorted((y, x) for x, y in ranked))
    permuted = sum(
        _permuted_leads(tuple(sorted(x + y)), len(x), index)
        for index, (x, y) in enumerate(arranged)
    )
    as_large = np.count_nonzero(np.abs(permuted) >= abs(lead) - 1e-9)
    return 0.5 + lead / len(tasks), (1 + int(as_large)) / (1 + PERMUTATIONS)


def _ranks(x: Floats, y: Floats) -> tuple[list[float], list[float]]:
    """Of each side among both, from 0 and sorted. Ties share their mean rank."""
    pooled = np.sort(np.append(x, y))
    first, second = (
        (pooled.searchsorted(side) + pooled.searchsorted(side, "right") - 1) / 2
        for side in (np.sort(x), np.sort(y))
    )
    return first.tolist(), second.tolist()


def _lead(rank_sum: Any, n: int, others: int) -> Any:
    """The share of seed pairs that the side with `n` seeds wins, less a half."""
    return (rank_sum - n * (n + others - 1) / 2) / (n * others)


@functools.lru_cache(maxsize=64)  # without ties, pairs with as many seeds have the same ranks
def _permuted_leads(ranks: tuple[float, ...], n: int, seed: int) -> Floats:
    rng, batches = np.random.default_rng(seed), 1 + PERMUTATIONS * len(ranks) // 10**6
    sums = [
        rng.permuted(np.tile(ranks, (len(batch), 1)), axis=1)[:, :n].sum(1)
        for batch in np.array_split(np.arange(PERMUTATIONS), batches)
    ]
    return _lead(np.concatenate(sums), n, len(ranks) - n)  # type: ignore[no-any-return]


def holm(p_values: ArrayLike) -> Floats:
    given = np.asarray(p_values, float)
    order = np.argsort(given)
    raised = given[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(raised).clip(max=1)[np.argsort(order)]
