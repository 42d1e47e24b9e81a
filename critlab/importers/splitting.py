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
    found: list[Log] = []
    event_files: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        parts = _parts(log)
        if len(parts) > 1:
            log.mapping.use("split_seeds")
        if log.kind == "events" and log.metrics:
            event_files[log.file.rpartition("/")[0]] += parts
        else:
            found += _numbered(parts)
    for parts in event_files.values():
        if len(parts) > 1:
            parts[0].mapping.use("split_seeds")
        found += _numbered(parts)
    return found


def as_a_seed_of_its_own(log: Log, number: int) -> Log:
    name = log.labels.get("run") or paths.place_of(log.path or log.file).shown
    log.labels = log.labels | {"run": f"{name} #{number}"}
    log.part += f"#{number}"
    return log


def _numbered(parts: list[Log]) -> list[Log]:
    if len(parts) == 1:
        return parts
    return [as_a_seed_of_its_own(part, number) for number, part in enumerate(parts, 1)]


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
