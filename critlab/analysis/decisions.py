"""Which side wins, if either: one test for each question, corrected for all that were asked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from critlab.analysis.curves import Floats
from critlab.analysis.evidence import Pair
from critlab.analysis.significance import ALPHA, holm, permutation_test, welch
from critlab.wording import plural

ANOTHER_LOOK = 0.005  # the p that a winner needs once a result has been seen and acted on


class Test(NamedTuple):
    lead: float  # above zero if the method is ahead
    p_value: float


class Question(NamedTuple):
    """Whether a method beats a baseline on one task, by Welch's test, or on several together."""

    pairs: Sequence[Pair]
    across: bool = False
    removed: Sequence[Pair] = ()  # its tasks on which a side has no run left

    @property
    def another_look(self) -> bool:
        one, other = ([pair.sides[side].group for pair in self.pairs] for side in (0, 1))
        changes = {change for group in (*one, *other) for change in group.changed_by}
        return any(
            all(any(c in g.seen_before for g in side) for side in (one, other)) for c in changes
        )

    @np.errstate(all="ignore")
    def test(self, failed: int | None = None, stopped: bool = False) -> Test | None:
        """A task on which a side has no seed left counts through its failed or stopped ones."""
        pairs = (pair for pair in (*self.pairs, *self.removed) if not pair.fairness.obstacle)
        merits = (pair.merits(failed, stopped) for pair in pairs)
        tasks = [(x, y) for x, y in merits if len(x) and len(y)]
        if self.across and len(tasks) > 1:
            probability, p_value = permutation_test(tasks)
            return Test(probability - 0.5, p_value)
        return _on_one_task(*tasks[0]) if tasks and not self.across else None

    def absent(self, kind: str, sides: Sequence[int]) -> int:
        pairs = (*self.pairs, *self.removed)
        return sum(len({s.seed for s in getattr(p.sides[i], kind)}) for p in pairs for i in sides)

    def by(self, score: str) -> "Question":
        pairs, removed = ([pair.by(score) for pair in each] for each in (self.pairs, self.removed))
        return Question(pairs, self.across, removed)


class Decision(NamedTuple):
    test: Test | None = None
    p_adjusted: float | None = None
    winner: int | None = None  # 0 is the method, and 1 its baseline
    objection: str | None = None  # to a winner that the test alone would name
    disputed: bool = False  # the score is one that noise inflates, and another disagrees


def decide(questions: Sequence[Question], more: int = 0, alpha: float = ALPHA) -> list[Decision]:
    """The questions are one family for Holm's correction, with `more` that are not tested here."""
    decisions = _decide(questions, more, alpha)
    unlike = [any(not pair.fairness.evaluated_alike for pair in each.pairs) for each in questions]
    if not any(unlike) or not (check := questions[0].pairs[0].objective.rule.checked_by):
        return decisions
    checks = _decide([each.by(check) for each in questions], more, alpha)
    return [
        own._replace(winner=None, objection=disputed(question.pairs[0]), disputed=True)
        if is_unlike and own.test and own.winner != other.winner
        else own
        for question, own, other, is_unlike in zip(
            questions, decisions, checks, unlike, strict=True
        )
    ]


def disputed(pair: Pair) -> str:
    objective = pair.objective
    check = objective.by(objective.rule.checked_by or objective.score)
    return (
        f"Noise inflates a {objective.title.lower()}, the two are not known to be evaluated alike, "
        f"and the {check.title.lower()} gives another verdict."
    )


def _on_one_task(x: Floats, y: Floats) -> Test | None:
    if min(len(x), len(y)) < 2 or not np.isfinite(lead := float(x.mean() - y.mean())):
        return None
    return Test(lead, welch(x, y).p_value)


def _decide(questions: Sequence[Question], more: int, alpha: float) -> list[Decision]:
    tests = [question.test() for question in questions]
    family = {index: test.p_value for index, test in enumerate(tests) if test}
    for index, question in enumerate(questions):
        # Stopping the arms that lose does not make the family smaller.
        if index not in family and question.absent("stopped", (0, 1)):
            family[index] = test.p_value if (test := question.test(stopped=True)) else 1.0
    p_values = np.array([*family.values(), *[1.0] * more])
    decisions = [Decision()] * len(questions)
    for place, (index, adjusted) in enumerate(zip(family, holm(p_values), strict=False)):
        if test := tests[index]:
            decisions[index] = Decision(test, float(adjusted))
        if test and test.lead and adjusted < alpha:
            winner = int(test.lead < 0)
            objection = _objection(questions[index], winner, p_values, place, alpha)
            decisions[index] = Decision(
                test, float(adjusted), None if objection else winner, objection
            )
    return decisions


def _objection(
    question: Question, winner: int, p_values: Floats, place: int, alpha: float
) -> str | None:
    pairs, level = question.pairs, min(alpha, ANOTHER_LOOK) if question.another_look else alpha
    leads = f"{pairs[0].sides[winner].label} leads, but"

    def holds(test: Test | None) -> bool:
        changed = p_values.copy()
        changed[place] = test.p_value if test else 1
        return bool(test and (test.lead < 0) == winner and holm(changed)[place] < level)

    if unproven := [p.env for p in pairs if p.testable and not p.sides[winner].finished]:
        where = f" on {', '.join(unproven)}" if question.across else ""
        return f"{leads} none of its seeds has finished{where}."
    if level < alpha and not holds(question.test()):
        return (
            f"{leads} the runs were added to or cut short after there was a result to look at. "
            f"That is another look, whose winner needs an adjusted p under {level}."
        )
    if (failed := question.absent("failures", [winner])) and not holds(question.test(winner)):
        return (
            f"{leads} {failed:,} of its seeds failed, and the lead does not hold with a failed "
            "seed scored at its worst."
        )
    stopped = question.absent("stopped", (0, 1))
    if stopped and not holds(question.test(winner, stopped=True)):
        return (
            f"{leads} the lead does not hold with {plural(stopped, 'seed')} that someone "
            "cancelled, deleted or cut short, each scored where it stood."
        )
    return None
