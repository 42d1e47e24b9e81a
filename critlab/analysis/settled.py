"""The verdicts of a study that settles its comparisons: each is that of its last look."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from critlab.analysis import caveats
from critlab.analysis.evidence import Evidence, Pair
from critlab.analysis.groups import Group
from critlab.analysis.pairing import Pairing, pairings
from critlab.analysis.sequential import Design, Outcome, Scores
from critlab.analysis.significance import ALPHA
from critlab.analysis.verdicts import number
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Comparison, OverallComparison, Score
from critlab.series import RETURN

SCORE: Score = "mean_of_max"
_UNPLANNED = (
    "Seeds were added until other tests had an answer, and this one was not planned with them, "
    "so its p value may be too small."
)
_DOUBT = (
    "The seeds that finished would settle it, but not with each failed seed scored at the lowest "
    "value that it logged."
)

Key = tuple[str, str, str]  # task, arm, and the baseline's arm


class Settling(NamedTuple):
    design: Design
    arms: Sequence[str]  # in the study's order
    looks: Mapping[Key, Comparison]  # the last of each comparison
    planning: bool


def key_of(method: Group, baseline: Group) -> Key:
    return method.env, method.runs[0].arm or "", baseline.runs[0].arm or ""


def takes_part(group: Group) -> bool:
    """Settling cannot add seeds to outside runs, nor to another study's."""
    return not (group.external or group.included_from)


def pairs_to_settle(groups: Sequence[Group], arms: Sequence[str]) -> list[Pairing]:
    """Each with its own baseline; or, where none has one, all with the first."""
    place = {arm: index for index, arm in enumerate(arms)}
    trained = [group for group in groups if takes_part(group)]
    trained.sort(key=lambda group: place.get(group.runs[0].arm or "", len(place)))
    return pairings(trained) or (pairings(trained, trained[0].label) if trained else [])


def scores_of(pair: Pair) -> Scores:
    at_worst = [
        pair.at_worst(index, SCORE) if side.finished else None
        for index, side in enumerate(pair.sides)
    ]
    return Scores(pair.method.scores(SCORE), pair.baseline.scores(SCORE), at_worst)


def result_of(pair: Pair, look: int, level: float, outcome: Outcome) -> Comparison:
    """What is stored of a look. Its text is written when it is read, as labels may change."""
    x, y = pair.method.scores(SCORE), pair.baseline.scores(SCORE)
    warnings = [*caveats.adjustments(pair), *caveats.of_pair(pair)]
    return Comparison(
        env=pair.env,
        method=pair.method.label,
        baseline=pair.baseline.label,
        verdict=outcome.verdict,
        n=len(x),
        n_baseline=len(y),
        step=pair.step,
        score=x.mean(),
        score_baseline=y.mean(),
        difference=x.mean() - y.mean(),
        interval=outcome.interval,
        p_value=outcome.p_value,
        # On the usual scale: under 0.05 exactly when p is under this look's level.
        p_adjusted=None if outcome.p_value is None else min(outcome.p_value * ALPHA / level, 1),
        provisional=False,
        warnings=[_DOUBT, *warnings] if outcome.doubted else warnings,
        looks=look,
        level=level,
    )


def overlay(
    comparisons: list[Comparison], evidence: Evidence, score: Score, settling: Settling
) -> None:
    """Put the looks' verdicts in place of the ordinary ones, where they test the same thing."""
    pairs, groups = evidence.pairs, [sample.group for sample in evidence.samples]
    as_planned = (evidence.metric, score) == (RETURN, SCORE)
    planned = {key_of(*each) for each in pairs_to_settle(groups, settling.arms)}
    for index, pair in enumerate(pairs):
        if as_planned and key_of(pair.method.group, pair.baseline.group) in planned:
            comparisons[index] = _comparison(pair, settling)
        else:
            mark_unplanned(comparisons[index])


def mark_unplanned(result: Comparison | OverallComparison) -> None:
    others = [each for each in result.warnings if not each.startswith(caveats.LATE_SEEDS)]
    result.warnings = [*others, _UNPLANNED] if result.p_value is not None else others


def _comparison(pair: Pair, settling: Settling) -> Comparison:
    """Nothing that has happened since the last look shows, or the looks would be without number."""
    design, labels = settling.design, {"method": pair.method.label, "baseline": pair.baseline.label}
    result = settling.looks.get(key_of(pair.method.group, pair.baseline.group)) or Comparison(
        env=pair.env,
        **labels,
        n=len(pair.method.seeds),
        n_baseline=len(pair.baseline.seeds),
        provisional=True,
        warnings=caveats.of_pair(pair),
        looks=0,
    )
    is_open = result.verdict == "inconclusive" and (result.looks or 0) < len(design.sizes)
    plan = {"max_looks": len(design.sizes), "margin": design.margin, "provisional": is_open}
    result = result.model_copy(update=labels | plan)
    result.text = f"{_finding_text(result)} {_next_look_text(result, pair, settling)}"
    return result


def _finding_text(c: Comparison) -> str:
    if c.interval is None or c.difference is None or c.level is None:
        return f"{c.method} against {c.baseline}: no test{' yet' if c.provisional else ''}."
    claim = {
        "inconclusive": f"{c.method} against {c.baseline} is inconclusive",
        "equivalent": f"{c.method} and {c.baseline} are equivalent within ±{number(c.margin or 0)}",
    }.get(c.verdict, f"{c.method} is {c.verdict} than {c.baseline}")
    coverage = 1 - c.level * (2 if c.verdict == "equivalent" else 1)
    low, high = map(number, c.interval)
    text = (
        f"{claim}: the difference is {number(c.difference)} ({100 * coverage:.4g}% interval {low} "
        f"to {high}; {c.n} against {c.n_baseline} seeds)."
    )
    slight = c.verdict in ("better", "worse") and max(map(abs, c.interval)) < (c.margin or 0)
    return f"{text} That is less than the margin." if slight else text


def _next_look_text(c: Comparison, pair: Pair, settling: Settling) -> str:
    used, sizes = c.looks or 0, settling.design.sizes
    if c.verdict != "inconclusive":
        return f"Settled at look {used} of {len(sizes)}."
    if not c.provisional:
        return f"All {len(sizes)} looks are used, at max_seeds. Inconclusive does not mean equal."
    statuses = {run.status for side in pair.sides for run in side.group.runs}
    look = f"Look {used + 1} of {len(sizes)}"
    if settling.planning and (statuses.intersection(ACTIVE) or "cancelled" not in statuses):
        return f"{look} comes when {sizes[used]} seeds a side have ended."
    if "cancelled" not in statuses and (
        lacking := [side.label for side in pair.sides if not side.seeds]
    ):
        return f"{look} waits, since no seed of {lacking[0]} has a score. Retry its failed runs."
    return f"{look} waits, since the study was stopped. Retry its cancelled runs to go on."
