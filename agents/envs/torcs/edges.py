"""The track's two edges, and how far a ray travels before it meets one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from critlab.policy import Array

RANGE = 200.0
_REACH = 300.0  # metres along the track to search: more would find other decks of a flyover
_CHORD_ANGLE = math.radians(1)
_RIGHT, _STRAIGHT = 1, 3


class Edges:
    def __init__(self, segments: Sequence[dict[str, Any]]) -> None:
        self.length: float = segments[-1]["start"] + segments[-1]["length"]
        distances, points = (
            np.concatenate(part) for part in zip(*map(_points, segments), strict=True)
        )
        # Three laps, so that a stretch across the start line is one slice. Points are x + iy.
        self._distances = np.concatenate([distances + lap * self.length for lap in (-1, 0, 1)])
        self._points = np.tile(points.T, 3)

    def ranges(self, x: float, y: float, distance: float, directions: Array) -> Array:
        """Metres to the nearest edge along each direction, in radians, up to RANGE."""
        first, last = np.searchsorted(self._distances, (distance - _REACH, distance + _REACH))
        points = self._points[:, max(first - 1, 0) : last + 1] - complex(x, y)
        seen = points * np.exp(-1j * directions)[:, None, None]  # each ray is now the real axis
        left = seen.imag > 0
        ray, side, at = np.nonzero(left[:, :, :-1] != left[:, :, 1:])
        a, b = seen[ray, side, at], seen[ray, side, at + 1]
        crossing = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
        ranges = np.full(len(directions), RANGE)
        np.minimum.at(ranges, ray, np.where(crossing >= 0, crossing, RANGE))
        return ranges


def _points(segment: dict[str, Any]) -> tuple[Array, Array]:
    """Distances from the start line, and the left and right edge there, short of the end."""
    corners = np.array([complex(*segment["corners"][i : i + 2]) for i in (0, 3)])
    if segment["type"] == _STRAIGHT:
        return np.array([segment["start"]]), corners[None]
    shares = np.linspace(0, 1, math.ceil(segment["arc"] / _CHORD_ANGLE), endpoint=False)
    turns = np.exp(1j * shares * segment["arc"] * (-1 if segment["type"] == _RIGHT else 1))
    centre = complex(*segment["centre"])
    return segment["start"] + shares * segment["length"], centre + turns[:, None] * (
        corners - centre
    )
