"""Whether a method beats its baseline, in figures and in words: on each task, and across tasks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from critlab.analysis import caveats
from critlab.analysis.decisions import Decision, Question, decide
from critlab.analysis.evidence import Pair
from critlab.analysis.phrases import number
from critlab.analysis.significance import welch
from critlab.schemas.comparisons import Comparison, OverallComparison, Verdict
from critlab.spec import tasks as task_names
from critlab.spec.objective import Objective

AHEAD, BEHIND = ("better", "higher"), ("worse", "lower")

Labels = tuple[str, str]  # of a method and its baseline


def verdict_for(winner: int, objective: Objective) -> Verdict:
    names: tuple[Verdict, Verdict] = ("better", "worse") if objective.goal else ("higher", "lower")
    return names[winner]


def winner_of(verdict: Verdict | None) -> int | None:
    return 0 if verdict in AHEAD else 1 if verdict in BEHIND else None


def compare(pairs: Sequence[Pair], removed: Sequence[Pair] = ()) -> list[Comparison]:
    """A verdict for each pair. With those of arms that were `removed`, they are one family."""
    questions = [Question([pair]) for pair in (*pairs, *removed)]
    decisions = decide(questions, sum(map(_other_choices, pairs)))
    return [_comparison(pair, decision) for pair, decision in zip(pairs, decisions, strict=False)]


def compare_across_tasks(
    pairs: Sequence[Pair], comparisons: Sequence[Comparison], removed: Sequence[Pair] = ()
) -> list[OverallComparison]:
    """A verdict for each two labels that meet on several tasks. These are a family of their own."""
    present, gone = by_labels(pairs), by_labels(removed)
    shared = {labels: each for labels, each in present.items() if len(each) > 1}
    questions = [across(each, gone.get(labels, ())) for labels, each in shared.items()]
    questions += [
        Question(each, across=True) for k, each in gone.items() if k not in shared and len(each) > 1
    ]
    decisions = decide(questions, sum(_other_choices(each[0]) for each in shared.values()))
    verdicts: dict[Labels, dict[str, Verdict]] = defaultdict(dict)
    for each in comparisons:
        verdicts[each.method, each.baseline][each.env] = each.verdict
    return [
        _overall(question, decision, verdicts[labels])
        for labels, question, decision in zip(shared, questions, decisions, strict=False)
    ]


def across(pairs: Sequence[Pair], removed: Sequence[Pair] = ()) -> Question:
    """A task whose code was edited is in the study twice, and counts by its newest version."""
    newest = {task_names.family(pair.env): pair for pair in pairs}
    return Question(list(newest.values()), True, removed)


def by_labels(pairs: Iterable[Pair]) -> dict[Labels, list[Pair]]:
    """The pairs of the same two labels, one for each task."""
    found = defaultdict(list)
    for pair in pairs:
        found[pair.method.label, pair.baseline.label].append(pair)
    return found


def _other_choices(pair: Pair) -> int:
    """Removing arms of a baseline chooses which of them every arm of the method has to beat."""
    return (1 + pair.method.group.removed_rivals) * pair.baseline.group.removed_rivals


def described(pair: Pair) -> Comparison:
    """All that can be said of a pair without a test."""
    result = Comparison(
        env=pair.env,
        method=pair.method.label,
        baseline=pair.baseline.label,
        n=pair.method.n,
        n_baseline=pair.baseline.n,
        step=pair.step,
        objective=pair.objective,
        conditions=pair.fairness.conditions,
        provisional=pair.provisional,
        warnings=caveats.of_pair(pair),
    )
    if pair.fairness.obstacle:
        result.verdict, result.reason = "incomparable", pair.fairness.obstacle
    elif pair.scored:
        with np.errstate(all="ignore"):
            result.score, result.score_baseline = (float(s.scores.mean()) for s in pair.sides)
        result.difference = result.score - result.score_baseline
        result.conditions = [*result.conditions, *caveats.never_reached(pair)]
    return result


@np.errstate(all="ignore")
def _comparison(pair: Pair, decision: Decision) -> Comparison:
    result = described(pair)
    if decision.test:
        test = welch(pair.method.scores, pair.baseline.scores)
        result.p_value, result.interval, result.seeds_needed = test
        result.warnings += caveats.selection(pair)
    _fill(result, decision, pair.objective)
    result.text = _in_words(result, pair)
    return result


def _fill(result: Comparison | OverallComparison, decision: Decision, objective: Objective) -> None:
    result.p_adjusted, result.reason = decision.p_adjusted, result.reason or decision.objection
    if decision.disputed:
        result.verdict = "incomparable"
    elif decision.winner is not None:
        result.verdict = verdict_for(decision.winner, objective)


def _overall(
    question: Question, decision: Decision, by_task: Mapping[str, Verdict]
) -> OverallComparison:
    tasks = question.pairs
    tested = [pair for pair in tasks if pair.testable]
    result = OverallComparison(
        method=tasks[0].method.label,
        baseline=tasks[0].baseline.label,
        envs=[pair.env for pair in tested],
        conditions=caveats.by_task(tested, lambda pair: pair.fairness.conditions, everywhere=True),
        provisional=any(pair.provisional for pair in tasks),
        warnings=caveats.across_tasks(tasks),
    )
    _fill(result, decision, tasks[0].objective)
    if decision.test:
        result.probability, result.p_value = 0.5 + decision.test.lead, decision.test.p_value
        result.warnings += dict.fromkeys(each for p in tested for each in caveats.selection(p))
    elif obstacles := caveats.by_task(tasks, lambda pair: [pair.fairness.obstacle], True):
        result.verdict, result.reason = "incomparable", " ".join(obstacles)
    if decision.winner is not None and (
        lost := [p.env for p in tasks if winner_of(by_task.get(p.env)) == 1 - decision.winner]
    ):
        there = verdict_for(1 - decision.winner, tasks[0].objective)
        result.reason = (
            f"{result.method} is {result.verdict} on most seeds, but {there} on {', '.join(lost)}."
        )
        result.verdict = "mixed"
    result.text = _across_in_words(result)
    return result


def claim(method: str, baseline: str, verdict: Verdict) -> str:
    if winner_of(verdict) is not None:
        return f"{method} is {verdict} than {baseline}"
    return f"{method} against {baseline} is {verdict}"


def withheld(c: Comparison | OverallComparison) -> str:
    """The sentence of a verdict that is incomparable."""
    reason = c.reason or ""
    return " ".join([f"{claim(c.method, c.baseline, c.verdict)}.", reason, *c.conditions])


def _in_words(c: Comparison, pair: Pair) -> str:
    seeds = f"{c.n} against {c.n_baseline} seeds"
    if c.verdict == "incomparable":
        return withheld(c)
    if c.difference is None or c.interval is None or c.p_adjusted is None:
        none = "no test yet" if c.provisional else "no test"
        parts = [f"{c.method} against {c.baseline}: {none}. It takes two seeds a side ({seeds})."]
        parts += [
            f"{failed:,} of {len(side.group.runs):,} {side.label} seeds failed."
            for side in pair.sides
            if (failed := sum(each.run in side.left_out for each in side.failures))
        ]
    else:
        low, high = map(number, c.interval)
        parts = [
            f"{claim(c.method, c.baseline, c.verdict)}: the difference is {number(c.difference)} "
            f"(95% interval {low} to {high}; adjusted p = {c.p_adjusted:.2g}; {seeds})."
        ]
    if (pair.cut or pair.thinned) and c.score is not None and c.score_baseline is not None:
        alike = ", on as many evaluations each" if pair.thinned else ""
        parts.append(
            f"Up to step {c.step:,}{alike}, {c.method} scores {number(c.score)} and {c.baseline} "
            f"{number(c.score_baseline)}."
        )
    if c.reason:
        parts.append(c.reason)
    elif c.verdict == "inconclusive" and c.seeds_needed:
        has_them = c.seeds_needed <= min(c.n, c.n_baseline)
        alone = ", if it were the only comparison" if has_them else ""
        parts.append(
            f"A difference of this size takes about {c.seeds_needed:,} seeds a side{alone}."
        )
    parts += c.conditions
    if c.provisional and pair.scored:
        parts.append(f"Provisional, at step {c.step:,}.")
    return " ".join(parts)


def _across_in_words(c: OverallComparison) -> str:
    if c.verdict == "incomparable":
        return withheld(c)
    if c.probability is None or c.p_adjusted is None:
        none = "no test yet" if c.provisional else "no test"
        return f"{c.method} against {c.baseline}: {none}. It takes scores of both on two tasks."
    beats = "is above" if c.verdict in ("higher", "lower") else "beats"
    text = (
        f"{claim(c.method, c.baseline, c.verdict)} across {len(c.envs)} tasks: a seed of "
        f"{c.method} {beats} one of {c.baseline} with probability {c.probability:.2f} "
        f"(adjusted p = {c.p_adjusted:.2g})."
    )
    parts = [text, c.reason, *c.conditions, "Provisional." if c.provisional else ""]
    return " ".join(filter(None, parts))
