"""One colour per method, from the colour-blind-safe sets of Okabe and Ito and of Paul Tol."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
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


Styles = Mapping[str, Style]  # by label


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
    """A method's arms share its colour until the dashes run out, and then take the least used."""
    methods = {group.label: group.method for group in groups}
    by_method, uses = colours(methods.values()), Counter[str]()
    firsts = {method: label for label, method in reversed(methods.items())}
    found = {}
    for label in sorted(methods, key=lambda label: firsts[methods[label]] != label):
        colour = by_method[methods[label]]
        if uses[colour] >= len(_DASHES):
            colour = min(_FOR_OTHERS, key=uses.__getitem__)
        found[label] = Style(colour, _DASHES[uses[colour] % len(_DASHES)])
        uses[colour] += 1
    return {label: found[label] for label in methods}
