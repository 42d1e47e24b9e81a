"""Across tasks, after Agarwal et al. 2021: IQM, probability of improvement, profiles."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from critlab.analysis import caveats
from critlab.analysis.curves import Floats
from critlab.analysis.evidence import Pair, Sample, gather
from critlab.analysis.groups import Group
from critlab.analysis.pairing import pairings
from critlab.analysis.verdicts import by_labels
from critlab.schemas.comparisons import Aggregate, Estimate, Improvement, Overall, Score
from critlab.series import Series

RESAMPLES = 2000
THRESHOLDS = 101
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")

Normalisation = Literal["baseline", "none"]


def iqm(*tasks: Floats) -> Any:
    scores = np.sort(np.concatenate(tasks, -1))
    cut = scores.shape[-1] // 4
    return scores[..., cut : scores.shape[-1] - cut].mean(-1)


def improvement(*tasks: Floats) -> Any:
    """The first half of the samples are one method's tasks, and the second the other's."""
    pairs = zip(tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :], strict=True)
    return np.mean([_share_won(x, y) for x, y in pairs], 0)


def _share_won(x: Floats, y: Floats) -> Any:
    """Of the pairs in each row, ties counting half. Counting values spares forming the pairs."""
    levels = np.unique(y)
    codes = levels.searchsorted(y).reshape(-1, y.shape[-1])
    below = np.zeros((len(codes), len(levels) + 1))
    np.add.at(below, (np.arange(len(codes))[:, None], codes + 1), 1)
    below, rows = below.cumsum(1), x.reshape(len(codes), -1)
    wins = sum(np.take_along_axis(below, levels.searchsorted(rows, side), 1) for side in _SIDES)
    return np.mean(wins, 1).reshape(x.shape[:-1]) / (2 * y.shape[-1])


def profile(tasks: Sequence[Floats], thresholds: Floats) -> Floats:
    return np.mean([(task[:, None] > thresholds).mean(0) for task in tasks], 0)  # type: ignore[no-any-return]


def estimate(statistic: Callable[..., Any], tasks: Sequence[Floats]) -> Estimate:
    """With a stratified percentile bootstrap: BCa has no answer for constant scores."""
    value = float(statistic(*tasks))
    if min(map(len, tasks)) < 2:
        return Estimate(value=value, interval=None)
    rng = np.random.default_rng(0)
    batch = max(1, 10**6 // sum(map(len, tasks)))
    resampled = [
        statistic(*(rng.choice(task, (min(batch, RESAMPLES - done), len(task))) for task in tasks))
        for done in range(0, RESAMPLES, batch)
    ]
    low, high = np.percentile(np.concatenate(resampled), [2.5, 97.5])
    return Estimate(value=value, interval=(float(low), float(high)))


@np.errstate(all="ignore")
def aggregate(
    groups: Sequence[Group],
    points: Mapping[str, Series],
    metric: str,
    score: Score,
    baseline: str | None,
    normalisation: Normalisation,
) -> Aggregate:
    """Each group counts as it does in a verdict against the reference, so none moves another."""
    compared = gather(groups, pairings(groups, baseline) if groups else [], points, metric)
    scored = [sample for sample in compared.samples if sample.seeds]
    if not scored:
        return Aggregate(normalisation="There are no scores yet.")
    reference = baseline if any(s.label == baseline for s in scored) else scored[0].label
    own = [sample for sample in scored if sample.label == reference]
    usable = {s.group.env: s for s in own if _scale(s, score, normalisation)}

    stated = "Scores are not normalised."
    if normalisation == "baseline":
        stated = f"On each task, 0 is where {reference} starts and 1 is its mean score."
    if flat := [s.group.env for s in own if s.group.env not in usable]:
        stated += f" Left out, since it has gained nothing there: {', '.join(flat)}."
    if lacking := [e for e in dict.fromkeys(g.env for g in groups) if e not in {*usable, *flat}]:
        stated += f" Left out, since {reference} has no score there: {', '.join(lacking)}."

    held: dict[str, list[Pair]] = {reference: [Pair(s, s, s.step) for s in usable.values()]}
    against_reference = gather(groups, pairings(groups, reference), points, metric).pairs
    for pairs in by_labels([pair for pair in against_reference if pair.env in usable]):
        held[pairs[0].method.label] = pairs
    scores, warnings, labels = {}, [], list(dict.fromkeys(group.label for group in groups))
    for label in labels:
        tasks = [_normalised(pair, score, normalisation) for pair in held.get(label, [])]
        if usable and sum(task is not None for task in tasks) == len(usable):
            scores[label] = [task for task in tasks if task is not None]
            warnings += caveats.across_tasks(held[label])

    improvements = []
    for pairs in by_labels(compared.pairs):
        if shared := [pair for pair in pairs if pair.scored]:
            x, y = ([pair.sides[side].scores(score) for pair in shared] for side in (0, 1))
            method, rival = (side.label for side in shared[0].sides)
            chance = estimate(improvement, x + y)
            improvements.append(Improvement(method=method, baseline=rival, probability=chance))
            warnings += caveats.across_tasks(pairs)

    everything = np.concatenate([[0.0], *(task for tasks in scores.values() for task in tasks)])
    highest = everything[1:].max() if scores else 0.0
    thresholds = np.linspace(everything.min(), highest, THRESHOLDS if scores else 0)
    return Aggregate(
        normalisation=stated,
        envs=list(usable),
        provisional=any(sample.provisional for sample in compared.samples),
        left_out=[label for label in labels if usable and label not in scores],
        warnings=list(dict.fromkeys(warnings)),
        thresholds=thresholds.tolist(),
        groups=[
            Overall(
                label=label, iqm=estimate(iqm, tasks), profile=profile(tasks, thresholds).tolist()
            )
            for label, tasks in scores.items()
        ],
        improvements=improvements,
    )


def _normalised(pair: Pair, score: Score, normalisation: Normalisation) -> Floats | None:
    if not (pair.scored and (scale := _scale(pair.baseline, score, normalisation))):
        return None
    start, gain = scale
    return (pair.method.scores(score) - start) / gain


def _scale(
    reference: Sample, score: Score, normalisation: Normalisation
) -> tuple[float, float] | None:
    """Where the reference starts, and what it gains; None if it gains nothing."""
    if normalisation == "none":
        return 0.0, 1.0
    starts = np.array([seed.curve.values[0] for seed in reference.seeds])
    gain = float((reference.scores(score) - starts).mean())
    # The mean of equal values can differ from them by rounding, which is no gain.
    return (float(starts.mean()), gain) if gain > 1e-12 * abs(starts).max() else None
