"""What an export shows, in words: the view that was chosen, and how its numbers came about."""

from collections.abc import Iterable, Sequence

from critlab.analysis.phrases import listed
from critlab.comparison.forest import Forest
from critlab.comparison.plotted import Box, Curves
from critlab.comparison.view import View
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Aggregate, Summary

MOST_NOTES = 12
_MOST_NAMED = 8
_BANDS = {
    "std": "a band of one standard deviation",
    "se": "a band of one standard error",
    "ci": "a band for its 95% confidence interval",
    "minmax": "a band from the minimum to the maximum",
    "none": "no band",
}


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def spread(values: Iterable[int]) -> str:
    """5, or 3 to 5."""
    low, *_, high = sorted(2 * list(values)) or (0, 0)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def seed_counts(counts: Iterable[int]) -> str:
    """1 seed, or 3 to 5 seeds."""
    text = spread(counts)
    return "1 seed" if text == "1" else f"{text} seeds"


def notes(texts: Sequence[str]) -> str:
    more = len(texts) - MOST_NOTES
    return joined(*texts[:MOST_NOTES], f"The summary has {more:,} more notes." * (more > 0))


class Footnotes:
    """Numbers each distinct text at its first use."""

    def __init__(self, separator: str = ", ") -> None:
        self._separator = separator
        self._numbers: dict[str, int] = {}

    def mark(self, texts: Iterable[str]) -> str:
        """Such as [1, 3], or nothing for no texts."""
        numbers = sorted(self._numbers.setdefault(text, len(self._numbers) + 1) for text in texts)
        return f"[{self._separator.join(map(str, numbers))}]" if numbers else ""

    def caption(self) -> str:
        return notes([f"[{number}] {text}" for text, number in self._numbers.items()])


def scope(view: View) -> str:
    """Nothing, if it is the whole of one study, by its own objective."""
    studies = f"From the studies {view.title}." if view.source.included else ""
    envs = _subset("tasks", [env for env in view.envs if env in view.shown_envs], len(view.envs))
    labels = [label for label in view.methods if label in view.shown_labels]
    methods = _subset("methods", labels, len(view.methods))
    return joined(*view.disclosures, studies, envs, methods, _exclusions(view))


def _exclusions(view: View) -> str:
    named = [
        f"seed {run.seed} of {group.label} on {group.env} ({run.excluded})"
        for group in view.groups
        for runs in (group.runs, group.past)
        for run in runs
        if run.excluded
    ]
    return f"Excluded: {listed(named, MOST_NOTES)}." * bool(named)


def score_title(view: View) -> str:
    """Of an axis, such as 'final mean of eval/return'."""
    return f"{view.objective.title.lower()} of {view.metric}"


def score_phrase(view: View) -> str:
    return view.objective.of(view.metric).phrase


def _subset(kind: str, shown: Sequence[str], total: int) -> str:
    names = f": {', '.join(shown)}" if 0 < len(shown) <= _MOST_NAMED else ""
    return f"Showing {len(shown)} of {total} {kind}{names}." if len(shown) < total else ""


def tests(view: View) -> str:
    baseline = view.options.baseline
    against = f"the baseline {baseline}" if baseline else "each method's own baseline and controls"
    subset = view.shown_envs != set(view.envs) or view.shown_labels != set(view.methods)
    whole = " They are corrected for all comparisons, shown or not." if subset else ""
    return f"Verdicts test {score_phrase(view)}, against {against}.{whole}"


def curves(view: View, plotted: Curves) -> str:
    options, found = view.options, plotted.curves
    smoothing = {
        "none": "Not smoothed.",
        "window": f"Smoothed by a moving window of {options.window} points.",
        "ema": f"Smoothed by a debiased EMA with weight {options.weight:g}.",
    }[options.smoothing]
    seeds = seed_counts(int(each.mean.n.max()) for each in found)
    mean, band = "mean", _BANDS[options.band]
    if plotted.threshold is not None:
        mean, band = "geometric mean", _BANDS["minmax"]
    return joined(
        f"{plotted.metric} against {plotted.x_title}: the {mean} of {seeds}, with {band}.",
        smoothing,
        "Thin lines are single seeds." * any(each.seeds for each in found),
        "Only a part of the range is shown." * bool(plotted.zoom),
        "A log axis shows only values above 0." * options.log,
        "Under the dotted line a meta-critic counts as inactive." * (plotted.threshold is not None),
        *plotted.notes,
        training(view),
    )


def boxes(view: View, plotted: Sequence[Box]) -> str:
    return joined(
        f"Each point is one seed's {score_title(view)}, unsmoothed "
        f"({seed_counts(len(each.runs) for each in plotted)}). Boxes give the quartiles, and "
        "whiskers the extremes.",
        training(view),
    )


def verdicts(view: View, forest: Forest) -> str:
    cells = [cell for block in forest.blocks for line in block.lines for cell in line.cells if cell]
    seeds = spread(n for cell in cells for n in (cell.n, cell.n_baseline))
    return joined(forest.key, tests(view), f"Seeds a side: {seeds}.", training(view))


def aggregate(view: View, found: Aggregate) -> str:
    lacking = f"Left out, for lack of a score on a task: {', '.join(found.left_out)}."
    return joined(
        f"By {score_phrase(view)}, on {', '.join(found.envs) or 'no task'}.",
        found.normalisation,
        "Bars are 95% bootstrap intervals, which are too narrow with few seeds.",
        lacking * bool(found.left_out),
        training(view),
    )


def scores(view: View, summary: Summary) -> str:
    return joined(
        f"Scores are of {summary.metric}, unsmoothed, as mean ± standard deviation across seeds.",
        "Lower is better, and a peak is the lowest value." * (summary.goal == "minimize"),
        scope(view),
        training(view),
    )


def training(view: View) -> str:
    shown = set(view.groups)
    active = any(run.status in ACTIVE for group in shown for run in group.runs)
    return "Provisional: runs are still training." * active
