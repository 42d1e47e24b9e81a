"""Sends a script's metrics in the background. No fault of the network reaches its training."""

import atexit
import csv
import itertools
import logging
import math
import sys
import threading
import time
import traceback
import uuid
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, Self

from critlab import limits
from critlab.client.transport import Transport, route
from critlab.errors import CritlabError, InvalidInput, Unavailable
from critlab.importers.cells import guarded
from critlab.schemas.outside import ExternalRun
from critlab.spec.values import MetricName, parse

log = logging.getLogger("critlab")

SEND_SECONDS = 1.0
BATCH = 50_000

Point = tuple[str, int, float]


class RunLogger:
    """What `Client.start_run` returns. `id` is None until the server has answered."""

    def __init__(self, api: Transport, run: dict[str, Any]) -> None:
        run["config"] = {str(name): _setting(value) for name, value in run["config"].items()}
        self._request = parse(ExternalRun, run | {"heartbeat": True})
        self._api, self._key = api, uuid.uuid4().hex
        self.id: str | None = None
        self._points: deque[Point] = deque()
        self._names: dict[str, str] = {}
        self._warned: set[str] = set()
        self._lease = math.inf
        self._closing = threading.Event()
        try:
            self._open()  # a wrong token is raised here, before any training is spent
        except Unavailable as error:
            self._warn(f"{error} Points are kept until it answers.")
        self._sender = threading.Thread(target=self._send_until_closed, daemon=True)
        self._sender.start()
        atexit.register(self._finish_at_exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.finish()
        elif isinstance(error, KeyboardInterrupt):
            self.finish("cancelled")
        else:
            self.finish("failed", "".join(traceback.format_exception_only(error)).strip())

    def log(self, metrics: Mapping[str, Any], step: int) -> None:
        """Values are numbers, or NumPy or torch scalars. Others are skipped, with a warning."""
        if self._closing.is_set():
            return self._warn("The run has finished, so nothing more is logged.")
        for name, value in metrics.items():
            try:
                self._points.append((self._name(name), _step(step), float(_scalar(value))))
            except (TypeError, ValueError, RuntimeError, OverflowError) as error:
                self._warn(f"{name!r} is skipped: {error}", about=repr(name))
        return None

    def finish(
        self,
        status: Literal["succeeded", "failed", "cancelled"] = "succeeded",
        error: str | None = None,
        *,
        timeout: float = 120,
    ) -> None:
        """Send what is left. What the server has not taken in time is saved, to be imported."""
        if self._closing.is_set():
            return None
        self._closing.set()
        atexit.unregister(self._finish_at_exit)
        self._sender.join()
        deadline = time.monotonic() + timeout
        while True:
            try:
                end = {"status": status, "error": error and error[:10_000]}
                self._api.post(route("runs", self._flush(), "finish"), end)
                return None
            except (CritlabError, RuntimeError) as failure:  # httpx's, for a closed client
                self._warn(str(failure))
                if not isinstance(failure, Unavailable) or time.monotonic() > deadline:
                    return self._save_the_rest()
                time.sleep(SEND_SECONDS)

    def _finish_at_exit(self) -> None:
        self.__exit__(None, getattr(sys, "last_value", None), None)

    def _name(self, name: str) -> str:
        if name not in self._names:
            fix = "Put what varies in the step or the value."
            limits.check(len(self._names) + 1, limits.METRICS_PER_RUN, "metric names in a run", fix)
            self._names[name] = parse(MetricName, name).root
        return self._names[name]

    def _open(self) -> str:
        if self.id is None:
            body = self._request.model_dump(mode="json")
            opened = self._api.send("POST", "runs/external", body, key=self._key).json()
            self.id, self._lease = str(opened["id"]), opened["lease_seconds"]
        return self.id

    def _send_until_closed(self) -> None:
        while not self._closing.wait(min(SEND_SECONDS, self._lease / 4)):
            try:
                self._flush()
            except (CritlabError, RuntimeError) as error:
                self._warn(f"{error} Points are kept.")

    def _flush(self) -> str:
        """A point leaves the queue once it is stored. Sent twice, it replaces itself."""
        run = self._open()
        while True:
            batch = list(itertools.islice(self._points.copy(), BATCH))
            body: dict[str, dict[str, list[float]]] = {}
            for name, step, value in batch:
                series = body.setdefault(name, {"steps": [], "values": []})
                series["steps"].append(step)
                series["values"].append(value)
            self._api.post(route("runs", run, "metrics"), body)  # if empty, it is the heartbeat
            for _ in batch:
                self._points.popleft()
            if len(batch) < BATCH:
                return run

    def _save_the_rest(self) -> None:
        if not self._points:
            return None
        path, run = Path(f"critlab-unsent-{self._key[:8]}.csv").resolve(), self._request
        try:
            with path.open("w", newline="", encoding="utf-8") as file:
                writer = csv.writer(file)
                writer.writerow(["run", "method", "env", "seed", "metric", "step", "value"])
                for name, *point in self._points:
                    cells = map(
                        guarded, [self.id or self._key, run.method, run.env, str(run.seed), name]
                    )
                    writer.writerow([*cells, *point])
        except OSError as error:
            return self._warn(
                f"{len(self._points):,} points could be neither sent nor saved: {error}"
            )
        return self._warn(
            f"{len(self._points):,} unsent points are in {path}, for `critlab import`."
        )

    def _warn(self, text: str, about: str | None = None) -> None:
        if (about or text) not in self._warned:
            self._warned.add(about or text)
            log.warning("critlab: %s", text)


def _scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _step(step: Any) -> int:
    number = _scalar(step)
    if not 0 <= number <= limits.STEPS or number % 1:
        raise InvalidInput(f"{step!r} is no step.", "Give a whole number from 0.")
    return int(number)


def _setting(value: Any) -> Any:
    """A config's value as JSON can hold it: itself, or else its text."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or (isinstance(value, int | float) and math.isfinite(value)):
        return value
    return " ".join(str(value).split())[: limits.NAME_LENGTH] or None
