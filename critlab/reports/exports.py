"""A comparison as a file."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from critlab.analysis.groups import Group
from critlab.comparison.view import View
from critlab.errors import InvalidInput
from critlab.reports import captions, latex, tables, terminal
from critlab.reports.html import report
from critlab.spec.values import number

Format = Literal[
    "points",
    "html",
    "text",
    "markdown",
    "csv",
    "latex",
    "latex-wide",
    "pdf",
    "svg",
    "png",
    "bundle",
]
FigureName = Literal["curves", "boxes", "verdicts", "aggregate", "influence"]

POINT_COLUMNS = (
    *("run", "method", "env", "seed", "status", "settings"),
    *("metric", "step", "value", "excluded"),
)
WIDTHS = {"column": 3.25, "page": 6.75}  # inches, as in a paper of two columns
_IMAGES = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}


class Layout(NamedTuple):
    """Of a figure for print."""

    figure: FigureName = "curves"
    inches: float = WIDTHS["page"]
    caption: bool = True


class Export(NamedTuple):
    content: Iterable[str | bytes]
    suffix: str
    media_type: str


def inches(width: str) -> float:
    with contextlib.suppress(InvalidInput):
        found = WIDTHS.get(width.strip().lower()) or number(width.removesuffix("in"))
        if 2.5 <= found <= 20:
            return float(found)
    fix = "Give column, page, or 2.5 to 20 inches."
    raise InvalidInput(f"{width[:40]!r} is no width.", fix, field="width")


def export(view: View, format: Format, layout: Layout) -> Export:
    """Whatever can be refused is refused here, before the first byte."""
    if format == "points":
        return Export(_points(view, view.groups), ".csv", "text/csv")
    if format in _IMAGES:
        return Export(
            [figure(view, format, layout)[0]], f"-{layout.figure}.{format}", _IMAGES[format]
        )
    write, suffix, media_type = _TEXTS[format]
    return Export([write(view)], suffix, media_type)


def figure(view: View, format: str, layout: Layout) -> tuple[bytes, str]:
    """The file, and its caption."""
    from critlab.reports.matplotlib.figures import draw  # Matplotlib loads only now

    return draw(view, layout.figure, format, layout.inches, layout.caption)


def markdown(view: View) -> str:
    summary = view.summary()
    caption = captions.joined(captions.scores(view, summary), captions.tests(view))
    return tables.as_markdown(summary, caption)


def table_csv(view: View) -> str:
    summary = view.summary()
    return tables.as_csv(summary, captions.scores(view, summary))


def _points(view: View, groups: Sequence[Group]) -> Iterator[str]:
    """Run by run, so that a large study is never held whole."""
    yield tables.csv_text([POINT_COLUMNS])
    only = [view.options.metric] if view.options.metric else []
    for group in groups:
        settings = json.dumps(group.distinct) if group.distinct else ""
        method = group.method
        if group.included_from and group.label.rstrip("′").endswith(f" ({group.included_from})"):
            method += f" ({group.included_from})"  # or an import would pool the two studies' runs
        for run in group.runs:
            described = (run.id, method, run.env, run.seed, run.status, settings)
            end = tables.csv_text([("", run.excluded or "")])
            for name, (steps, values) in view.source.points_of_run(run.id, only).items():
                start = tables.csv_text([(*described, name)]).removesuffix("\n")
                points = zip(steps.tolist(), values.tolist(), strict=True)
                yield "".join(f"{start},{step},{value}{end}" for step, value in points)


_TEXTS: dict[str, tuple[Callable[[View], str], str, str]] = {
    "html": (report, ".html", "text/html"),
    "text": (lambda view: terminal.text(view.summary()), ".txt", "text/plain"),
    "markdown": (markdown, ".md", "text/markdown"),
    "csv": (table_csv, "-table.csv", "text/csv"),
    "latex": (latex.long_table, ".tex", "text/x-tex"),
    "latex-wide": (latex.wide_table, "-wide.tex", "text/x-tex"),
}
