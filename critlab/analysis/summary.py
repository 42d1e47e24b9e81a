"""The table of scores, with the verdicts and the ranking that it allows."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from critlab.analysis import caveats, settled
from critlab.analysis.answers import answer, contests
from critlab.analysis.curves import peak_of_mean
from critlab.analysis.evidence import Evidence, Pair
from critlab.analysis.groups import Group, shown
from critlab.analysis.phrases import listed
from critlab.analysis.ranking import rank
from critlab.analysis.samples import Sample
from critlab.analysis.settled import Settling
from critlab.analysis.verdicts import compare, compare_across_tasks
from critlab.schemas.comparisons import Comparison, Row, Summary
from critlab.schemas.runs import Run
from critlab.series import RETURN, SYSTEM, TRAIN_RETURN, Series
from critlab.spec.objective import Objective

FEW_SEEDS = 10
_FEW = (
    "So few seeds settle little: with five a side, a true gain of one standard deviation is found "
    "29% of the time. Inconclusive does not mean equal."
)


class Asked(NamedTuple):
    """The comparisons of a study."""

    pairs: list[Pair]
    removed: list[Group]
    removed_pairs: list[Pair]  # those in which one of them took part
    settling: Settling | None  # if the view is by the objective that it settles


def summarise(
    evidence: Evidence, asked: Asked, own: Objective, envs: Container[str], labels: Container[str]
) -> Summary:
    """Of these tasks and labels. Every test is corrected for the whole study all the same."""
    samples = [s for s in evidence.samples if s.group.env in envs and s.label in labels]
    every = _comparisons(evidence, asked)
    overall = compare_across_tasks(asked.pairs, every, asked.removed_pairs)
    rankings = rank(evidence, labels, asked.removed, [*every, *overall])
    comparisons = [c for c in every if c.method in labels and c.baseline in labels]
    on_show = {(each.method, each.baseline) for each in comparisons if each.env in envs}
    overall = [each for each in overall if (each.method, each.baseline) in on_show]
    on_all_tasks = (each for each in comparisons if (each.method, each.baseline) in on_show)
    answers = [answer(own) for own in contests(on_all_tasks, overall)]
    comparisons = [each for each in comparisons if each.env in envs]
    tested = [each for each in comparisons if each.p_value is not None and each.looks is None]
    notes = [_FEW] if any(min(c.n, c.n_baseline) < FEW_SEEDS for c in tested) else []
    if not comparisons and any(each.env in envs for each in every):
        notes.append("Every comparison here has a side that is hidden.")
    elif not comparisons and len({each.label for each in samples}) > 1:
        notes.append("No arm has a baseline of its own here. Choose one, to see differences.")
    return Summary(
        objective=own,
        **evidence.objective.model_dump(),
        ranking=[each for each in rankings if each.env is None or each.env in envs],
        answers=answers,
        rows=[_row(sample) for sample in samples],
        comparisons=comparisons,
        overall=overall,
        notes=[*_split_seeds(sample.group for sample in samples), *notes],
    )


def unlogged(runs: Sequence[Run], metric: str) -> list[str]:
    """Says so from the first finished run on, if the objective's metric is nowhere."""
    logged = sorted({name for run in runs for name in run.metrics if not name.startswith(SYSTEM)})
    if metric in logged or (metric == RETURN and TRAIN_RETURN in logged):
        return []
    if not any(run.status == "succeeded" for run in runs):
        return [f"No run has {metric} yet."] if runs else []
    found = f"They log {listed(logged, 30)}." if logged else "They log nothing."
    return [f"No run logs {metric}, so nothing has a score. {found}"]


def _comparisons(evidence: Evidence, asked: Asked) -> list[Comparison]:
    """A planned comparison has the verdict of its last look, in place of the ordinary one."""
    found = compare(asked.pairs, asked.removed_pairs)
    if not (settling := asked.settling):
        return found
    planned = set(settled.pairs_to_settle(evidence.groups, settling.arms))
    return [
        settled.comparison(pair, settling)
        if (pair.method.group, pair.baseline.group) in planned
        else ordinary
        for pair, ordinary in zip(asked.pairs, found, strict=True)
    ]


def _split_seeds(groups: Iterable[Group]) -> list[str]:
    """A config that holds each run's own folder, say, makes a group of each run."""
    rivals = defaultdict(list)
    for group in (each for each in groups if each.external and each.arms_of_method > 1):
        rivals[group.method, group.env].append(group)
    keys: dict[str, list[str]] = defaultdict(list)
    for (method, _), each in rivals.items():
        seeds = [run.seed for group in each for run in group.runs]
        if len(set(seeds)) == len(seeds) == len(each):
            apart = (k for k in each[0].distinct if len({shown(g.distinct[k]) for g in each}) > 1)
            keys[method] += apart
    return [
        f"Each seed of {method} is an arm of its own, since their configs differ in "
        f"{listed(names)}. Leave out of `config` whatever is not a setting."
        for method, names in keys.items()
    ]


@np.errstate(all="ignore")
def _row(sample: Sample) -> Row:
    row = Row(
        env=sample.group.env,
        method=sample.group.method,
        label=sample.label,
        n=sample.n,
        provisional=sample.provisional,
        left_out=sample.left_out,
        inactive_meta_critics=caveats.inactive_meta_critics(sample),
        warnings=caveats.of_sample(sample),
        metric=sample.objective.metric,
    )
    if not sample.seeds:
        return row
    row.score, row.score_std = _mean_and_deviation(sample)
    row.mean_of_max, row.std_of_max = _mean_and_deviation(sample.by("mean_of_max"))
    row.final_mean, row.final_std = _mean_and_deviation(sample.by("final_mean"))
    row.step, row.partial = sample.step, sample.partial
    row.last_step = min(int(curve.steps[-1]) for _, curve in sample.seeds)
    sign = sample.objective.sign
    if peak := peak_of_mean([Series(steps, sign * values) for _, (steps, values) in sample.seeds]):
        row.step_at_max, row.max_of_mean, row.std_at_max = peak[0], sign * peak[1], peak[2]
    return row


def _mean_and_deviation(sample: Sample) -> tuple[float | None, float | None]:
    scores = sample.scores
    return (float(scores.mean()), float(scores.std())) if len(scores) else (None, None)
