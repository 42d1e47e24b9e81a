"""The table of scores, and what it allows one to say."""

from collections.abc import Sequence

import numpy as np

from critlab.analysis.groups import other_differences, pairings
from critlab.analysis.scores import Scored
from critlab.analysis.significance import ALPHA, holm, welch
from critlab.errors import InvalidInput, suggestion
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Comparison, Score, Summary

FEW_SEEDS = 10
_FEW = (
    "So few seeds settle little: with five a side, a true gain of one standard deviation is found "
    "29% of the time. Inconclusive does not mean equal."
)


def number(value: float) -> str:
    return f"{value:,.2f}" if 0.1 <= abs(value) < 1e9 or value == 0 else f"{value:.3g}"


def pairs_of(scored: Sequence[Scored], baseline: str | None) -> list[tuple[Scored, Scored]]:
    by_group = {each.group: each for each in scored}
    labels = list(dict.fromkeys(group.label for group in by_group))
    if baseline is not None and baseline not in labels:
        fix = suggestion(baseline, labels, f"The labels are: {', '.join(labels) or 'none yet'}.")
        raise InvalidInput(f"No group is labelled {baseline!r}.", fix, field="baseline")
    return [(by_group[one], by_group[other]) for one, other in pairings(list(by_group), baseline)]


@np.errstate(all="ignore")
def summarise(scored: Sequence[Scored], metric: str, score: Score, baseline: str | None) -> Summary:
    comparisons = [_compare(*pair, score) for pair in pairs_of(scored, baseline)]
    tested = [each for each in comparisons if each.p_value is not None]
    for each, adjusted in zip(tested, holm([each.p_value or 0 for each in tested]), strict=True):
        each.p_adjusted = adjusted
        if adjusted < ALPHA and each.difference:
            each.verdict = "better" if each.difference > 0 else "worse"
    for each in comparisons:
        each.text = _in_words(each)
    rows = [each.row() for each in scored]
    notes = [_FEW] if any(min(c.n, c.n_baseline) < FEW_SEEDS for c in tested) else []
    if not any(row.n for row in rows):
        others = {name for each in scored for run in each.group.runs for name in run.metrics}
        choice = (
            f" Choose another metric: {', '.join(sorted(others))}." if others - {metric} else ""
        )
        notes.append(f"No run has {metric} yet.{choice}")
    elif not comparisons and len({row.label for row in rows}) > 1:
        notes.append("No group has a baseline of its own here. Choose one, to get verdicts.")
    return Summary(metric=metric, score=score, rows=rows, comparisons=comparisons, notes=notes)


def _compare(one: Scored, other: Scored, score: Score) -> Comparison:
    result = Comparison(
        env=one.group.env,
        method=one.group.label,
        baseline=other.group.label,
        n=len(one.runs),
        n_baseline=len(other.runs),
        provisional=one.provisional or other.provisional,
        warnings=[*_doubts(one), *_doubts(other)],
    )
    if differing := other_differences(one.group, other.group):
        result.warnings.append(f"The two also differ in {', '.join(differing)}.")
    if one.runs and other.runs:
        result.step = min(one.last_step, other.last_step)
        x, y = one.per_seed(score, result.step), other.per_seed(score, result.step)
        result.difference = float(x.mean() - y.mean())
        if min(len(x), len(y)) > 1 and np.isfinite(result.difference):
            result.p_value, result.interval, result.seeds_needed = welch(x, y)
    return result


def _doubts(side: Scored) -> list[str]:
    label, doubts = side.group.label, []
    to_come = {run.id for run in side.group.runs if run.status in ACTIVE}
    if lost := [why for run, why in side.left_out.items() if run not in to_come]:
        doubts.append(f"Not counted for {label}: {'; '.join(lost)}.")
    if inactive := side.inactive_meta_critics:
        doubts.append(
            f"The meta-critic went inactive in {inactive} of {len(side.runs)} {label} runs. "
            "From then on, such a run trains as its baseline does."
        )
    if stuck := sum(bool(run.meta_critic and run.meta_critic.overwhelming) for run in side.runs):
        doubts.append(
            f"In {stuck} of {len(side.runs)} {label} runs the critic's gradient has vanished, "
            "and only the meta-critic moves the actor."
        )
    if len({run.seed for run in side.runs}) < len(side.runs):
        doubts.append(f"{label} has a seed more than once, and copies are no independent evidence.")
    return doubts


def _in_words(c: Comparison) -> str:
    seeds = f"{c.n} against {c.n_baseline} seeds"
    if c.difference is None or c.interval is None or c.p_adjusted is None:
        return f"{c.method} against {c.baseline}: no test yet. It takes two seeds a side ({seeds})."
    claim = {
        "better": f"{c.method} is better than {c.baseline}",
        "worse": f"{c.method} is worse than {c.baseline}",
        "inconclusive": f"{c.method} against {c.baseline} is inconclusive",
    }[c.verdict]
    text = (
        f"{claim}: the difference is {number(c.difference)} (95% interval {number(c.interval[0])} "
        f"to {number(c.interval[1])}; adjusted p = {c.p_adjusted:.2g}; {seeds})."
    )
    if c.verdict == "inconclusive" and c.seeds_needed:
        alone = (
            ", if it were the only comparison" if c.seeds_needed <= min(c.n, c.n_baseline) else ""
        )
        text += f" A difference of this size takes about {c.seeds_needed:,} seeds a side{alone}."
    return text + (f" Provisional, at step {c.step:,}." if c.provisional else "")
