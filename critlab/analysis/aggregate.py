"""Across tasks, after Agarwal et al. 2021: IQM, probability of improvement, profiles."""

from collections.abc import Callable, Collection, Container, Sequence
from typing import Any, Literal

import numpy as np

from critlab.analysis import caveats
from critlab.analysis.curves import Floats
from critlab.analysis.evidence import Evidence, Pair
from critlab.analysis.groups import Group
from critlab.analysis.samples import Sample
from critlab.analysis.verdicts import by_labels
from critlab.schemas.comparisons import Aggregate, Estimate, Improvement, Overall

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
    evidence: Evidence,
    compared_pairs: Sequence[Pair],
    baseline: str | None,
    normalisation: Normalisation,
    shown_envs: Container[str],
    shown_labels: Container[str],
) -> Aggregate:
    """Each group counts as it does in a verdict against the reference, so none moves another."""
    groups = [group for group in evidence.groups if group.env in shown_envs]
    samples = [evidence.sample(group) for group in groups]
    if not (scored := [sample for sample in samples if sample.seeds]):
        return Aggregate(normalisation="There are no scores yet.")
    reference = next((s for s in scored if s.label == baseline), scored[0]).label
    own = {sample.group.env: sample for sample in scored if sample.label == reference}
    envs = [env for env, sample in own.items() if _scale(sample, normalisation)]

    shown = (group for group in groups if group.env in envs and group.label in shown_labels)
    scores, warnings = {}, []
    for tasks in by_labels(evidence.pair(group, own[group.env].group) for group in shown).values():
        normalised = [_normalised(pair, normalisation) for pair in tasks]
        if len(usable := [task for task in normalised if task is not None]) == len(envs):
            scores[tasks[0].method.label] = usable
            warnings += _warnings(tasks)
    on_show = (
        pair
        for pair in compared_pairs
        if pair.env in shown_envs and all(side.label in shown_labels for side in pair.sides)
    )
    compared = [tasks for tasks in by_labels(on_show).values() if any(p.testable for p in tasks)]
    warnings += [warning for tasks in compared for warning in _warnings(tasks)]

    labels = list(dict.fromkeys(g.label for g in groups if g.label in shown_labels))
    thresholds = _thresholds([task for tasks in scores.values() for task in tasks])
    return Aggregate(
        normalisation=_scale_text(reference, normalisation, groups, own, envs),
        envs=envs,
        provisional=any(sample.provisional for sample in samples),
        left_out=[label for label in labels if envs and label not in scores],
        warnings=list(dict.fromkeys(warnings)),
        thresholds=thresholds.tolist(),
        groups=[
            Overall(
                label=label,
                iqm=estimate(iqm, scores[label]),
                profile=profile(scores[label], thresholds).tolist(),
            )
            for label in labels
            if label in scores
        ],
        improvements=[_improvement(tasks) for tasks in compared],
    )


def _scale_text(
    reference: str,
    normalisation: Normalisation,
    groups: Sequence[Group],
    scored: Collection[str],
    usable: Collection[str],
) -> str:
    """How scores are scaled, and which tasks are left out, given those of the reference."""
    text = "Scores are not normalised."
    if normalisation == "baseline":
        text = f"On each task, 0 is where {reference} starts and 1 is its mean score."
    if flat := [env for env in scored if env not in usable]:
        text += f" Left out, since it has gained nothing there: {', '.join(flat)}."
    if lacking := dict.fromkeys(group.env for group in groups if group.env not in scored):
        text += f" Left out, since {reference} has no score there: {', '.join(lacking)}."
    return text


def _thresholds(tasks: Sequence[Floats]) -> Floats:
    if not tasks:
        return np.array([])
    everything = np.concatenate(tasks)
    return np.linspace(min(everything.min(), 0), everything.max(), THRESHOLDS)


def _warnings(tasks: Sequence[Pair]) -> list[str]:
    conditions = caveats.by_task(tasks, lambda pair: pair.fairness.conditions, everywhere=True)
    return caveats.across_tasks(tasks) + conditions


def _improvement(tasks: Sequence[Pair]) -> Improvement:
    x, y = zip(*(pair.merits() for pair in tasks if pair.testable), strict=True)
    method, baseline = (side.label for side in tasks[0].sides)
    return Improvement(method=method, baseline=baseline, probability=estimate(improvement, x + y))


def _normalised(pair: Pair, normalisation: Normalisation) -> Floats | None:
    is_reference = pair.method.group is pair.baseline.group
    if not ((pair.testable or is_reference) and (scale := _scale(pair.baseline, normalisation))):
        return None
    start, gain = scale
    return (pair.method.scores - start) / gain


def _scale(reference: Sample, normalisation: Normalisation) -> tuple[float, float] | None:
    """The score that the reference has untrained, and its change; None if it gains nothing."""
    if normalisation == "none":
        return 0.0, 1.0
    starts = np.array([seed.curve.values[0] for seed in reference.seeds])
    if reference.objective.rule.in_steps:
        starts = np.array([float(reference.step or 0)])
    change = float(reference.scores.mean() - starts.mean())
    # The mean of equal values can differ from them by rounding, which is no gain.
    gains = reference.objective.direction * change > 1e-12 * abs(starts).max()
    return (float(starts.mean()), change) if gains else None
