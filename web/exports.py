"""A comparison as a file."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from critlab.analysis.groups import Group
from critlab.web import tables
from critlab.web.report import report
from critlab.web.view import View

Format = Literal["points", "html", "markdown", "csv", "latex"]

POINT_COLUMNS = ("run", "method", "env", "seed", "status", "settings", "metric", "step", "value")
_TABLES = {
    "markdown": (tables.as_markdown, ".md", "text/markdown"),
    "csv": (tables.as_csv, "-table.csv", "text/csv"),
    "latex": (tables.as_latex, ".tex", "text/x-tex"),
}


class Export(NamedTuple):
    content: Iterable[str]
    suffix: str
    media_type: str


def export(view: View, format: Format) -> Export:
    """Whatever can be refused is refused here, before the first byte."""
    if format == "points":
        return Export(_points(view, view.groups), ".csv", "text/csv")
    if format == "html":
        return Export([report(view)], ".html", "text/html")
    write, suffix, media_type = _TABLES[format]
    return Export([write(view.summary())], suffix, media_type)


def _points(view: View, groups: Sequence[Group]) -> Iterator[str]:
    """Run by run, so that a large study is never held whole."""
    yield tables.csv_text([POINT_COLUMNS])
    only = [view.options.metric] if view.options.metric else []
    for group in groups:
        settings = json.dumps(group.distinct) if group.distinct else ""
        for run in group.runs:
            described = (run.id, run.method, run.env, run.seed, run.status, settings)
            for name, (steps, values) in view.source.points_of_run(run.id, only).items():
                start = tables.csv_text([(*described, name)]).removesuffix("\n")
                points = zip(steps.tolist(), values.tolist(), strict=True)
                yield "".join(f"{start},{step},{value}\n" for step, value in points)
