"""The score of one seed, always from raw points."""

from critlab.schemas.comparisons import Score
from critlab.series import Series

FINAL_EVALUATIONS = 10


def score_of(curve: Series, score: Score) -> float:
    """The curve is finite, and has a point."""
    return float(curve.values.max()) if score == "mean_of_max" else final_mean(curve)


def final_mean(curve: Series) -> float:
    """Of the last evaluations, but none from the first half, where a short run is untrained."""
    steps, values = curve.where(slice(-FINAL_EVALUATIONS, None))
    return float(values[2 * steps >= steps[-1]].mean())
