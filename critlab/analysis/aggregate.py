"""Across tasks, after Agarwal et al. 2021: IQM, probability of improvement, profiles."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from critlab.analysis.curves import Floats
from critlab.analysis.scores import Scored, shared_steps
from critlab.analysis.verdicts import pairs_of
from critlab.schemas.comparisons import Aggregate, Estimate, Improvement, Overall, Score

RESAMPLES = 2000
THRESHOLDS = 101

Normalisation = Literal["baseline", "none"]


def iqm(*tasks: Floats) -> Any:
    scores = np.sort(np.concatenate(tasks, -1))
    cut = scores.shape[-1] // 4
    return scores[..., cut : scores.shape[-1] - cut].mean(-1)


def improvement(*tasks: Floats) -> Any:
    """The first half of the samples are one method's tasks, and the second the other's."""
    pairs = zip(tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :], strict=True)
    wins = [np.sign(x[..., :, None] - y[..., None, :]).mean((-2, -1)) for x, y in pairs]
    return (np.mean(wins, 0) + 1) / 2


def profile(tasks: Sequence[Floats], thresholds: Floats) -> Floats:
    return np.mean([(task[:, None] > thresholds).mean(0) for task in tasks], 0)  # type: ignore[no-any-return]


def estimate(statistic: Callable[..., Any], tasks: Sequence[Floats]) -> Estimate:
    """With a stratified percentile bootstrap: BCa has no answer for constant scores."""
    value = float(statistic(*tasks))
    if min(map(len, tasks)) < 2:
        return Estimate(value=value, interval=None)
    rng = np.random.default_rng(0)
    draws = [rng.choice(task, (RESAMPLES, len(task))) for task in tasks]
    batch = max(1, 10**6 // max(map(len, tasks)) ** 2)  # `improvement` compares every pair of seeds
    resampled = [
        statistic(*(each[first : first + batch] for each in draws))
        for first in range(0, RESAMPLES, batch)
    ]
    low, high = np.percentile(np.concatenate(resampled), [2.5, 97.5])
    return Estimate(value=value, interval=(float(low), float(high)))


@np.errstate(all="ignore")
def aggregate(
    scored: Sequence[Scored], score: Score, baseline: str | None, normalisation: Normalisation
) -> Aggregate:
    pairs = dict.fromkeys((a.group.label, b.group.label) for a, b in pairs_of(scored, baseline))
    by_label: dict[str, dict[str, Scored]] = defaultdict(dict)
    for each in scored:
        if each.runs:
            by_label[each.group.label][each.group.env] = each
    if not by_label:
        return Aggregate(normalisation="There are no scores yet.")
    reference = baseline if baseline and baseline in by_label else next(iter(by_label))
    envs, until = list(by_label[reference]), shared_steps(scored)
    scales, stated = {}, "Scores are not normalised."
    if normalisation == "baseline":
        scales = {env: _scale(by_label[reference][env], score, until.get(env)) for env in envs}
        stated = f"On each task, 0 is where {reference} starts and 1 is its mean score."
        if raw := [env for env in envs if not scales[env]]:
            stated += f" It has gained nothing on {', '.join(raw)}, so scores there are raw."

    def normalised(each: Scored) -> Floats:
        start, gain = scales.get(each.group.env) or (0.0, 1.0)
        return (each.per_seed(score, until.get(each.group.env)) - start) / gain

    scores = {
        label: [normalised(own[env]) for env in envs]
        for label, own in by_label.items()
        if own.keys() >= set(envs)
    }
    everything = np.concatenate([task for tasks in scores.values() for task in tasks])
    thresholds = np.linspace(min(everything.min(), 0), everything.max(), THRESHOLDS)
    return Aggregate(
        normalisation=stated,
        envs=envs,
        provisional=any(each.provisional for each in scored),
        left_out=[label for label in by_label if label not in scores],
        thresholds=thresholds.tolist(),
        groups=[
            Overall(
                label=label, iqm=estimate(iqm, tasks), profile=profile(tasks, thresholds).tolist()
            )
            for label, tasks in scores.items()
        ],
        improvements=[
            Improvement(
                method=a, baseline=b, probability=estimate(improvement, scores[a] + scores[b])
            )
            for a, b in pairs
            if a in scores and b in scores
        ],
    )


def _scale(reference: Scored, score: Score, until: int | None) -> tuple[float, float] | None:
    start = float(np.mean([curve.values[0] for curve in reference.curves]))
    gain = float(reference.per_seed(score, until).mean()) - start
    return (start, gain) if gain > 0 else None
