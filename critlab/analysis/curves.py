"""The mean curve of a group's seeds, with its band."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from critlab.analysis.smoothing import thinned
from critlab.series import Series

Band = Literal["std", "se", "ci", "minmax", "none"]
Floats = NDArray[np.float64]


class MeanCurve(NamedTuple):
    x: NDArray[Any]
    mean: Floats
    low: Floats
    high: Floats
    n: NDArray[np.int64]
    drops: NDArray[np.bool_]  # where a seed has just run out


def aligned(curves: Sequence[Series]) -> tuple[NDArray[Any], Floats]:
    """Every step of any curve, and a row for each curve: interpolated, NaN outside its range."""
    steps = curves[0].steps
    if all(np.array_equal(curve.steps, steps) for curve in curves):
        values = np.stack([curve.values for curve in curves])
    else:
        steps = np.unique(np.concatenate([curve.steps for curve in curves]))
        values = np.stack([np.interp(steps, *curve, np.nan, np.nan) for curve in curves])
    return steps, np.where(np.isfinite(values), values, np.nan)


@np.errstate(all="ignore")
def mean_curve(curves: Sequence[Series], band: Band, max_points: int) -> MeanCurve:
    steps, values = aligned(curves)
    n = np.isfinite(values).sum(0)
    mean = np.nansum(values, 0) / n
    ends = [curve.steps[-1] for curve in curves if curve.steps[-1] < steps[-1]]
    drops = np.searchsorted(steps, ends, "right")
    kept = np.unique(np.concatenate([thinned(mean, max_points), drops - 1, drops]))
    low, high = _band(values[:, kept], mean[kept], n[kept], band)
    return MeanCurve(steps[kept], mean[kept], low, high, n[kept], np.isin(kept, drops))


def _band(values: Floats, mean: Floats, n: NDArray[Any], band: Band) -> tuple[Floats, Floats]:
    if band == "minmax":
        return np.fmin.reduce(values), np.fmax.reduce(values)
    width = np.sqrt(np.nansum((values - mean) ** 2, 0) / n)
    if band in ("se", "ci"):
        width /= np.sqrt(n - 1)  # the sample's deviation over √n
    if band == "ci":
        width *= np.take(special.stdtrit(np.arange(n.max() + 1), 0.975), n - 1)
    return mean - width, mean + width


def against(series: Series, clock: Series) -> Series:
    """The curve over updates or seconds, which `clock` gives by step."""
    x = np.interp(series.steps, *clock)
    last = np.append(x[1:] > x[:-1], True)  # several points may share one count of updates
    return Series(x[last], series.values[last])
