"""The ranges that a reader has zoomed a figure to, as the page's address writes them."""

import re
from typing import NamedTuple

Range = tuple[float, float]

_NUMBER = r"-?\d{1,30}(?:\.\d{1,30})?(?:e[+-]?\d{1,2})?"
_AXIS = re.compile(rf"([xy])(\d{{0,4}})_({_NUMBER})_({_NUMBER})")


class Zoom(NamedTuple):
    """Of one panel. A logarithmic axis has its ends as powers of ten."""

    x: Range | None = None
    y: Range | None = None


def zooms(text: str, panels: int) -> list[Zoom]:
    """From such as `x_0_5000*y2_-3_3`: each axis, numbered by its panel, with its ends."""
    found: list[dict[str, Range]] = [{} for _ in range(panels)]
    for axis in filter(None, map(_AXIS.fullmatch, text.split("*"))):
        panel, ends = int(axis[2] or 1) - 1, (float(axis[3]), float(axis[4]))
        if 0 <= panel < panels and ends[0] != ends[1]:
            found[panel][axis[1]] = ends
    return [Zoom(**each) for each in found]
