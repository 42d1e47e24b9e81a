"""Sends one process's points of a run in the background, and keeps them through an outage."""

from __future__ import annotations

import csv
import itertools
import json
import logging
import math
import os
import threading
import time
from collections import deque
from pathlib import Path

from critlab.client.transport import Transport, route
from critlab.errors import CritlabError, Unavailable
from critlab.importers.cells import guarded
from critlab.schemas.outside import UNSENT_FILE, ExternalRun, Finish

log = logging.getLogger("critlab")

SEND_SECONDS = 1.0
BATCH = 50_000
# `send_now` may hold up a script for this long at first, and then for this share of its time.
WAIT_SECONDS, WAIT_SHARE = 5.0, 0.05

Point = tuple[str, int, float]


class Sender:
    def __init__(self, api: Transport, request: ExternalRun, key: str) -> None:
        self._api, self._request = api, request
        self.key = key  # with which any process opens the same run
        self.run: str | None = None
        self.resumed_at = 0
        self.is_closed = False
        self._lease = math.inf
        self._points: deque[Point] = deque()
        self._warned: set[str] = set()

    def copy(self) -> Sender:
        """For another process: with no points, and not started."""
        other = Sender(self._api, self._request, self.key)
        other.run, other.resumed_at = self.run, self.resumed_at
        return other

    def open(self) -> str:
        if self.run is None:
            body = self._request.model_dump(mode="json", exclude_defaults=True)
            opened = self._api.send("POST", "runs/external", body, key=self.key).json()
            self.run, self._lease = str(opened["id"]), opened["lease_seconds"]
            self.resumed_at = opened["step"]
            if warning := opened.get("warning"):
                self.warn(warning)
        return self.run

    def start(self, heartbeat: bool) -> None:
        self._wake, self._sent = threading.Event(), threading.Condition()
        self._started, self._waited = time.monotonic(), 0.0
        self._thread = threading.Thread(
            target=self._send_until_closed, args=[heartbeat], daemon=True
        )
        self._thread.start()

    def add(self, name: str, step: int, value: float) -> None:
        self._points.append((name, step, value))

    def send_now(self) -> None:
        """Wait until the points are stored, or warn that they are not yet."""
        began = time.monotonic()
        allowed = WAIT_SECONDS + WAIT_SHARE * (began - self._started) - self._waited
        if allowed > SEND_SECONDS / 10:
            with self._sent:
                self._wake.set()
                self._sent.wait_for(lambda: not self._points, allowed)
            self._waited += time.monotonic() - began
        if self._points:
            self.warn(
                "This child process logs faster than its points are stored. Call `finish` on the "
                "run before it ends: if it is killed, as a pool's workers are, the last are lost."
            )

    def close(self, end: Finish | None, timeout: float) -> None:
        if self.is_closed:
            return None
        self.is_closed = True
        self._wake.set()
        self._thread.join()
        deadline = time.monotonic() + timeout
        while True:
            try:
                if self._points:
                    self._flush()
                if end:
                    self._api.post(route("runs", self.open(), "finish"), end.model_dump())
                return None
            except (CritlabError, RuntimeError) as failure:  # httpx's, for a closed client
                self.warn(str(failure))
                if not isinstance(failure, Unavailable) or time.monotonic() > deadline:
                    return self._save_the_rest(end)
                time.sleep(SEND_SECONDS)

    def warn(self, text: str, about: str | None = None) -> None:
        if (about or text) not in self._warned:
            self._warned.add(about or text)
            log.warning("critlab: %s", text)

    def _send_until_closed(self, heartbeat: bool) -> None:
        while True:
            self._wake.wait(min(SEND_SECONDS, self._lease / 4))
            self._wake.clear()
            if self.is_closed:
                return
            try:
                if heartbeat or self._points:
                    self._flush()
            except (CritlabError, RuntimeError) as error:
                self.warn(f"{error} Points are kept.")
            with self._sent:
                self._sent.notify_all()

    def _flush(self) -> None:
        """A point leaves the queue once it is stored. Sent twice, it replaces itself."""
        run = self.open()
        while True:
            batch = list(itertools.islice(self._points.copy(), BATCH))
            body = {
                name: {"steps": list(points), "values": list(points.values())}
                for name, points in _by_metric(batch).items()
            }
            self._api.post(route("runs", run, "metrics"), body)  # if empty, it is the heartbeat
            for _ in batch:
                self._points.popleft()
            if len(batch) < BATCH:
                return

    def _save_the_rest(self, end: Finish | None) -> None:
        if not self._points:
            return None
        path = Path(f"{UNSENT_FILE}{self.key[:8]}-{os.getpid()}.csv").resolve()
        run = self._request
        labels = {"run": self.run or self.key, "method": run.method, "env": run.env}
        labels |= {"seed": str(run.seed), "status": end.status if end else "running"}
        labels |= {"settings": json.dumps(run.config)}
        count = len(self._points)
        try:
            with path.open("a", newline="", encoding="utf-8") as file:
                writer = csv.writer(file)
                writer.writerow([*labels, "metric", "step", "value"])
                for name, points in _by_metric(list(self._points)).items():
                    cells = list(map(guarded, [*labels.values(), name]))
                    writer.writerows([*cells, *point] for point in sorted(points.items()))
        except OSError as error:
            return self.warn(f"{count:,} points could be neither sent nor saved: {error}")
        return self.warn(f"{count:,} unsent points are in {path}, for `critlab import`.")


def _by_metric(points: list[Point]) -> dict[str, dict[int, float]]:
    found: dict[str, dict[int, float]] = {}
    for name, step, value in points:
        found.setdefault(name, {})[step] = value
    return found
