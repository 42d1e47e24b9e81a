"""The scores, each of which turns one seed's learning curve into a number.

A new score is one entry in `SCORES`. Its function gets a finite curve that has at least one point
and on which higher is better: `Objective` turns a curve over where lower is.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

FINAL_EVALUATIONS = 10
IN_A_ROW = 3  # evaluations that must reach a threshold, so that one lucky one does not


class Score(NamedTuple):
    title: str  # of a column or an axis
    definition: str  # completes "A seed's score is ...", with {metric}, {threshold} and {best}
    # From the steps, the values and the threshold. None means that it never gets there.
    compute: Callable[["Array", "Array", float], float | None]
    in_steps: bool = False  # it counts the steps to a threshold, so fewer are better
    from_the_start: bool = False  # two curves must begin together to be compared by it
    first_step: int = 0
    # Noise inflates it. Unless both sides are evaluated alike, this other score has to agree.
    checked_by: str | None = None


def _final_mean(steps: "Array", values: "Array", _: float) -> float:
    """The first half never counts, since a short run is still untrained there."""
    last = slice(-FINAL_EVALUATIONS, None)
    return float(values[last][2 * steps[last] >= steps[-1]].mean())


def _area(steps: "Array", values: "Array", _: float) -> float:
    if len(steps) == 1:
        return float(values[0])
    shares = (steps[1:] - steps[:-1]) / (steps[-1] - steps[0])
    above_start = values - values[0]  # so that a constant stays exact
    return float(values[0] + (shares * (above_start[1:] + above_start[:-1]) / 2).sum())


def _steps_to(steps: "Array", values: "Array", threshold: float) -> float | None:
    reached = values >= threshold
    held = reached.copy()
    for ahead in range(1, IN_A_ROW):
        held[:-ahead] &= reached[ahead:]
    return float(steps[held.argmax()]) if held.any() else None


SCORES = {
    "final_mean": Score(
        "Final mean",
        f"the mean of its last {FINAL_EVALUATIONS} values of {{metric}}, of those from the middle "
        "of its run on",
        _final_mean,
    ),
    "auc": Score(
        "Area under the curve",
        "the mean height of its curve of {metric}, by trapezoids",
        _area,
        from_the_start=True,
    ),
    "steps_to": Score(
        "Steps to {threshold}",
        f"the first step from which {IN_A_ROW} values of {{metric}} in a row reach {{threshold}}, "
        "or its last step if they never do",
        _steps_to,
        in_steps=True,
        from_the_start=True,
    ),
    "mean_of_max": Score(
        "Peak",
        "its {best} {metric} after step 0",
        lambda _, values, __: float(values.max()),
        first_step=1,
        checked_by="final_mean",
    ),
}
DEFAULT_SCORE = "final_mean"
