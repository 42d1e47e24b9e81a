"""One sentence for each method, on how it stands against what it has to beat."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from critlab.analysis.phrases import number
from critlab.analysis.verdicts import claim, winner_of
from critlab.schemas.comparisons import Answer, Comparison, OverallComparison, Verdict

_AGAINST = {
    "better": "better than",
    "worse": "worse than",
    "higher": "higher than",
    "lower": "lower than",
    "equivalent": "equivalent to",
    "mixed": "mixed against",
    "incomparable": "incomparable with",
    "inconclusive": "inconclusive against",
}
_MOST_REMARKS = 3


class Contest(NamedTuple):
    """All the verdicts on one method and one baseline."""

    method: str
    baseline: str
    by_task: list[Comparison]
    overall: OverallComparison | None  # none where tasks are settled, since it was not planned

    @property
    def tested(self) -> list[Comparison]:
        """Those that have a verdict, or the reason why they cannot have one."""
        return [c for c in self.by_task if c.p_value is not None or c.verdict == "incomparable"]

    @property
    def pooled(self) -> OverallComparison | None:
        """The test across tasks, once there is one."""
        return self.overall if self.overall and self.overall.p_value is not None else None

    @property
    def verdict(self) -> Verdict | None:
        """None where it holds on some tasks only, and no test across them decides."""
        if self.pooled:
            return self.pooled.verdict
        verdicts = {each.verdict for each in self.tested or self.by_task}
        if {0, 1} <= set(map(winner_of, verdicts)):
            return "mixed"
        if verdicts == {"inconclusive", "incomparable"}:
            return "inconclusive"
        return verdicts.pop() if len(verdicts) == 1 else None

    @property
    def remarks(self) -> list[str]:
        """Why its verdict is withheld, and how its sides were measured otherwise."""
        found: list[Comparison | OverallComparison] = [self.pooled] if self.pooled else []
        found = found or list(self.tested)
        reasons = [each.reason for each in found if each.reason and each.verdict == self.verdict]
        conditions = [text for each in found for text in each.conditions]
        return list(dict.fromkeys(reasons + conditions))[:_MOST_REMARKS]

    @property
    def warnings(self) -> list[str]:
        """Each once, with the tasks that it is about."""
        found = list(self.overall.warnings) if self.overall else []
        tasks = defaultdict(list)
        for each in self.by_task:
            for warning in each.warnings:
                if not any(said.endswith(warning) for said in found):
                    tasks[warning].append(each.env)
        if not self.overall and len(self.by_task) == 1:
            return list(tasks)
        return found + [f"On {', '.join(envs)}: {warning}" for warning, envs in tasks.items()]


def contests(
    comparisons: Iterable[Comparison], overall: Iterable[OverallComparison]
) -> list[list[Contest]]:
    """Method by method: against its baseline, and then against its controls."""
    across = {(each.method, each.baseline): each for each in overall}
    found: dict[str, dict[str, Contest]] = defaultdict(dict)
    for each in comparisons:
        pair = each.method, each.baseline
        contest = Contest(*pair, [], across.get(pair) if each.looks is None else None)
        found[each.method].setdefault(each.baseline, contest).by_task.append(each)
    return [list(own.values()) for own in found.values()]


def answer(own: Sequence[Contest]) -> Answer:
    first, *controls = own
    provisional = any(each.provisional for contest in own for each in contest.by_task)
    by_verdict, mixed = defaultdict(list), []
    for contest in (each for each in controls if each.tested or each.pooled):
        if (verdict := contest.verdict) and (contest.pooled or verdict != "mixed"):
            by_verdict[verdict].append(contest.baseline)
        else:
            mixed.append(_mixed(contest))
    others = [f"{_AGAINST[verdict]} {' and '.join(names)}" for verdict, names in by_verdict.items()]
    others += mixed
    text = _standing(first, provisional) + (f"; it is {', and '.join(others)}" if others else "")
    so_far = provisional and (first.tested or first.pooled or others)
    return Answer(
        method=first.method,
        baseline=first.baseline,
        verdict=first.verdict,
        provisional=provisional,
        text=" ".join([f"So far, {text}." if so_far else f"{text}.", *first.remarks]),
    )


def _mixed(contest: Contest) -> str:
    counts = Counter(each.verdict for each in contest.tested if each.verdict != "inconclusive")
    (first, most), *rest = counts.most_common()
    lead = f"{_AGAINST[first]} {contest.baseline} on {most} of {len(contest.by_task)} tasks"
    return " and ".join([lead, *(f"{verdict} on {count}" for verdict, count in rest)])


def _standing(contest: Contest, provisional: bool) -> str:
    method, baseline, tested = contest.method, contest.baseline, contest.tested
    if not (tested or contest.pooled):
        return f"{method} against {baseline} has no test{' yet' if provisional else ''}"
    counts = Counter(each.verdict for each in tested)
    parts = [f"{counts[each]} {each}" for each in get_args(Verdict) if counts[each]]
    if untested := len(contest.by_task) - len(tested):
        parts.append(f"{untested} not tested")
    tally = f" (by task: {', '.join(parts)})"
    if contest.verdict is None or (contest.verdict == "mixed" and not contest.pooled):
        return f"{method} is {_mixed(contest)}"
    stands = claim(method, baseline, contest.verdict)
    if contest.verdict == "equivalent":
        stands = f"{method} is equivalent to {baseline}"
    if contest.pooled:
        show_tally = len(parts) > 1 or contest.verdict not in counts or "inconclusive" not in counts
        return f"{stands} across {len(contest.pooled.envs)} tasks{tally if show_tally else ''}"
    if len(tested) > 1:
        return f"{stands} on {counts[contest.verdict]} of {len(contest.by_task)} tasks"
    (only,) = tested
    if only.verdict == "equivalent":
        return f"{stands} on {only.env}, within ±{number(only.margin or 0)}"
    unit = " steps" if only.objective and only.objective.rule.in_steps else ""
    won = winner_of(only.verdict) is not None
    size = f", by {number(abs(only.difference or 0))}{unit}" if won else ""
    return f"{stands} on {only.env}{size}{tally if untested else ''}"
