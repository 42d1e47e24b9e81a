"""Who wins, on each task and on all together. It needs no baseline.

The group with the best score is tested against every other. All those tests, of all the rankings,
are one family for Holm's correction. A false leader takes the defeat of a group that is truly as
good, so the family's level bounds the chance of one.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from critlab.analysis.absent import scores_with
from critlab.analysis.decisions import Question, decide
from critlab.analysis.evidence import Evidence
from critlab.analysis.groups import Group
from critlab.analysis.phrases import listed
from critlab.analysis.samples import Sample
from critlab.analysis.significance import SPENT
from critlab.analysis.verdicts import across, winner_of
from critlab.schemas.comparisons import Comparison, OverallComparison, Ranking

_MOST_NAMED = 8

Own = Mapping[tuple[str | None, str, str], tuple[bool, bool]]


class _Field(NamedTuple):
    env: str | None
    order: list[str]
    questions: dict[str, Question]  # the first against each other label
    unseen: int  # groups that were in the running, and are now hidden or removed
    cut: str = ""  # where the order is taken, if some groups go on for longer


def rank(
    evidence: Evidence,
    labels: Container[str],
    removed: Sequence[Group],
    verdicts: Sequence[Comparison | OverallComparison],
) -> list[Ranking]:
    """Of these labels. No group is told apart from the first against the study's own `verdicts`."""
    by_env: dict[str, list[Sample]] = defaultdict(list)
    for sample in (each for each in evidence.samples if each.seeds or each.stopped):
        by_env[sample.group.env].append(sample)
    shown = {
        env: [s for s in each if s.label in labels and s.seeds] for env, each in by_env.items()
    }
    fields = [
        _on_task(evidence, each, len(by_env[env]) - len(each) + sum(g.env == env for g in removed))
        for env, each in shown.items()
        if each
    ]
    if sum(len(field.order) > 1 for field in fields) > 1:
        fields.append(_overall(evidence, shown, removed, max(field.unseen for field in fields)))
    fields = [field for field in fields if len(field.order) > 1]
    questions = [question for field in fields for question in field.questions.values()]
    decisions = iter(decide(questions, sum(map(_other_choices, fields)), SPENT))
    own, beaten = _own_verdicts(verdicts), set[tuple[str | None, str]]()
    rankings = []
    for field in fields:  # the tasks come before the ranking that they may contradict
        first = field.order[0]
        for label in field.questions:
            wins, is_settled = own.get((field.env, first, label), (True, False))
            if (next(decisions).winner == 0 or is_settled) and wins:
                beaten.add((field.env, label))
        if field.env is not None:
            beaten |= _outclassed(field, beaten)
        else:
            beaten -= {(None, each.order[0]) for each in fields if (each.env, first) in beaten}
        rankings.append(_ranking(evidence, field, beaten))
    return rankings[-1:] + rankings[:-1] if fields and fields[-1].env is None else rankings


def _outclassed(
    field: _Field, beaten: Container[tuple[str | None, str]]
) -> set[tuple[str | None, str]]:
    """Those with no seed above any seed of a group that is beaten.

    Where neither side varies, p cannot get small, as when no seed ever reaches a threshold.
    """
    plain = {
        label: question.pairs[0].merits()
        for label, question in field.questions.items()
        if question.pairs[0].testable
        and not (question.absent("stopped", (0, 1)) or question.absent("failures", [0]))
    }
    floors = (theirs.min() for label, (_, theirs) in plain.items() if (field.env, label) in beaten)
    floor = max(floors, default=-np.inf)
    return {
        (field.env, label)
        for label, (own, theirs) in plain.items()
        if len(theirs) > 1 and np.ptp(own) == np.ptp(theirs) == 0 and theirs[0] <= floor < own[0]
    }


def _other_choices(field: _Field) -> int:
    """Whoever drops some groups can leave any two to be tested, so every such pair counts."""
    size = len(field.order) + field.unseen
    return size * (size - 1) // 2 - len(field.questions) if field.unseen else 0


def _own_verdicts(verdicts: Sequence[Comparison | OverallComparison]) -> Own:
    """By task and two labels: whether the first beats the second, and whether settling said so."""
    found = {}
    for each in verdicts:
        env, settled = (
            (each.env, each.looks is not None) if isinstance(each, Comparison) else (None, False)
        )
        found[env, each.method, each.baseline] = winner_of(each.verdict) == 0, settled
        found[env, each.baseline, each.method] = winner_of(each.verdict) == 1, settled
    return found


def _horizons(samples: Sequence[Sample]) -> set[int]:
    return {each.step or 0 for each in samples if not each.partial}


@np.errstate(all="ignore")
def _merits(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """By label, at the horizon that they share, and with failed seeds at their worst."""
    step = min(_horizons(samples), default=None)
    cut = [s.until(step) if step is not None and (s.step or 0) > step else s for s in samples]
    cut = [part if part.seeds else whole for part, whole in zip(cut, samples, strict=True)]
    return {s.label: s.objective.direction * scores_with(s, cut, failed=True) for s in cut}


def _on_task(evidence: Evidence, samples: Sequence[Sample], unseen: int) -> _Field:
    merits = _merits(samples)
    first, *others = sorted(samples, key=lambda each: -fmean(merits[each.label] / 2))
    questions = {each.label: Question([evidence.pair(first.group, each.group)]) for each in others}
    cut = f"step {min(steps):,}" if len(steps := _horizons(samples)) > 1 else ""
    return _Field(first.group.env, [first.label, *questions], questions, unseen, cut)


def _overall(
    evidence: Evidence, shown: Mapping[str, list[Sample]], removed: Sequence[Group], unseen: int
) -> _Field:
    """By the mean rank of its seeds on each task. One that lacks a task comes after the rest."""
    ranks: dict[str, list[float]] = defaultdict(list)
    for samples in (each for each in shown.values() if len(each) > 1):
        merits = _merits(samples)
        pooled = np.sort(np.concatenate(list(merits.values())))
        for label, own in merits.items():
            places = pooled.searchsorted(own) + pooled.searchsorted(own, "right")
            ranks[label].append(float(places.mean()) / len(pooled))
    first, *others = sorted(ranks, key=lambda label: (-len(ranks[label]), -fmean(ranks[label])))
    groups: dict[str, dict[str, Group]] = defaultdict(dict)
    for group in (*evidence.groups, *removed):
        groups[group.label][group.env] = group
    questions = {}
    for label in others:
        both = [
            (own, groups[label][env]) for env, own in groups[first].items() if env in groups[label]
        ]
        present = evidence.pairs(each for each in both if each[0].runs and each[1].runs)
        gone = evidence.pairs(each for each in both if not (each[0].runs and each[1].runs))
        if present:
            questions[label] = across(present, gone)
    cut = "the shortest horizon" if any(len(_horizons(s)) > 1 for s in shown.values()) else ""
    return _Field(None, [first, *others], questions, unseen, cut)


def _ranking(
    evidence: Evidence, field: _Field, beaten: Container[tuple[str | None, str]]
) -> Ranking:
    first, *others = field.order
    tied = [label for label in others if (field.env, label) not in beaten]
    pairs = [pair for question in field.questions.values() for pair in question.pairs]
    provisional = any(pair.provisional for pair in pairs)
    unlike = [
        label
        for label in tied
        if label in field.questions
        and all(p.fairness.obstacle for p in field.questions[label].pairs)
    ]
    has_goal = evidence.objective.goal is not None
    if not tied:
        rest = listed(others, _MOST_NAMED) if len(others) < 3 else f"all {len(others):,} others"
        text = f"{first} {'leads' if has_goal else 'is highest'}: it is told apart from {rest}."
    else:
        close = listed([label for label in tied if label not in unlike], _MOST_NAMED)
        doubts = [f"is not told apart from {close}"] * bool(close)
        doubts += [f"cannot be compared with {listed(unlike, _MOST_NAMED)}"] * bool(unlike)
        lead = f"No sole leader: {first} scores best" if has_goal else f"{first} is highest"
        text = f"{lead}, but {', and '.join(doubts)}."
    if field.cut:
        text += f" The horizons differ, so all are ranked at {field.cut}."
    for metric in {pair.objective.metric for pair in pairs} - {evidence.objective.metric}:
        text += f" Where a method has no evaluations, {metric} counts."
    return Ranking(
        env=field.env,
        order=field.order,
        leader=first if has_goal and not tied else None,
        tied=[first, *tied] if tied else [],
        provisional=provisional,
        text=f"{text} Provisional." if provisional else text,
    )
