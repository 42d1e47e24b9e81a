"""The verdict plot: a row for each method and baseline, and a column for each task.

The page, the terminal and the figure for print all draw this.
"""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from critlab.analysis.answers import Contest, contests
from critlab.schemas.comparisons import Answer, Comparison, OverallComparison, Summary

_PADDING = 0.08  # of an axis's span, at each end
_WIDEST = 1e300


class Axis(BaseModel):
    """One task's scale of differences. It holds zero, every interval and any margin."""

    env: str
    low: float
    high: float
    ticks: list[float]

    def share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


class Line(BaseModel):
    baseline: str
    cells: list[Comparison | None]  # one for each axis
    overall: OverallComparison | None
    remarks: list[str]  # why a verdict is withheld, and how the two were measured otherwise
    warnings: list[str]


class Block(BaseModel):
    answer: Answer
    lines: list[Line]


class Forest(BaseModel):
    axes: list[Axis]
    across: bool  # whether a last column has the verdicts across tasks
    chance: str  # the title of that column
    blocks: list[Block]
    key: str  # how to read it


def forest(summary: Summary) -> Forest:
    compared = {each.env for each in summary.comparisons}
    envs = [env for env in dict.fromkeys(row.env for row in summary.rows) if env in compared]
    of_method = {own[0].method: own for own in contests(summary.comparisons, summary.overall)}
    blocks = [
        Block(answer=answer, lines=[_line(each, envs) for each in of_method[answer.method]])
        for answer in summary.answers
    ]
    axes = [_axis(env, [c for c in summary.comparisons if c.env == env]) for env in envs]
    across = any(line.overall for block in blocks for line in block.lines)
    return Forest(
        axes=axes, across=across, chance=_chance(summary), blocks=blocks, key=_key(summary, across)
    )


def _chance(summary: Summary) -> str:
    return "P(better)" if summary.goal else "P(higher)"


def _key(summary: Summary, across: bool) -> str:
    found = summary.comparisons
    fixed, settled = any(c.looks is None for c in found), any(c.looks is not None for c in found)
    intervals = ["its 95% interval"] * fixed + ["its interval at its last look's level"] * settled
    parts = [
        f"The score is {summary.viewed.phrase}.",
        f"A point is the method's score less its baseline's, with {', or '.join(intervals)}.",
        "It is filled where there is a verdict.",
    ]
    if fixed and len(found) > 1:
        parts.append("Verdicts are corrected for their number, and intervals are not.")
    if any(each.margin for each in found):
        parts.append("The shaded band is the margin.")
    if across:
        parts.append(f"{_chance(summary)} is how often a seed beats one of the baseline.")
    return " ".join(parts)


def _line(contest: Contest, envs: Sequence[str]) -> Line:
    by_env = {each.env: each for each in contest.by_task}
    cells = [by_env.get(env) for env in envs]
    return Line(
        baseline=contest.baseline,
        cells=cells,
        overall=contest.overall,
        remarks=contest.remarks,
        warnings=contest.warnings,
    )


def _axis(env: str, comparisons: Sequence[Comparison]) -> Axis:
    marks = [
        mark
        for c in comparisons
        for mark in (c.difference, *(c.interval or ()), c.margin, c.margin and -c.margin)
        if mark is not None and abs(mark) < _WIDEST
    ]
    low, high = min([0, *marks]), max([0, *marks])
    if high - low < 1 / _WIDEST:
        low, high = -1, 1
    # Ticks stay within the marks, clear of the next column's, and there is always one beside zero.
    longest = max(-low, high)
    power = 10.0 ** math.floor(math.log10(longest))
    step = next(power * each for each in (5, 2, 1, 0.5) if power * each <= longest)
    ticks = [float(f"{tick:.3g}") for tick in (-step, 0, step) if low <= tick <= high]
    padding = _PADDING * (high - low)
    return Axis(env=env, low=low - padding, high=high + padding, ticks=ticks)
