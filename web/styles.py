"""One colour per method, from the colour-blind-safe sets of Okabe and Ito and of Paul Tol."""

import html
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from critlab.analysis.groups import Group

COLOURS = {
    "TD3": "#0072B2",
    "TD3-MC": "#D55E00",
    "TD3+updates": "#009E73",
    "TD3+params": "#CC79A7",
    "SAC": "#56B4E9",
    "SAC-MC": "#E69F00",
    "SAC+updates": "#44AA99",
    "SAC+params": "#AA4499",
    "DDPG": "#888888",
    "DDPG-MC": "#999933",
    "DDPG+updates": "#66CCEE",
    "DDPG+params": "#CC6677",
    "PPO": "#4477AA",
    "PPO-LIRPG": "#EE6677",
}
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


def styles(groups: Iterable[Group]) -> dict[str, Style]:
    """By label. An outside method takes the colour of its name, or the next that is free."""
    methods = {group.label: group.method for group in groups}
    colours = {method: COLOURS[method] for method in methods.values() if method in COLOURS}
    seen: Counter[str] = Counter()
    found = {}
    for label, method in methods.items():
        if method not in colours:
            start = zlib.crc32(method.encode()) % len(_FOR_OTHERS)
            in_turn = _FOR_OTHERS[start:] + _FOR_OTHERS[:start]
            colours[method] = min(in_turn, key=list(colours.values()).count)
        colour = colours[method]
        found[label] = Style(colour, _DASHES[seen[colour] % len(_DASHES)])
        seen[colour] += 1
    return found


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: str) -> str:
    """Plotly reads tags in a label, and in a notebook also $maths$."""
    return html.escape(text, quote=False).replace("$", "&#36;")
