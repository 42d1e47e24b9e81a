"""Seeds that were written one after another, into one file or one folder."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import Account
from critlab.importers.log import FEWER, Log


def split_seeds(logs: Sequence[Log]) -> list[Log]:
    """For --split-seeds. Each event file of a folder is a beginning too."""
    in_turn: dict[object, list[Log]] = defaultdict(list)
    for log in logs:
        if log.kind == "events" and log.metrics:
            in_turn[log.folder] += _parts(log)
        else:  # a monitor file has been split by its clock already
            in_turn[log.file if log.kind == "monitor" else log] += _parts(log)
    return [log for parts in in_turn.values() for log in _numbered(parts)]


def _numbered(parts: list[Log]) -> list[Log]:
    if len(parts) == 1:
        return parts
    parts[0].mapping.use("split_seeds")
    for number, log in enumerate(parts, 1):
        name = log.labels.get("run") or paths.place_of(log.path or log.file).shown
        log.labels = log.labels | {"run": f"{name} #{number}"}
        log.part += f"#{number}"
    return parts


def _parts(log: Log) -> list[Log]:
    metrics = log.metrics
    back = {name: np.flatnonzero(np.diff(each.steps) < 0) + 1 for name, each in metrics.items()}
    if not any(map(len, back.values())):
        return [log]
    most = max(back, key=lambda name: len(back[name]))
    limits.check(len(back[most]), limits.RUNS_PER_STUDY, "runs", FEWER)
    parts = [
        dataclasses.replace(log, metrics={}, account=Account() if index else log.account)
        for index in range(len(back[most]) + 1)
    ]
    for name, records in metrics.items():
        starts, lines = back[name], metrics[most].lines
        if len(starts) < len(back[most]):
            if lines is None or records.lines is None:
                cause = f"{most} begins {len(parts)} times, and {name} {len(starts) + 1}."
                raise InvalidInput(cause, "Give each seed a file of its own.", field=log.file)
            starts = np.searchsorted(records.lines, lines[back[most]])
        for part, rows in zip(parts, np.split(np.arange(len(records.steps)), starts), strict=True):
            if len(rows):
                part.metrics[name] = records.where(rows)
    return parts
