"""The thread that delivers a journal while its script runs."""

from __future__ import annotations

import threading
import time

from critlab.client import unsent
from critlab.client.delivery import Delivery, Warnings
from critlab.client.journal import Journal
from critlab.client.transport import Transport
from critlab.errors import CritlabError, Unavailable

SEND_SECONDS = 1.0
# An exit waits this long after the service's last answer, and at least the second of these.
PATIENCE_SECONDS, LEAST_SECONDS = 10.0, 3.0
# `send_now` may hold up a script for this long at first, and then for this share of its time.
WAIT_SECONDS, WAIT_SHARE = 5.0, 0.05


class Sender:
    def __init__(self, api: Transport, journal: Journal, warn: Warnings) -> None:
        self._api = api.copy()  # the script may close its client before its run
        self._journal, self._warn = journal, warn
        self.delivery = Delivery(self._api, journal, warn)
        self.delivery.opened = journal.header.get("opened", {})
        self._is_part = journal.header["is_part"]
        self._is_finished = False
        self._wake, self._tried = threading.Event(), threading.Condition()
        self._asked = self._answered = 0  # calls of `send_now`, and the last that was served
        self._closing_until: float | None = None
        self._started, self._waited = time.monotonic(), 0.0
        self._thread = threading.Thread(target=self._run, name="critlab", daemon=True)

    def open(self) -> None:
        if not self.delivery.opened:
            if not self._is_part:
                unsent.send_left_behind(self._api, self._journal, self._warn)
            self.delivery.open()

    def start(self) -> None:
        self._thread.start()

    def abandon(self) -> None:
        self._journal.remove()
        self._release()

    def send_now(self) -> None:
        """Wait until the points are stored, or warn that they are not yet."""
        began = time.monotonic()
        allowed = WAIT_SECONDS + WAIT_SHARE * (began - self._started) - self._waited
        with self._tried:
            self._asked = asked = self._asked + 1
            if allowed > SEND_SECONDS / 10:
                self._wake.set()
                self._tried.wait_for(lambda: self._answered >= asked, allowed)
        self._waited += time.monotonic() - began
        if self._answered < asked:
            self._warn(
                "This child process logs faster than its points are stored. Call `finish` on the "
                f"run before it ends: if it is killed, the last stay in {self._journal.path}."
            )

    def close(self, timeout: float) -> None:
        """It waits for as long as the service answers, or for `timeout` if that is away."""
        began = time.monotonic()
        self._closing_until = began + timeout
        self._wake.set()
        least = began + max(timeout, LEAST_SECONDS)
        while self._thread.is_alive():
            left = max(least, self.delivery.answered_at + PATIENCE_SECONDS) - time.monotonic()
            if left <= 0:
                return self._say_what_is_left()
            self._thread.join(left)
        return None

    def _run(self) -> None:
        while self._closing_until is None:
            self._wake.wait(min(SEND_SECONDS, self.delivery.opened.get("lease_seconds", 30) / 4))
            self._wake.clear()
            asked = self._asked
            self._journal.touch()
            self._try()
            with self._tried:
                self._answered = asked
                self._tried.notify_all()
        while isinstance(error := self._try(), Unavailable):
            if time.monotonic() > self._closing_until:
                break
            time.sleep(SEND_SECONDS)
        if error or self.delivery.has_more():
            self._say_what_is_left()
        else:
            self._journal.remove()
        self._release()

    def _try(self) -> Exception | None:
        delivery, is_last = self.delivery, self._closing_until is not None
        try:
            self.open()
            delivery.send(heartbeat=not (is_last or self._is_part or self._is_finished))
            while (is_last or delivery.end) and delivery.has_more():
                delivery.send()
            if delivery.end and not self._is_finished:
                delivery.finish()
                self._is_finished = True
        except (CritlabError, OSError) as error:
            self._warn(f"{error} {self.kept()}", about=type(error).__name__)
            return error
        return None

    def kept(self) -> str:
        if self._journal.problem:
            return "Points are kept in memory alone."
        return f"Points are kept in {self._journal.path}."

    def _say_what_is_left(self) -> None:
        path = self._journal.path
        self._warn(
            f"The service does not have all of this run. The next run in {path.parent} sends the "
            f"rest, and so does `critlab import {path}`."
        )
        if self._journal.problem:
            self._warn(f"The points that {path} could not take are lost: {self._journal.problem}.")

    def _release(self) -> None:
        self._journal.close()
        self._api.close()
