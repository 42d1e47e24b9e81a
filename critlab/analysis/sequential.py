"""Tests that stay valid when seeds are added in batches, with a look at the result after each."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from critlab.analysis.curves import Floats
from critlab.analysis.significance import SPENT, welch
from critlab.schemas.comparisons import Verdict


class Design(NamedTuple):
    """How a study settles its comparisons. It is fixed before the first look."""

    batch: int
    max_seeds: int
    margin: float | None

    @property
    def sizes(self) -> tuple[int, ...]:
        """The seeds a side at each look."""
        return (*range(self.batch, self.max_seeds, self.batch), self.max_seeds)

    def level(self, comparisons: int) -> float:
        """The p value that settles one of so many comparisons, at any look."""
        return pocock_level(self.sizes, SPENT / comparisons)


Both = tuple[Floats, Floats]


class Scores(NamedTuple):
    """One score for each seed of the two sides, turned so that higher is better."""

    method: Floats
    baseline: Floats
    # For a win of the method, and then of the baseline: the other counts with which it must hold,
    # with failed and stopped seeds. None where that side has no finished seed.
    recounts: Sequence[Sequence[Both] | None] = ((), ())
    check: "Scores | None" = None  # by another score, which has to give the same verdict


class Outcome(NamedTuple):
    verdict: Verdict
    p_value: float | None
    interval: tuple[float, float] | None
    doubted: bool = False  # the seeds that count would settle it, but the absent ones stand against

    @property
    def settles(self) -> bool:
        return self.verdict not in ("inconclusive", "incomparable")


@functools.lru_cache(maxsize=256)
def pocock_level(sizes: tuple[int, ...], alpha: float) -> float:
    """The one two-sided level at which looks of these sizes together err with chance `alpha`."""
    low, high = alpha / len(sizes), alpha
    for _ in range(24):
        middle = (low + high) / 2
        too_loose = _chance_of_crossing(sizes, -scipy.special.ndtri(middle / 2)) > alpha
        low, high = (low, middle) if too_loose else (middle, high)
    return low


def _chance_of_crossing(sizes: Sequence[int], bound: float) -> float:
    """That z passes ±`bound` at some look. The sum's density is carried from look to look."""
    nodes, weights = scipy.special.roots_legendre(40 + 3 * len(sizes))
    sums, mass, crossed, before = np.zeros(1), np.ones(1), 0.0, 0
    for size in sizes:
        edge, spread = bound * math.sqrt(size), math.sqrt(size - before)
        crossed += 2 * float(mass @ scipy.special.ndtr((sums - edge) / spread))
        steps = (edge * nodes[:, None] - sums) / spread
        density = np.exp(-(steps**2) / 2) @ mass / (spread * math.sqrt(2 * math.pi))
        sums, mass, before = edge * nodes, density * edge * weights, size
    return crossed


def decide(scores: Scores, level: float, margin: float | None) -> Outcome:
    """One look."""
    outcome = _outcome(scores, level, margin)
    if scores.check and _outcome(scores.check, level, margin).verdict != outcome.verdict:
        return outcome._replace(verdict="incomparable", doubted=False)
    return outcome


@np.errstate(all="ignore")
def _outcome(scores: Scores, level: float, margin: float | None) -> Outcome:
    x, y = scores.method, scores.baseline
    if min(len(x), len(y)) < 2 or not np.isfinite(x.mean() - y.mean()):
        return Outcome("inconclusive", None, None)
    p_value, interval, _ = welch(x, y, level)
    winner = _winner(x, y, level) if p_value < level else None
    if winner is not None:
        recounts = scores.recounts[winner]
        if recounts is not None and all(_winner(*each, level) == winner for each in recounts):
            return Outcome("worse" if winner else "better", p_value, interval)
    close = _within_margin(x, y, level, margin)
    if close and all(
        recounts is not None and all(_within_margin(*each, level, margin) for each in recounts)
        for recounts in scores.recounts
    ):
        return Outcome("equivalent", p_value, welch(x, y, 2 * level).interval)
    return Outcome("inconclusive", p_value, interval, winner is not None or close)


def _winner(x: Floats, y: Floats, level: float) -> int | None:
    return int(x.mean() < y.mean()) if welch(x, y, level).p_value < level else None


def _within_margin(x: Floats, y: Floats, level: float, margin: float | None) -> bool:
    """Both one-sided tests reject exactly when this interval lies inside the margin."""
    return margin is not None and max(map(abs, welch(x, y, 2 * level).interval)) < margin
