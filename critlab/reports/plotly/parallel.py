"""Parallel coordinates of a search: a line for each trial, through its settings to its score."""

import math
from collections.abc import Sequence
from typing import Any

from critlab.analysis.groups import shown
from critlab.analysis.importances import importances, is_numeric
from critlab.analysis.phrases import number
from critlab.reports.plotly.panels import Figure, Panels, faded, literal
from critlab.reports.plotly.sweeps import is_wide
from critlab.schemas.plans import Grid, Tuning
from critlab.spec.objective import Objective

_MOST_LINES = 300
_MOST_TICKS = 6
_ABOVE_RIGHT = {"xanchor": "left", "yanchor": "bottom", "showarrow": False}


def parallel(search: Tuning | Grid, viewed: Objective, colour: str) -> dict[str, Any] | None:
    """Its figure and its importances. With one setting, the plot of scores says it all."""
    direction = (search.objective or viewed).direction
    points = search.history if isinstance(search, Tuning) else search.points
    scored = [(each.values, each.score) for each in points if each.score is not None]
    if len(scored) < 3 or len(names := list(scored[0][0])) < 2:
        return None
    scored.sort(key=lambda each: direction * each[1])
    columns = [[values[name] for values, _ in scored] for name in names]
    wide = [name for name, column in zip(names, columns, strict=True) if is_wide(column)]
    axes = [_places(column) for column in columns]
    axes.append(_places([score for _, score in scored], may_be_wide=False))

    title, titles = f"{search.method} on {search.env}", [*map(literal, names), "score"]
    x = {"tickvals": list(range(len(axes))), "ticktext": titles, "range": [-0.15, len(axes) - 0.55]}
    y = {"visible": False, "range": [-0.04, 1.14], "fixedrange": True}
    panels = Panels([title], 1, x | {"gridcolor": "gray", "fixedrange": True}, y, height=190)
    for rank in range(max(len(scored) - _MOST_LINES, 0), len(scored)):
        values, score = scored[rank]
        is_best, shade = score == search.score, 0.12 + 0.5 * (rank / len(scored)) ** 3
        line = {"color": faded(colour, 1 if is_best else shade), "width": 3 if is_best else 1.5}
        said = [f"{name} = {shown(values[name])}" for name in names] + [f"score {number(score)}"]
        trace = {"x": x["tickvals"], "y": [places[rank] for places, _ in axes], "mode": "lines"}
        hover = {"hoverinfo": "text", "text": "<br>".join(map(literal, said))}
        panels.add(title, search.method, trace | hover | {"line": line})
    panels.layout["margin"]["l"] = 14
    panels.layout["annotations"] += [
        {"x": index, "y": place, "text": literal(text[:24])} | _ABOVE_RIGHT
        for index, (_, ticks) in enumerate(axes)
        for text, place in ticks.items()
    ]
    merits = [(values, direction * score) for values, score in scored]
    return {"title": title, "figure": panels.figure(), "importances": importances(merits, wide)}


def _places(column: Sequence[Any], may_be_wide: bool = True) -> tuple[list[float], Figure]:
    """Each value's height on its axis, from 0 to 1, and the labels of that axis."""
    if is_numeric(column):
        scale = math.log if may_be_wide and is_wide(column) else float
        heights, texts = [scale(value) for value in column], [f"{value:.4g}" for value in column]
    else:
        texts = list(map(shown, column))
        order = {text: float(place) for place, text in enumerate(sorted(set(texts)))}
        heights = [order[text] for text in texts]
    low, high = min(heights), max(heights)
    places = [(height - low) / (high - low) if high > low else 0.5 for height in heights]
    ticks = dict(zip(texts, places, strict=True))
    few = len(ticks) <= _MOST_TICKS and may_be_wide
    return places, {text: place for text, place in ticks.items() if few or place in (0, 0.5, 1)}
