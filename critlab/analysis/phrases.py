"""Numbers and names, as sentences give them."""

from collections.abc import Iterable


def number(value: float) -> str:
    return f"{value:,.2f}" if 0.1 <= abs(value) < 1e9 or value == 0 else f"{value:.3g}"


def listed(names: Iterable[str], most: int = 20) -> str:
    """Such as 'A, B and C', or 'A, B and 7 more'. Each is named once."""
    found = list(dict.fromkeys(names))
    if len(found) > most:
        found[most - 1 :] = [f"{len(found) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(found[:-1]), *found[-1:]]))
