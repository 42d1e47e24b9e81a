"""The table of scores and the verdicts, as text, Markdown and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from critlab.analysis.phrases import listed, number
from critlab.comparison.plotted import uneven_tasks
from critlab.importers.cells import guarded
from critlab.schemas.comparisons import Row, Summary

# The columns that every table has: the score that each stands for, its head, and its two fields.
_COLUMNS = (
    (None, "Peak of the mean", "max_of_mean", "std_at_max"),
    ("mean_of_max", "Mean of the peaks", "mean_of_max", "std_of_max"),
    ("final_mean", "Final mean", "final_mean", "final_std"),
)
_MOST_RANKED = 12


class Finding(NamedTuple):
    """A sentence, with the warnings that belong under it and under no other."""

    text: str
    warnings: Sequence[str] = ()


def extents(summary: Summary) -> list[str]:
    """How each row is scored, where that is not simply as the others on its task are."""
    uneven = uneven_tasks((row.env, row.step) for row in summary.rows if row.step is not None)
    found = []
    for row in summary.rows:
        apart = row.step is not None and (row.partial or row.env in uneven)
        parts = [f"{'so far, ' * row.partial}to step {row.step:,}"] if apart else []
        found.append(", ".join(parts + [f"by {row.metric}"] * (row.metric != summary.metric)))
    return found


def columns(summary: Summary) -> list[tuple[str, str, str]]:
    """The head of each column of scores, with the fields of its mean and its deviation."""
    found = [(title, mean, deviation) for _, title, mean, deviation in _COLUMNS]
    has_it = any(score == summary.score for score, *_ in _COLUMNS)
    return found if has_it else [*found, (summary.viewed.title, "score", "score_std")]


def head(summary: Summary) -> list[str]:
    return ["Task", "Method", "n", *(title for title, _, _ in columns(summary))]


def cells(summary: Summary) -> list[list[str]]:
    def both(mean: float | None, std: float | None) -> str:
        return "–" if mean is None or std is None else f"{number(mean)} ± {number(std)}"

    return [
        [
            row.env,
            f"{row.label} ({extent})" if extent else row.label,
            f"{row.n} of {row.n + len(row.left_out)}" if row.left_out else str(row.n),
            *(both(getattr(row, mean), getattr(row, std)) for _, mean, std in columns(summary)),
        ]
        for row, extent in zip(summary.rows, extents(summary), strict=True)
    ]


def findings(summary: Summary) -> list[Finding]:
    """The verdicts across tasks and on each, the doubts about groups that have none, and notes."""
    compared = {(c.env, label) for c in summary.comparisons for label in (c.method, c.baseline)}
    alone = [row for row in summary.rows if (row.env, row.label) not in compared]
    return [
        *(Finding(f"Overall: {each.text}", each.warnings) for each in summary.overall),
        *(Finding(f"{each.env}: {each.text}", each.warnings) for each in summary.comparisons),
        *(Finding(f"{each.env}: {each.text}") for each in summary.tuning),
        *(Finding(f"{each.env}: {each.text}") for each in summary.grids),
        *map(Finding, row_warnings(alone)),
        *map(Finding, summary.notes),
    ]


def rankings(summary: Summary) -> list[str]:
    """Where just two groups have a verdict of their own, a ranking would only repeat it."""
    repeats = summary.comparisons and all(len(each.order) < 3 for each in summary.ranking)
    return [
        f"{each.env or 'All tasks'}: {each.text} The order is {listed(each.order, _MOST_RANKED)}."
        for each in ([] if repeats else summary.ranking)
    ]


def row_warnings(rows: Iterable[Row]) -> list[str]:
    return [f"{row.env}: {warning}" for row in rows for warning in row.warnings]


def escaped(text: str) -> str:
    """For Markdown."""
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", text)


def as_markdown(summary: Summary, caption: str) -> str:
    titles, *body = (list(map(escaped, row)) for row in [head(summary), *cells(summary)])
    rows = [titles, ["---"] * 2 + ["---:"] * (len(titles) - 2), *body]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    words = "".join(
        f"- {escaped(text)}\n" + "".join(f"  - {escaped(each)}\n" for each in warnings)
        for text, warnings in (*map(Finding, rankings(summary)), *findings(summary))
    )
    return "\n".join(filter(None, [table, words, f"{escaped(caption)}\n"]))


def as_csv(summary: Summary, caption: str) -> str:
    # Scripts read the first columns by position.
    later = ["left_out", "step", "partial", "warnings", "caption", "metric", "score", "score_std"]
    names = [*(name for name in Row.model_fields if name not in later), *later]
    rows = [
        dict(row)
        | {"left_out": "; ".join(row.left_out.values()), "warnings": " ".join(row.warnings)}
        | {"caption": caption}
        for row in summary.rows
    ]
    return csv_text([names, *([row[name] for name in names] for row in rows)])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    safe = ([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(safe)
    return text.getvalue()
