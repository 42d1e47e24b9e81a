"""One sentence for each method, on how it stands against what it has to beat."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from critlab.analysis.verdicts import number
from critlab.schemas.comparisons import Answer, Comparison, OverallComparison, Verdict

_AGAINST = {
    "better": "better than",
    "worse": "worse than",
    "equivalent": "equivalent to",
    "inconclusive": "inconclusive against",
}


class Contest(NamedTuple):
    """All the verdicts on one method and one baseline."""

    method: str
    baseline: str
    by_task: list[Comparison]
    overall: OverallComparison | None  # none where tasks are settled, since it was not planned

    @property
    def tested(self) -> list[Comparison]:
        return [each for each in self.by_task if each.p_value is not None]

    @property
    def pooled(self) -> OverallComparison | None:
        """The test across tasks, once there is one."""
        return self.overall if self.overall and self.overall.p_value is not None else None

    @property
    def verdict(self) -> Verdict | None:
        """None where it differs from task to task, and no test across them decides."""
        if self.pooled:
            return self.pooled.verdict
        verdicts = {each.verdict for each in self.tested or self.by_task}
        return verdicts.pop() if len(verdicts) == 1 else None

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
        if verdict := contest.verdict:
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
        text=f"So far, {text}." if so_far else f"{text}.",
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
    if contest.verdict is None:
        return f"{method} is {_mixed(contest)}"
    claim = f"{method} is {_AGAINST[contest.verdict]} {baseline}"
    if contest.verdict == "inconclusive":
        claim = f"{method} against {baseline} is inconclusive"
    if contest.pooled:
        show_tally = len(parts) > 1 or contest.verdict not in counts or "inconclusive" not in counts
        return f"{claim} across {len(contest.pooled.envs)} tasks{tally if show_tally else ''}"
    if len(tested) > 1:
        return f"{claim} on {len(tested)} of {len(contest.by_task)} tasks"
    (only,) = tested
    if only.verdict == "equivalent":
        return f"{claim} on {only.env}, within ±{number(only.margin or 0)}"
    size = f", by {number(abs(only.difference or 0))}" if only.verdict != "inconclusive" else ""
    return f"{claim} on {only.env}{size}{tally if untested else ''}"
