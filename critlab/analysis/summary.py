"""The table of scores, with the verdicts that it allows."""

from collections.abc import Container

import numpy as np

from critlab.analysis import caveats, settled
from critlab.analysis.answers import answer, contests
from critlab.analysis.curves import peak_of_mean
from critlab.analysis.evidence import Evidence, Sample
from critlab.analysis.settled import Settling
from critlab.analysis.verdicts import compare, compare_across_tasks
from critlab.schemas.comparisons import Row, Score, Summary

FEW_SEEDS = 10
_FEW = (
    "So few seeds settle little: with five a side, a true gain of one standard deviation is found "
    "29% of the time. Inconclusive does not mean equal."
)


def summarise(
    evidence: Evidence,
    score: Score,
    envs: Container[str],
    labels: Container[str],
    settling: Settling | None = None,
) -> Summary:
    """Of these tasks and labels. Every test is corrected for the whole study all the same."""
    samples = [sample for sample in evidence.on(envs).samples if sample.label in labels]
    comparisons, overall = (
        compare(evidence.pairs, score),
        compare_across_tasks(evidence.pairs, score),
    )
    if settling:
        settled.overlay(comparisons, evidence, score, settling)
        for each in overall:
            settled.mark_unplanned(each)
    paired = any(each.env in envs for each in comparisons)
    comparisons = [c for c in comparisons if c.method in labels and c.baseline in labels]
    on_show = {(each.method, each.baseline) for each in comparisons if each.env in envs}
    overall = [each for each in overall if (each.method, each.baseline) in on_show]
    on_all_tasks = (each for each in comparisons if (each.method, each.baseline) in on_show)
    answers = [answer(own) for own in contests(on_all_tasks, overall)]
    comparisons = [each for each in comparisons if each.env in envs]
    tested = [each for each in comparisons if each.p_value is not None and each.looks is None]
    notes = [_FEW] if any(min(c.n, c.n_baseline) < FEW_SEEDS for c in tested) else []
    logged = {name for each in samples for run in each.group.runs for name in run.metrics}
    if samples and evidence.metric not in logged:
        choice = f" Choose another metric: {', '.join(sorted(logged))}." if logged else ""
        notes.append(f"No run has {evidence.metric} yet.{choice}")
    elif paired and not comparisons:
        notes.append("Every comparison here has a side that is hidden.")
    elif not comparisons and len({each.label for each in samples}) > 1:
        notes.append("No group has a baseline of its own here. Choose one, to get verdicts.")
    return Summary(
        metric=evidence.metric,
        score=score,
        answers=answers,
        rows=[_row(sample) for sample in samples],
        comparisons=comparisons,
        overall=overall,
        notes=notes,
    )


@np.errstate(all="ignore")
def _row(sample: Sample) -> Row:
    row = Row(
        env=sample.group.env,
        method=sample.group.method,
        label=sample.label,
        n=len(sample.seeds),
        provisional=sample.provisional,
        left_out=sample.left_out,
        inactive_meta_critics=caveats.inactive_meta_critics(sample),
        warnings=caveats.of_sample(sample),
    )
    if curves := [seed.curve for seed in sample.seeds]:
        peaks, finals = sample.scores("mean_of_max"), sample.scores("final_mean")
        row.mean_of_max, row.std_of_max = float(peaks.mean()), float(peaks.std())
        row.final_mean, row.final_std = float(finals.mean()), float(finals.std())
        row.step, row.partial = sample.step, sample.partial
        row.last_step = min(int(curve.steps[-1]) for curve in curves)
        if peak := peak_of_mean(curves):
            row.step_at_max, row.max_of_mean, row.std_at_max = peak
    return row
