"""On each task, the best group and those that are not told apart from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from critlab.schemas.comparisons import Comparison, Row, Score, Summary


def mean_and_deviation(row: Row, score: Score) -> tuple[float, float] | None:
    both = (
        (row.mean_of_max, row.std_of_max)
        if score == "mean_of_max"
        else (row.final_mean, row.final_std)
    )
    return None if both[0] is None or both[1] is None else (both[0], both[1])


def leaders(
    summary: Summary, against: Callable[[str], Sequence[Comparison]]
) -> set[tuple[str, str]]:
    """Their tasks and labels. `against` gives the study's verdicts with a label as the baseline.

    The summary's own verdict on a pair stands, so that a table never contradicts it. Hiding a
    group can change which is the best, but no verdict.
    """
    means: dict[str, dict[str, float]] = defaultdict(dict)
    for row in summary.rows:
        if scored := mean_and_deviation(row, summary.score):
            means[row.env][row.label] = scored[0]
    bests = {env: max(scores, key=scores.__getitem__) for env, scores in means.items()}
    others = [
        each
        for best in set(bests.values())
        for each in against(best)
        if bests.get(each.env) == best
    ]
    beaten = {}
    for c in [*others, *summary.comparisons]:
        beaten[c.env, c.method, c.baseline] = c.verdict == "worse"
        beaten[c.env, c.baseline, c.method] = c.verdict == "better"
    return {
        (env, label)
        for env, scores in means.items()
        for label in scores
        if not beaten.get((env, label, bests[env]))
    }
