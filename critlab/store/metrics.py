"""Points, stored in chunks of (int64 step, float64 value) pairs.

A row per point would make a study page read a hundred times as many rows, and SQLite would turn
NaN into NULL. A chunk's key, `until`, is its last step, or OPEN for a last chunk with room left.
So `until >= step` finds, by the primary key, just the chunks that a write at `step` touches.
The caller holds the run's row lock.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, insert, select

from critlab import limits
from critlab.records import MACHINE_METRICS
from critlab.series import EMPTY, RETURN, Series
from critlab.store.tables import chunks

CHUNK = (
    120  # 1,920 bytes: two to an SQLite page, and under the size that Postgres moves out of line
)
OPEN = 2**63 - 1
_POINT = np.dtype([("step", "<i8"), ("value", "<f8")])
_INSERT = insert(chunks)
_TAKE_ALL = (
    delete(chunks)
    .where(chunks.c.run_id == bindparam("run"), chunks.c.until >= bindparam("step"))
    .returning(chunks.c.name, chunks.c.until, chunks.c.points)
)
_TAKE_NAMED = _TAKE_ALL.where(chunks.c.name.in_(bindparam("names")))


def write(
    connection: Connection, run: str, known: Sequence[str], points: Mapping[str, Series]
) -> dict[str, Any]:
    """Merge the points in, and return the changes that they bring to the run's own row."""
    points = {name: series for name, series in points.items() if len(series.steps)}
    if not points:
        return {}
    names = sorted({*known, *points})
    limits.check_metric_names(len(set(names) - MACHINE_METRICS))
    first = min(int(series.steps[0]) for series in points.values())
    merged = _take(connection, run, first, list(points))
    for name, new in points.items():
        merged[name] = merged.get(name, EMPTY).updated(new)
    _put(connection, run, merged)
    changes: dict[str, Any] = {"metrics": names}
    if RETURN in merged:
        changes["last_return"] = last_return(merged)
    return changes


def drop_after(
    connection: Connection, run: str, step: int, name: str | None = None
) -> dict[str, Any]:
    """Of one metric, or of all."""
    tails = _take(connection, run, step, None if name is None else [name])
    _put(connection, run, {name: tail.where(tail.steps <= step) for name, tail in tails.items()})
    return {"last_return": last_return(read_run(connection, run, [RETURN]))}


def rewind(
    connection: Connection, run: str, unresumed: Sequence[str], points: Mapping[str, Series]
) -> dict[str, Any]:
    """Make way for a new attempt: its first point of a metric replaces those from that step on.

    `unresumed` are the metrics that it has not logged yet.
    """
    resumed = [name for name in unresumed if name in points and len(points[name].steps)]
    for name in resumed:
        drop_after(connection, run, int(points[name].steps[0]) - 1, name)
    return {"unresumed": [name for name in unresumed if name not in resumed]} if resumed else {}


def read(connection: Connection, runs: Sequence[str], name: str) -> dict[str, Series]:
    """One metric of many runs. A run that lacks it is left out."""
    query = select(chunks.c.run_id, chunks.c.until, chunks.c.points).where(chunks.c.name == name)
    return _decoded(connection.execute(query.where(chunks.c.run_id.in_(runs)))) if runs else {}


def read_run(connection: Connection, run: str, names: Sequence[str] = ()) -> dict[str, Series]:
    """The named metrics of one run, or all."""
    query = select(chunks.c.name, chunks.c.until, chunks.c.points).where(chunks.c.run_id == run)
    return _decoded(connection.execute(query.where(chunks.c.name.in_(names)) if names else query))


def _take(
    connection: Connection, run: str, step: int, names: list[str] | None
) -> dict[str, Series]:
    """Remove the chunks that reach `step`, of these metrics or of all, and return their points."""
    statement = _TAKE_ALL if names is None else _TAKE_NAMED
    return _decoded(connection.execute(statement, {"run": run, "step": step, "names": names}))


def _put(connection: Connection, run: str, points: Mapping[str, Series]) -> None:
    if rows := list(chunks_of(run, points)):
        connection.execute(_INSERT, rows)


def chunks_of(run: str, points: Mapping[str, Series]) -> Iterator[dict[str, Any]]:
    for name, series in points.items():
        packed = np.empty(len(series.steps), _POINT)
        packed["step"], packed["value"] = series
        for start in range(0, len(packed), CHUNK):
            part = packed[start : start + CHUNK]
            until = int(part["step"][-1]) if len(part) == CHUNK else OPEN
            yield {"run_id": run, "name": name, "until": until, "points": part.tobytes()}


def _decoded(rows: Iterable[Sequence[Any]]) -> dict[str, Series]:
    parts = defaultdict(list)
    for key, _, data in sorted(map(tuple, rows)):
        parts[key].append(data)
    arrays = {key: np.frombuffer(b"".join(data), _POINT) for key, data in parts.items()}
    return {
        key: Series(array["step"].copy(), array["value"].copy()) for key, array in arrays.items()
    }


def last_return(points: Mapping[str, Series]) -> float | None:
    series = points.get(RETURN, EMPTY)
    last = float(series.values[-1]) if len(series.values) else math.nan
    return last if math.isfinite(last) else None
