"""Scores for the seeds that have none at the horizon, since leaving them out would flatter."""

from collections.abc import Iterable

import numpy as np

from critlab.analysis.curves import Floats
from critlab.analysis.samples import SHORT, Absent, Sample
from critlab.spec.scores import DEFAULT_SCORE

_ONE_SIDED_95 = 1.645
_LEAST_PERSISTENCE = 0.5


def scores_with(
    sample: Sample, others: Iterable[Sample], *, failed: bool = False, stopped: bool = False
) -> Floats:
    """Its scores, with its failed seeds at their worst, and its stopped ones where they stood.

    Such a seed stands in place of any later run with its number, which is a second throw of the
    dice. `others` are the samples that it is compared with.
    """
    scores, rivals = dict(sample.by_seed), [sample, *others]
    if stopped:
        guide = next((each for each in rivals if each.seeds), sample)
        scores |= {each.seed: _where_it_stood(each, guide) for each in reversed(sample.stopped)}
    if failed:
        scores |= {each.seed: _at_its_worst(each, rivals) for each in sample.failures}
    return np.array(list(scores.values()))


def _at_its_worst(failure: Absent, rivals: list[Sample]) -> float:
    """One that logged nothing gets the worst value that any seed did."""
    objective = rivals[0].objective
    if objective.rule.in_steps:
        return float(max(each.step or 0 for each in rivals))
    values = [failure.mark.low, failure.mark.high] if failure.mark else []
    curves = (curve.values for each in rivals for _, curve in each.seeds)
    values = values or [float(end) for each in curves for end in (each.min(), each.max())]
    return min(values, key=lambda value: objective.sign * value, default=0.0)


@np.errstate(all="ignore")
def _where_it_stood(seed: Absent, guide: Sample) -> float:
    """The guide's mean, plus the seed's last distance from it, scaled up to the horizon."""
    objective, mark, horizon = guide.objective, seed.mark, guide.step
    assert mark
    alike = (seed.marked_by.sign, seed.marked_by.threshold) == (objective.sign, objective.threshold)
    known = alike and objective.score in mark.scores
    own = mark.scores[objective.score] if known else None
    if objective.rule.in_steps:
        if own is not None:
            return min(own, horizon or own)
        if not guide.seeds or (known and mark.step >= SHORT * (horizon or 0)):
            return float(horizon or mark.step)
    # Where its own score says nothing yet, the height of its curve says how it stood.
    by = objective if own is not None else objective.by(DEFAULT_SCORE)
    stood = mark.scores.get(by.score)
    if stood is None or not guide.seeds:
        return mark.last if stood is None else stood
    curves = (guide.whole[run.id] for run, _ in guide.seeds)
    cut = (
        each.where(slice(max(each.steps.searchsorted(mark.step, "right"), 1))) for each in curves
    )
    then = np.array([score for each in cut if (score := by.score_of(each)) is not None] or [stood])
    now, distance = guide.scores, by.direction * (stood - then.mean())
    ratio = now.std() / then.std()
    if not (np.ptp(then) and np.ptp(now) and np.isfinite(ratio)):
        if objective.rule.in_steps:  # a height is no number of steps
            return float(horizon or 0) if distance < 0 else float(now.mean())
        ratio = 1.0
    elif len(then) == len(now) == len(guide.seeds):
        ratio *= persistence(by.direction * then, objective.direction * now)
    score = float(now.mean() + objective.direction * distance * ratio)
    return min(max(score, 0), horizon or 0) if objective.rule.in_steps else score


def persistence(then: Floats, now: Floats) -> float:
    """The most of a distance that can last, as far as the kept seeds tell.

    It is the upper 95% bound of their correlation, by Fisher's transform.
    """
    if len(now) <= 3:
        return 1.0
    bound = np.arctanh(np.corrcoef(then, now)[0, 1]) + _ONE_SIDED_95 / np.sqrt(len(now) - 3)
    return max(float(np.tanh(bound)), _LEAST_PERSISTENCE) if not np.isnan(bound) else 1.0
