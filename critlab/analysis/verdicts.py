"""Whether a method beats its baseline: on each task, and across tasks."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from critlab.analysis import caveats
from critlab.analysis.evidence import Pair
from critlab.analysis.significance import ALPHA, holm, permutation_test, welch
from critlab.schemas.comparisons import Comparison, OverallComparison, Score

# A test's lead and p value, once the failures of the side with this index count against it.
Retest = Callable[[int], tuple[float, float]]


def number(value: float) -> str:
    return f"{value:,.2f}" if 0.1 <= abs(value) < 1e9 or value == 0 else f"{value:.3g}"


@np.errstate(all="ignore")
def compare(pairs: Sequence[Pair], score: Score, alpha: float = ALPHA) -> list[Comparison]:
    """A verdict for each pair. Together they are one family for Holm's correction."""
    results = [_test(pair, score, alpha) for pair in pairs]
    family = _Family(results, alpha)
    for index, (pair, result) in enumerate(zip(pairs, results, strict=True)):

        def retest(winner: int, pair: Pair = pair) -> tuple[float, float]:
            x, y = pair.at_worst(winner, score)
            return float(x.mean() - y.mean()), welch(x, y).p_value

        objection = family.decide(index, result.difference or 0, [pair], retest)
        result.text = _in_words(result, pair, objection, alpha)
    return results


def compare_across_tasks(
    pairs: Sequence[Pair], score: Score, alpha: float = ALPHA
) -> list[OverallComparison]:
    """A verdict for each two labels that meet on several tasks. These are a family of their own."""
    shared = [tasks for tasks in by_labels(pairs) if len(tasks) > 1]
    results = [_test_across(tasks, score) for tasks in shared]
    family = _Family(results, alpha)
    for index, (tasks, result) in enumerate(zip(shared, results, strict=True)):

        def retest(winner: int, tasks: list[Pair] = tasks) -> tuple[float, float]:
            # A task on which every seed of the winner failed has no score, and must count too.
            scores = [pair.at_worst(winner, score) for pair in tasks]
            probability, p = permutation_test([(x, y) for x, y in scores if len(x) and len(y)])
            return probability - 0.5, p

        lead = 0 if result.probability is None else result.probability - 0.5
        objection = family.decide(index, lead, tasks, retest)
        result.text = _across_in_words(result, objection)
    return results


def by_labels(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """The pairs of the same two labels, one for each task."""
    found = defaultdict(list)
    for pair in pairs:
        found[pair.method.label, pair.baseline.label].append(pair)
    return list(found.values())


class _Family:
    """Tests that share one error rate. It fills in their adjusted p values and their verdicts."""

    def __init__(self, results: Sequence[Comparison | OverallComparison], alpha: float) -> None:
        self._results, self._alpha = results, alpha
        tested = {i: each.p_value for i, each in enumerate(results) if each.p_value is not None}
        self._places = {index: place for place, index in enumerate(tested)}
        self._p_values = np.array(list(tested.values()))
        for index, adjusted in zip(tested, holm(self._p_values), strict=True):
            results[index].p_adjusted = float(adjusted)

    def decide(self, index: int, lead: float, pairs: Sequence[Pair], retest: Retest) -> str:
        """Returns what stands against a winner that the test alone would name."""
        result = self._results[index]
        if result.p_adjusted is None or result.p_adjusted >= self._alpha or not lead:
            return ""
        winner = int(lead < 0)
        label = pairs[0].sides[winner].label
        unproven = [p.env for p in pairs if p.scored and not p.sides[winner].finished]
        if unproven:
            where = f" on {', '.join(unproven)}" if len(pairs) > 1 else ""
            return f"{label} leads, but none of its seeds has finished{where}."
        if failed := sum(len(pair.sides[winner].failures) for pair in pairs):
            p_values, place = self._p_values.copy(), self._places[index]
            lead_at_worst, p_values[place] = retest(winner)
            if not (lead_at_worst * lead > 0 and holm(p_values)[place] < self._alpha):
                return (
                    f"{label} leads, but {failed:,} of its seeds failed, and the lead does not "
                    "hold with a failed seed scored at the lowest value that it logged."
                )
        result.verdict = "worse" if winner else "better"
        return ""


def _test(pair: Pair, score: Score, alpha: float) -> Comparison:
    x, y = pair.method.scores(score), pair.baseline.scores(score)
    result = Comparison(
        env=pair.env,
        method=pair.method.label,
        baseline=pair.baseline.label,
        n=len(x),
        n_baseline=len(y),
        step=pair.step,
        provisional=pair.provisional,
        warnings=[*caveats.adjustments(pair), *caveats.of_pair(pair)],
    )
    if pair.scored:
        result.score, result.score_baseline = float(x.mean()), float(y.mean())
        result.difference = result.score - result.score_baseline
        if min(len(x), len(y)) > 1 and np.isfinite(result.difference):
            result.p_value, result.interval, result.seeds_needed = welch(x, y, alpha)
            result.warnings += caveats.selection(pair)
    return result


@np.errstate(all="ignore")
def _test_across(tasks: Sequence[Pair], score: Score) -> OverallComparison:
    scored = [pair for pair in tasks if pair.scored]
    result = OverallComparison(
        method=tasks[0].method.label,
        baseline=tasks[0].baseline.label,
        envs=[pair.env for pair in scored],
        provisional=any(pair.provisional for pair in tasks),
        warnings=caveats.across_tasks(tasks),
    )
    if len(scored) > 1:
        scores = [(pair.method.scores(score), pair.baseline.scores(score)) for pair in scored]
        result.probability, result.p_value = permutation_test(scores)
        result.warnings += dict.fromkeys(each for p in scored for each in caveats.selection(p))
    return result


def _claim(result: Comparison | OverallComparison) -> str:
    if result.verdict == "inconclusive":
        return f"{result.method} against {result.baseline} is inconclusive"
    return f"{result.method} is {result.verdict} than {result.baseline}"


def _in_words(c: Comparison, pair: Pair, objection: str, alpha: float) -> str:
    seeds = f"{c.n} against {c.n_baseline} seeds"
    if c.difference is None or c.interval is None or c.p_adjusted is None:
        none = "no test yet" if c.provisional else "no test"
        parts = [f"{c.method} against {c.baseline}: {none}. It takes two seeds a side ({seeds})."]
        parts += [
            f"{len(side.failures):,} of {len(side.group.runs):,} {side.label} seeds failed."
            for side in pair.sides
            if side.failures
        ]
    else:
        low, high = map(number, c.interval)
        parts = [
            f"{_claim(c)}: the difference is {number(c.difference)} ({100 * (1 - alpha):.4g}% "
            f"interval {low} to {high}; adjusted p = {c.p_adjusted:.2g}; {seeds})."
        ]
    if (pair.cut or pair.thinned) and c.score is not None and c.score_baseline is not None:
        alike = ", on as many evaluations each" if pair.thinned else ""
        parts.append(
            f"Up to step {c.step:,}{alike}, {c.method} scores {number(c.score)} and {c.baseline} "
            f"{number(c.score_baseline)}."
        )
    if objection:
        parts.append(objection)
    elif c.verdict == "inconclusive" and c.seeds_needed:
        has_them = c.seeds_needed <= min(c.n, c.n_baseline)
        alone = ", if it were the only comparison" if has_them else ""
        parts.append(
            f"A difference of this size takes about {c.seeds_needed:,} seeds a side{alone}."
        )
    if c.provisional and pair.scored:
        parts.append(f"Provisional, at step {c.step:,}.")
    return " ".join(parts)


def _across_in_words(c: OverallComparison, objection: str) -> str:
    if c.probability is None or c.p_adjusted is None:
        none = "no test yet" if c.provisional else "no test"
        return f"{c.method} against {c.baseline}: {none}. It takes scores of both on two tasks."
    text = (
        f"{_claim(c)} across {len(c.envs)} tasks: a seed of {c.method} beats one of {c.baseline} "
        f"with probability {c.probability:.2f} (adjusted p = {c.p_adjusted:.2g})."
    )
    return " ".join(filter(None, [text, objection, "Provisional." if c.provisional else ""]))
