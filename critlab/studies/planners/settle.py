"""Adds seeds in batches until each comparison is settled, and looks only when a batch has ended."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from critlab.analysis.sequential import Design, Outcome, Scores, decide


class Question(NamedTuple):
    env: str
    arm: str
    baseline_arm: str

    @property
    def sides(self) -> tuple[tuple[str, str], tuple[str, str]]:
        return (self.arm, self.env), (self.baseline_arm, self.env)


class Side(NamedTuple):
    seeds: Sequence[int]  # all that were asked for, in that order
    ended: Collection[int]  # those of them that will not change; a cancelled run may yet go on


class Look(NamedTuple):
    question: Question
    number: int  # from 1
    level: float
    outcome: Outcome


class Plan(NamedTuple):
    looks: list[Look]  # to be recorded
    seeds: dict[tuple[str, str], int]  # how many an arm needs in all on a task


def plan(
    design: Design,
    questions: Sequence[Question],
    sides: Mapping[tuple[str, str], Side],
    latest: Mapping[Question, tuple[int, bool]],
    scores_of: Callable[[Question, int], Scores | None],
) -> Plan:
    """`latest` has the number of each question's last look, and whether that settled it.

    `scores_of` scores the first so many seeds of both sides. An arm that is also in other
    comparisons may have more, which this one uses only at its own later looks.
    """
    result, sizes = Plan([], {}), design.sizes
    for question in questions:
        taken, settled = latest.get(question, (0, False))
        both = [sides[key] for key in question.sides]
        while not settled and taken < len(sizes):
            size = sizes[taken]
            for key in question.sides:
                result.seeds[key] = max(result.seeds.get(key, 0), size)
            if any(len(set(side.seeds[:size]).intersection(side.ended)) < size for side in both):
                break
            if not (scores := scores_of(question, size)):
                break  # more seeds would fail, or be incomparable, as these are
            level, taken = design.level(len(questions)), taken + 1
            outcome = decide(scores, level, design.margin)
            result.looks.append(Look(question, taken, level, outcome))
            settled = outcome.settles
    return result
