"""The table of scores and the verdicts, as text, Markdown and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from critlab.analysis.verdicts import number
from critlab.comparison.plotted import uneven_tasks
from critlab.importers.cells import guarded
from critlab.schemas.comparisons import Row, Summary

HEAD = ("Task", "Method", "n", "Peak of the mean", "Mean of the peaks", "Final mean")


class Finding(NamedTuple):
    """A sentence, with the warnings that belong under it and under no other."""

    text: str
    warnings: Sequence[str] = ()


def extents(rows: Sequence[Row]) -> list[str]:
    """How far each is scored, where that is not simply as far as the others on its task."""
    uneven = uneven_tasks((row.env, row.step) for row in rows if row.step is not None)
    return [
        f"{'so far, ' * row.partial}to step {row.step:,}"
        if row.step is not None and (row.partial or row.env in uneven)
        else ""
        for row in rows
    ]


def cells(summary: Summary) -> list[list[str]]:
    def both(mean: float | None, std: float | None) -> str:
        return "–" if mean is None or std is None else f"{number(mean)} ± {number(std)}"

    return [
        [
            row.env,
            f"{row.label} ({extent})" if extent else row.label,
            f"{row.n} of {row.n + len(row.left_out)}" if row.left_out else str(row.n),
            both(row.max_of_mean, row.std_at_max),
            both(row.mean_of_max, row.std_of_max),
            both(row.final_mean, row.final_std),
        ]
        for row, extent in zip(summary.rows, extents(summary.rows), strict=True)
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


def row_warnings(rows: Iterable[Row]) -> list[str]:
    return [f"{row.env}: {warning}" for row in rows for warning in row.warnings]


def escaped(text: str) -> str:
    """For Markdown."""
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", text)


def as_markdown(summary: Summary, caption: str) -> str:
    rows = [HEAD, ["---"] * 2 + ["---:"] * 4, *(list(map(escaped, row)) for row in cells(summary))]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    words = "".join(
        f"- {escaped(text)}\n" + "".join(f"  - {escaped(each)}\n" for each in warnings)
        for text, warnings in findings(summary)
    )
    return "\n".join(filter(None, [table, words, f"{escaped(caption)}\n"]))


def as_csv(summary: Summary, caption: str) -> str:
    later = ["left_out", "step", "partial", "warnings"]  # scripts read the others by position
    names = [*(name for name in Row.model_fields if name not in later), *later]
    rows = [
        dict(row)
        | {"left_out": "; ".join(row.left_out.values()), "warnings": " ".join(row.warnings)}
        for row in summary.rows
    ]
    return csv_text([[*names, "caption"], *([*(r[name] for name in names), caption] for r in rows)])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    safe = ([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(safe)
    return text.getvalue()
