"""The verdicts of a study that settles its comparisons: each is that of its last look."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from critlab.analysis.decisions import disputed
from critlab.analysis.evidence import Pair
from critlab.analysis.groups import Group
from critlab.analysis.pairing import Pairing, pairings
from critlab.analysis.phrases import number
from critlab.analysis.sequential import Design, Outcome, Scores
from critlab.analysis.significance import ALPHA
from critlab.analysis.verdicts import claim, described, verdict_for, winner_of, withheld
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Comparison

_DOUBT = (
    "The seeds that finished would settle it, but not with each failed seed scored at its worst, "
    "and each deleted one where it stood."
)

Key = tuple[str, str, str]  # task, arm, and the baseline's arm


class Settling(NamedTuple):
    design: Design
    arms: Sequence[str]  # in the study's order
    looks: Mapping[Key, Comparison]  # the last of each comparison
    planning: bool


def key_of(method: Group, baseline: Group) -> Key:
    return method.env, method.first.arm or "", baseline.first.arm or ""


def takes_part(group: Group) -> bool:
    """Settling cannot add seeds to outside runs, nor to another study's."""
    return not (group.external or group.included_from)


def pairs_to_settle(groups: Sequence[Group], arms: Sequence[str]) -> list[Pairing]:
    """Each with its own baseline; or, where none has one, all with the first."""
    place = {arm: index for index, arm in enumerate(arms)}
    trained = [group for group in groups if takes_part(group)]
    trained.sort(key=lambda group: place.get(group.first.arm or "", len(place)))
    return pairings(trained) or (pairings(trained, trained[0].label) if trained else [])


def with_looks(groups: Sequence[Group], design: Design) -> list[Group]:
    """To any test but the planned ones, a batch that settling added is another look."""
    look = frozenset(["settling"])
    return [
        replace(
            group,
            seen_before=group.seen_before | look,
            changed_by=group.changed_by | look
            if takes_part(group) and len(group.runs) > design.batch
            else group.changed_by,
        )
        for group in groups
    ]


def is_settled(look: Comparison) -> bool:
    return look.verdict not in ("inconclusive", "incomparable")


def scores_of(pair: Pair) -> Scores | None:
    """None while no look can be taken, which more seeds would not change."""
    if not pair.testable:
        return None
    recounts = [
        [pair.merits(index), pair.merits(index, stopped=True)] if side.finished else None
        for index, side in enumerate(pair.sides)
    ]
    check = None if pair.fairness.evaluated_alike else pair.objective.rule.checked_by
    return Scores(*pair.merits(), recounts, scores_of(pair.by(check)) if check else None)


def result_of(pair: Pair, look: int, level: float, outcome: Outcome) -> Comparison:
    """What is stored of a look. Its text is written when it is read, as labels may change."""
    result, winner = described(pair), winner_of(outcome.verdict)
    result.verdict = outcome.verdict if winner is None else verdict_for(winner, pair.objective)
    if outcome.interval and outcome.p_value is not None:
        low, high = sorted(pair.objective.direction * end for end in outcome.interval)
        result.interval, result.p_value = (low, high), outcome.p_value
        # On the usual scale: under 0.05 exactly when p is under this look's level.
        result.p_adjusted = min(outcome.p_value * ALPHA / level, 1)
    result.reason = disputed(pair) if outcome.verdict == "incomparable" else None
    result.reason = _DOUBT if outcome.doubted else result.reason
    return result.model_copy(update={"provisional": False, "looks": look, "level": level})


def comparison(pair: Pair, settling: Settling) -> Comparison:
    """Nothing that has happened since the last look shows, or the looks would be without number."""
    design, now = settling.design, described(pair)
    plan = {"max_looks": len(design.sizes), "margin": design.margin}
    look = settling.looks.get(key_of(pair.method.group, pair.baseline.group))
    if pair.fairness.obstacle:
        result = now.model_copy(update=plan | {"looks": look.looks if look else 0})
        return result.model_copy(update={"text": withheld(result)})
    unseen = {"looks": 0, "score": None, "score_baseline": None, "difference": None}
    result = look or now.model_copy(update=unseen | {"conditions": pair.fairness.conditions})
    is_open = not is_settled(result) and (result.looks or 0) < len(design.sizes)
    labels = {"method": now.method, "baseline": now.baseline}
    result = result.model_copy(update=labels | plan | {"provisional": is_open})
    said = " ".join(result.warnings)
    result.warnings = result.warnings + [
        f"Seed {run.seed} of {side.label} is excluded ({run.excluded}), but only from later looks."
        for side in pair.sides
        for run in side.group.runs
        if run.excluded and f"seed {run.seed} is excluded" not in said
    ]
    finding = withheld(result) if result.verdict == "incomparable" else _finding_text(result)
    result.text = f"{finding} {_next_look_text(result, pair, settling)}"
    return result


def _finding_text(c: Comparison) -> str:
    if c.interval is None or c.difference is None or c.level is None:
        return f"{c.method} against {c.baseline}: no test{' yet' if c.provisional else ''}."
    found = claim(c.method, c.baseline, c.verdict)
    if c.verdict == "equivalent":
        found = f"{c.method} and {c.baseline} are equivalent within ±{number(c.margin or 0)}"
    coverage = 1 - c.level * (2 if c.verdict == "equivalent" else 1)
    low, high = map(number, c.interval)
    text = (
        f"{found}: the difference is {number(c.difference)} ({100 * coverage:.4g}% interval {low} "
        f"to {high}; {c.n} against {c.n_baseline} seeds)."
    )
    slight = winner_of(c.verdict) is not None and max(map(abs, c.interval)) < (c.margin or 0)
    parts = [text, "That is less than the margin." * slight, c.reason, *c.conditions]
    return " ".join(filter(None, parts))


def _next_look_text(c: Comparison, pair: Pair, settling: Settling) -> str:
    used, sizes = c.looks or 0, settling.design.sizes
    if is_settled(c):
        return f"Settled at look {used} of {len(sizes)}."
    if not c.provisional:
        return f"All {len(sizes)} looks are used, at max_seeds. Inconclusive does not mean equal."
    statuses = {run.status for side in pair.sides for run in side.group.runs if not run.excluded}
    look = f"Look {used + 1} of {len(sizes)}"
    if settling.planning and (statuses.intersection(ACTIVE) or "cancelled" not in statuses):
        return f"{look} comes when {sizes[used]} seeds a side have ended."
    if "cancelled" not in statuses and (
        lacking := [side.label for side in pair.sides if not side.seeds]
    ):
        return f"{look} waits, since no seed of {lacking[0]} has a score. Retry its failed runs."
    return f"{look} waits, since the study was stopped. Retry its cancelled runs to go on."
