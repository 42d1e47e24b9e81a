"""How each group's line is told from the others, also in grey."""

from collections.abc import Collection
from typing import Any

from matplotlib.lines import Line2D

from critlab.comparison.styles import Styles

# Their numbers have no common factor, so the first 66 groups each get another pair.
_DASHES = ((), (4, 1.5), (1, 1.3), (5, 1.3, 1, 1.3), (8, 2), (4, 1.2, 1, 1.2, 1, 1.2))
_MARKERS = "os^Dv<>pPh*"
_BY_DASH_ALONE = 3  # groups


def line_styles(styles: Styles) -> dict[str, dict[str, Any]]:
    """The page's colours. All labels take part, so a method looks alike in every figure."""
    marked = len(styles) > _BY_DASH_ALONE
    return {
        label: {
            "color": style.colour,
            "linestyle": (0, dashes) if (dashes := _DASHES[index % len(_DASHES)]) else "-",
            "marker": _MARKERS[index % len(_MARKERS)] if marked else "",
            "markersize": 3.8,
            "markeredgecolor": "black",
            "markeredgewidth": 0.3,
        }
        for index, (label, style) in enumerate(styles.items())
    }


def legend(styles: Styles, shown: Collection[str]) -> dict[str, Line2D]:
    return {
        label: Line2D([], [], **line_style)
        for label, line_style in line_styles(styles).items()
        if label in shown
    }


def marker_positions(points: int, index: int, lines: int, markers: int = 4) -> list[int]:
    """Where a line's markers go, so that those of several lines do not cover each other."""
    return sorted({int(points * (n + (index + 0.5) / lines) / markers) for n in range(markers)})
