"""A Plotly figure with a grid of panels. Figures are plain dicts: Plotly's classes are slow."""

import html
import math
from collections.abc import Sequence
from typing import Any

from critlab.comparison.zoom import zooms

Figure = dict[str, Any]

_LINE = "rgba(128,128,128,0.18)"
_CLEAR = "rgba(0,0,0,0)"
_TOP, _BOTTOM = 34, 56  # pixels


class Panels:
    def __init__(
        self,
        titles: Sequence[str],
        columns: int,
        x: Figure,
        y: Figure,
        height: int = 250,
        below: int = 0,
        compact: bool = False,
    ) -> None:
        """`below` is how many pixels the labels under each panel take, if they stand upright."""
        bottom = 26 if compact else max(_BOTTOM, below + 16)
        gap = bottom + _TOP
        rows, columns = arranged(len(titles), columns)
        height = round(height * 1.3) if len(titles) == 1 and not compact else height
        inner = rows * (height + gap) - gap
        self.traces: list[Figure] = []
        self._suffixes = {title: str(i + 1) if i else "" for i, title in enumerate(titles)}
        self._in_legend: set[str] = set()
        self.layout: Figure = {
            "template": {},
            "height": inner + _TOP + bottom,
            "margin": {"l": 44 if compact else 60, "r": 14, "t": _TOP, "b": bottom},
            "paper_bgcolor": _CLEAR,
            "plot_bgcolor": _CLEAR,
            "font": {"family": "system-ui, sans-serif", "size": 12},
            "hovermode": "closest",
            "hoverlabel": {"namelength": -1},
            "uirevision": "kept",
            "annotations": [],
        }
        axis = {"gridcolor": _LINE, "zeroline": False, "automargin": True, "ticklabelstandoff": 4}
        for index, (title, suffix) in enumerate(self._suffixes.items()):
            row, column = divmod(index, columns)
            width = (1 - 0.06 * (columns - 1)) / columns
            left, top = column * (width + 0.06), 1 - row * (height + gap) / inner
            across, down = [left, min(left + width, 1)], [max(top - height / inner, 0), top]
            own_y = y | {"title": {"text": ""}} if column else y
            self.layout[f"xaxis{suffix}"] = axis | x | {"domain": across, "anchor": f"y{suffix}"}
            self.layout[f"yaxis{suffix}"] = axis | own_y | {"domain": down, "anchor": f"x{suffix}"}
            self._write(f"<b>{literal(title)}</b>", left, top, xanchor="left", yanchor="bottom")
        if not titles:
            self.layout |= {"xaxis": {"visible": False}, "yaxis": {"visible": False}, "height": 160}
            self._write("Nothing to draw yet.", 0.5, 0.5)

    def add(self, title: str, label: str, trace: Figure, in_legend: bool = False) -> None:
        """`meta` names its group and its panel."""
        suffix, first = self._suffixes[title], in_legend and label not in self._in_legend
        self._in_legend |= {label} if first else set()
        named = {"name": literal(label), "legendgroup": literal(label), "showlegend": first}
        placed = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        meta = {"meta": {"label": label, "panel": title} | trace.get("meta", {})}
        self.traces.append({"type": "scatter"} | named | placed | trace | meta)

    def rule(self, title: str, level: float) -> None:
        """A dotted line across a panel."""
        suffix = self._suffixes[title]
        line = {"type": "line", "x0": 0, "x1": 1, "y0": level, "y1": level}
        placed = {"xref": f"x{suffix} domain", "yref": f"y{suffix}"}
        look = {"line": {"color": "gray", "width": 1, "dash": "dot"}}
        self.layout.setdefault("shapes", []).append(line | placed | look)

    def x_axis(self, title: str) -> Figure:
        axis: Figure = self.layout[f"xaxis{self._suffixes[title]}"]
        return axis

    def y_axis(self, title: str) -> Figure:
        axis: Figure = self.layout[f"yaxis{self._suffixes[title]}"]
        return axis

    def untitled(self) -> None:
        self.layout["annotations"], self.layout["margin"]["t"] = [], 8

    def zoomed(self, text: str) -> "Panels":
        for title, zoom in zip(self._suffixes, zooms(text, len(self._suffixes)), strict=True):
            for axis, ends in ((self.x_axis(title), zoom.x), (self.y_axis(title), zoom.y)):
                axis.update({"range": ends, "autorange": False} if ends else {})
        return self

    def figure(self) -> Figure:
        return {"data": self.traces, "layout": self.layout}

    def _write(self, text: str, x: float, y: float, **anchors: str) -> None:
        place = {"x": x, "y": y, "xref": "paper", "yref": "paper"} | anchors
        self.layout["annotations"].append({"text": text, "showarrow": False} | place)


def arranged(panels: int, most_columns: int) -> tuple[int, int]:
    """Rows and columns, as even as they can be: four panels go two by two."""
    rows = max(1, math.ceil(panels / most_columns))
    return rows, max(1, math.ceil(panels / rows))


def titled(text: str, **more: Any) -> Figure:
    return {"title": {"text": literal(text), "standoff": 8, "font": {"size": 12}}} | more


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: str) -> str:
    """Plotly reads tags in a label, and in a notebook also $maths$."""
    return html.escape(text, quote=False).replace("$", "&#36;")
