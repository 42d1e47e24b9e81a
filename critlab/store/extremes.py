"""A metric's last, highest and lowest value in each of many runs, for the columns of a list."""

import threading
from collections import OrderedDict
from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from critlab.series import EMPTY, Series
from critlab.store import metrics

KINDS = ("last", "max", "min")
_BATCH = 500  # runs whose points are held at once
_REMEMBERED = 200_000

Values = tuple[float | None, ...]  # one of each kind

# By run and metric, with the revision that they are of. A list that is open asks every second.
_known: OrderedDict[tuple[str, str], tuple[int, Values]] = OrderedDict()
_lock = threading.Lock()


def read(
    connection: Connection, revisions: Mapping[str, int], kind: str, metric: str
) -> dict[str, float | None]:
    """By run. None where it lacks the metric, or the value is not finite."""
    with _lock:
        found = {run: _known.get((run, metric), (-1, ())) for run in revisions}
    stale = [run for run, revision in revisions.items() if found[run][0] != revision]
    for start in range(0, len(stale), _BATCH):
        batch = stale[start : start + _BATCH]
        points = metrics.read(connection, batch, metric)
        found |= {run: (revisions[run], _of(points.get(run, EMPTY))) for run in batch}
    with _lock:
        _known.update({(run, metric): found[run] for run in stale})
        while len(_known) > _REMEMBERED:
            _known.popitem(last=False)
    return {run: values[KINDS.index(kind)] for run, (_, values) in found.items()}


def _of(series: Series) -> Values:
    if not len(finite := series.finite().values):
        return None, None, None
    last = float(series.values[-1])
    return last if np.isfinite(last) else None, float(finite.max()), float(finite.min())
