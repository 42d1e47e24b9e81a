"""Takes what a journal holds to the service. Whatever is sent twice replaces itself."""

from __future__ import annotations

import base64
import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from critlab import limits
from critlab.client.journal import Entry, Journal
from critlab.client.transport import Transport, file_route, route
from critlab.errors import Conflict, InvalidInput
from critlab.tracking.values import is_averaged

log = logging.getLogger("critlab")

OPEN_SECONDS = 30
_REMEMBERED_STEPS = 1000  # at which a further episode may still end


class Warnings:
    """Says each thing once."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def __call__(self, text: str, about: str | None = None) -> None:
        if (about or text) not in self._said:
            self._said.add(about or text)
            log.warning("critlab: %s", text)


@dataclass
class _Batch:
    points: dict[str, dict[int, float]] = field(default_factory=dict)
    files: list[Entry] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.points or self.files)


class Delivery:
    def __init__(self, api: Transport, journal: Journal, warn: Warnings) -> None:
        self.journal = journal
        self.opened: Entry = {}  # the run's id, attempt, step and lease, once the service answers
        self.end: Entry | None = None
        self.answered_at = -math.inf
        self.sent_points = 0
        self.query: dict[str, Any] = {}  # of every request that changes the run
        self._api, self._warn = api, warn
        self._offset = 0
        self._batch = _Batch()
        self._names: set[str] = set()
        self._episodes: dict[str, dict[int, tuple[float, int]]] = {}  # their sum and their count

    def open(self, request: Entry | None = None, **query: Any) -> None:
        """With the journal's key, any process gets the same run, however often it asks."""
        header = self.journal.header
        body, key = request or header["request"], header["key"]
        run = self._api.send("POST", "runs/external", body, query, key, OPEN_SECONDS).json()
        self.opened = {
            "run": run["id"],
            **{k: run[k] for k in ("attempt", "step", "lease_seconds")},
        }
        self.journal.note(self.opened)
        self.answered_at = time.monotonic()
        self._names.update(run["metrics"])
        if run["warning"]:
            self._warn(run["warning"])

    def pass_over(self, sent: int) -> None:
        """What was sent before still counts in the means of later episodes."""
        while self._offset < sent and self._read(until=sent):
            self._batch = _Batch()

    def has_more(self) -> bool:
        while not self._batch and self._read():
            pass
        return bool(self._batch)

    def send(self, heartbeat: bool = False) -> None:
        """What has been logged by now. Whatever is logged meanwhile may be left."""
        size = self.journal.size()
        if heartbeat and not self.has_more():
            self._send_points()
        while self.has_more():
            self._send_points()
            while self._batch.files:
                self._send_file(self._batch.files[0])
                del self._batch.files[0]
            self.journal.note({"sent": self._offset})
            if self._offset >= size and not self.journal.overflow:
                return

    def finish(self) -> None:
        path = route("runs", self.opened["run"], "finish")
        try:
            self._api.post(path, self.end, **self.query)
        except Conflict as error:
            self._warn(str(error))

    def _send_points(self) -> None:
        points = self._batch.points
        body = {k: {"steps": list(v), "values": list(v.values())} for k, v in points.items()}
        self._api.post(route("runs", self.opened["run"], "metrics"), body, **self.query)
        self.answered_at = time.monotonic()
        self.sent_points += sum(map(len, points.values()))
        points.clear()

    def _send_file(self, entry: Entry) -> None:
        path = file_route(self.opened["run"], entry["file"])
        try:
            if "source" in entry:
                with open(entry["source"], "rb") as file:
                    self._api.send("PUT", path, content=self._blocks(file))
            else:
                self._api.send("PUT", path, content=base64.b64decode(entry["content"]))
        except (InvalidInput, OSError) as error:
            self._warn(f"{entry['file']} is not kept: {error}")
        self.answered_at = time.monotonic()

    def _blocks(self, file: IO[bytes]) -> Iterator[bytes]:
        while block := file.read(2**20):
            yield block
            self.answered_at = time.monotonic()

    def _read(self, until: int | None = None) -> bool:
        """Gives whether there was anything."""
        entries, offset = self.journal.read(self._offset, until)
        overflow, moved = self.journal.overflow, offset > self._offset
        if not moved:
            entries = [overflow.popleft() for _ in range(min(len(overflow), 10_000))]
        self._offset = offset
        for entry in entries:
            if "values" in entry:
                for name, value in entry["values"].items():
                    self._add(name, entry["step"], value)
            elif "file" in entry:
                self._batch.files.append(entry)
            elif "end" in entry:
                self.end = self.end or entry["end"]
        return moved or bool(entries)

    def _add(self, name: str, step: int, value: float) -> None:
        if name not in self._names and len(self._names) >= limits.METRICS_PER_RUN:
            limit = f"a run has at most {limits.METRICS_PER_RUN} metric names"
            return self._warn(f"{name!r} and later new names are skipped: {limit}.", "names")
        self._names.add(name)
        if is_averaged(name):
            episodes = self._episodes.setdefault(name, {})
            total, count = episodes.get(step, (0.0, 0))
            episodes[step] = total + value, count + 1
            if len(episodes) > _REMEMBERED_STEPS:
                del episodes[next(iter(episodes))]
            value = (total + value) / (count + 1)
        self._batch.points.setdefault(name, {})[step] = value
        return None
