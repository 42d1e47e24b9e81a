"""One colour per method, from the colour-blind-safe sets of Okabe and Ito and of Paul Tol."""

import html
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from critlab.analysis.groups import Group
from critlab.methods import METHODS

_FOR_OTHERS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#E69F00",
    "#999933",
    "#AA4499",
)
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


class Style(NamedTuple):
    colour: str
    dash: str  # tells the groups of one method apart


def colours(methods: Iterable[str]) -> dict[str, str]:
    """A method that is not built in takes the colour of its name, or the next that is free."""
    names = list(dict.fromkeys(methods))
    found = {name: METHODS[name].colour for name in names if name in METHODS}
    uses = Counter(found.values())
    for name in names:
        if name not in found:
            start = zlib.crc32(name.encode()) % len(_FOR_OTHERS)
            found[name] = min(_FOR_OTHERS[start:] + _FOR_OTHERS[:start], key=uses.__getitem__)
            uses[found[name]] += 1
    return found


def styles(groups: Iterable[Group]) -> dict[str, Style]:
    """By label."""
    methods = {group.label: group.method for group in groups}
    by_method, seen = colours(methods.values()), Counter[str]()
    found = {}
    for label, method in methods.items():
        colour = by_method[method]
        found[label] = Style(colour, _DASHES[seen[colour] % len(_DASHES)])
        seen[colour] += 1
    return found


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: str) -> str:
    """Plotly reads tags in a label, and in a notebook also $maths$."""
    return html.escape(text, quote=False).replace("$", "&#36;")
