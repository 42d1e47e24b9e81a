"""The mean curve of a group's seeds, with its band."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from critlab.analysis.smoothing import thinned
from critlab.series import Series

Band = Literal["std", "se", "ci", "minmax", "none"]
Floats = NDArray[np.float64]

_BLOCK = 10**6  # values held at once
_MOST_DROPS = 20  # markers on one curve
_PEAK_CANDIDATES = 256


class MeanCurve(NamedTuple):
    x: NDArray[Any]
    mean: Floats
    low: Floats
    high: Floats
    n: NDArray[np.int64]
    drops: NDArray[np.bool_]  # where a seed has just run out

    @property
    def alone(self) -> NDArray[np.bool_]:
        """The points that have no neighbour, which a line cannot show."""
        finite = np.pad(np.isfinite(self.mean), 1)
        return np.asarray(finite[1:-1] & ~finite[:-2] & ~finite[2:])


@np.errstate(all="ignore")
def mean_curve(curves: Sequence[Series], band: Band, max_points: int) -> MeanCurve:
    steps, rough_mean = _rough_mean(curves)
    ends = np.unique([curve.steps[-1] for curve in curves])[:-1]
    drops = np.searchsorted(steps, ends[:: len(ends) // _MOST_DROPS + 1], "right")
    kept = np.unique(np.concatenate([thinned(rough_mean, max_points), drops - 1, drops]))
    parts = []
    for block in np.array_split(kept, 1 + len(kept) * len(curves) // _BLOCK):
        values = _values_at(curves, steps[block])
        n = np.isfinite(values).sum(0)
        mean = np.nansum(values, 0) / n
        parts.append((mean, *_band(values, mean, n, band), n))
    mean, low, high, n = map(np.concatenate, zip(*parts, strict=True))
    return MeanCurve(steps[kept], mean, low, high, n, np.isin(kept, drops))


@np.errstate(all="ignore")
def peak_of_mean(curves: Sequence[Series]) -> tuple[int, float, float] | None:
    """Its step, its value and the deviation there, over the steps that all the curves span."""
    steps, rough_mean = _rough_mean(curves)
    first, last = max(c.steps[0] for c in curves), min(c.steps[-1] for c in curves)
    shared = np.flatnonzero((steps >= first) & (steps <= last))
    if len(shared) > _PEAK_CANDIDATES:
        cutoff = np.partition(rough_mean[shared], -_PEAK_CANDIDATES)[-_PEAK_CANDIDATES]
        above, level = shared[~(rough_mean[shared] <= cutoff)], shared[rough_mean[shared] == cutoff]
        shared = np.union1d(above[:_PEAK_CANDIDATES], level[:1])
    values = _values_at(curves, steps[shared])
    mean = values.mean(0)
    if np.isnan(mean).all():
        return None
    peak = np.nanargmax(mean)
    return int(steps[shared[peak]]), float(mean[peak]), float(values[:, peak].std())


def _values_at(curves: Sequence[Series], steps: NDArray[Any]) -> Floats:
    """A row for each curve: interpolated, and NaN outside its range."""
    values = np.stack([np.interp(steps, *curve, np.nan, np.nan) for curve in curves])
    return np.where(np.isfinite(values), values, np.nan)


def _rough_mean(curves: Sequence[Series]) -> tuple[NDArray[Any], Floats]:
    """Every step of any curve, and the mean there: good enough to choose the steps that matter.

    Where each seed has its own steps, a value for each seed at each step would grow with the
    square of the seeds. But a sum of lines is a line, whose slope changes only at their points.
    """
    steps = curves[0].steps
    if all(np.array_equal(curve.steps, steps) for curve in curves):
        values = np.stack([curve.values for curve in curves])
        finite = np.isfinite(values)
        return steps, values.sum(0, where=finite) / finite.sum(0)
    steps = np.concatenate([curve.steps for curve in curves])
    order = steps.argsort()
    steps, slopes = steps[order], np.concatenate([_slope_changes(curve) for curve in curves])[order]
    distinct = np.append(steps[1:] > steps[:-1], True)
    steps, slopes = steps[distinct], slopes.cumsum(out=slopes)[distinct]
    rises, arrivals = np.zeros((2, len(steps) + 1))
    rises[1:-1] = slopes[:-1] * np.diff(steps)
    for x, y in (curve.finite() for curve in curves):
        if len(x):
            span = [steps.searchsorted(x[0]), steps.searchsorted(x[-1], "right")]
            rises[span] += y[0], -y[-1]
            arrivals[span] += 1, -1
    return steps, rises.cumsum(out=rises)[:-1] / arrivals.cumsum(out=arrivals)[:-1]


def _slope_changes(curve: Series) -> Floats:
    """By how much the slope changes at each point. The line passes over its gaps."""
    finite, changes = np.isfinite(curve.values), np.zeros(len(curve.steps))
    x, y = curve.where(finite)
    changes[finite] = np.diff(np.diff(y) / np.diff(x), prepend=0, append=0)
    return changes


def _band(values: Floats, mean: Floats, n: NDArray[Any], band: Band) -> tuple[Floats, Floats]:
    if band == "minmax":
        return np.fmin.reduce(values), np.fmax.reduce(values)
    width = np.sqrt(np.nansum((values - mean) ** 2, 0) / n)
    if band in ("se", "ci"):
        width /= np.sqrt(n - 1)  # the sample's deviation over √n
    if band == "ci":
        width *= np.take(scipy.special.stdtrit(np.arange(n.max() + 1), 0.975), n - 1)
    return mean - width, mean + width


def against(series: Series, clock: Series) -> Series:
    """The curve over updates or seconds, which `clock` gives by step."""
    x = np.interp(series.steps, *clock)
    last = np.append(x[1:] > x[:-1], True)  # several points may share one count of updates
    return Series(x[last], series.values[last])
