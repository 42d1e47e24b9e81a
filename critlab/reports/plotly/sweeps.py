"""The score of each trial, or of each arm of a grid, against each setting that was varied."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from critlab.analysis.groups import shown
from critlab.analysis.importances import is_numeric
from critlab.reports.plotly.panels import Figure, Panels, literal, titled
from critlab.schemas.comparisons import Summary
from critlab.schemas.plans import Grid, Tuning

_LOG_RATIO = 20  # values that span more than this factor get a logarithmic axis
_PANELS = 24


class _Point(NamedTuple):
    env: str
    method: str
    values: Mapping[str, Any]
    score: float
    best: bool


def is_wide(values: Sequence[Any]) -> bool:
    return is_numeric(values) and 0 < _LOG_RATIO * min(values) < max(values)


def _points(summary: Summary) -> Iterator[_Point]:
    searches: list[Tuning | Grid] = [*summary.tuning, *summary.grids]
    for search in searches:
        for each in search.history if isinstance(search, Tuning) else search.points:
            if each.score is not None:
                best = each.score == search.score
                yield _Point(search.env, search.method, each.values, each.score, best)


def sweeps(summary: Summary, colours: Mapping[str, str], columns: int) -> Figure:
    """A panel for each task and setting. Each method's best score is a star."""
    by_panel: dict[tuple[str, str], list[_Point]] = defaultdict(list)
    for point in _points(summary):
        for field in point.values:
            by_panel[point.env, field].append(point)
    drawn = list(by_panel.items())[:_PANELS]
    titles = [f"{env}: {field}" for (env, field), _ in drawn]
    panels = Panels(titles, columns, {}, titled("score"), height=190)
    for title, ((_, field), points) in zip(titles, drawn, strict=True):
        values = [point.values[field] for point in points]
        numeric = is_numeric(values)
        kind = "log" if is_wide(values) else "linear" if numeric else "category"
        panels.x_axis(title).update(type=kind, exponentformat="e", minorloglabels="none")
        for method in dict.fromkeys(point.method for point in points):
            own = [point for point in points if point.method == method]
            trace = {
                "x": [p.values[field] if numeric else literal(shown(p.values[field])) for p in own],
                "y": [point.score for point in own],
                "mode": "markers",
                "marker": {
                    "color": colours.get(method, "gray"),
                    "symbol": ["star" if point.best else "circle" for point in own],
                    "size": [15 if point.best else 8 for point in own],
                    "line": {"width": 0},
                },
                "hovertemplate": "%{x}: %{y:,.6~g}",
            }
            panels.add(title, method, trace, in_legend=True)
    return panels.figure()
