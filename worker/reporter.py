"""Sends a job's records to the service and renews its leases, in a thread of its own.

While the service is away the records wait here, and then follow in reports of a bounded size.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from critlab.errors import Unavailable
from critlab.protocol import Coordinator, Report
from critlab.records import Assignment, Ended, Progress, Record

log = logging.getLogger(__name__)

POINTS_PER_REQUEST = 5000
OUTPUT_CHARACTERS = 64_000  # as much as a run's log holds
_RECORD_WEIGHT = 10  # in points


@dataclass
class _Outbox:
    assignment: Assignment
    records: deque[Record] = field(default_factory=deque)
    output: str = ""
    number: int = 0
    unanswered: Report | None = None  # it is sent again as it was, since it may have been stored


class Reporter:
    def __init__(self, coordinator: Coordinator, runs: list[Assignment], seconds: float) -> None:
        self._coordinator, self._seconds = coordinator, seconds
        self._outboxes = {each.run: _Outbox(each) for each in runs}
        self._lock, self._hurry = threading.Lock(), threading.Event()
        self.to_stop: set[str] = set()  # the runs that the service no longer wants trained
        self.sending: set[str] = set()  # those whose files are on their way
        self.done = threading.Event()
        threading.Thread(target=self._keep_reporting, daemon=True).start()

    def holds(self, run: str) -> bool:
        return run in self._outboxes

    def put(self, record: Record) -> None:
        with self._lock:
            if outbox := self._outboxes.get(record.run):
                outbox.records += _in_parts(record)
        if isinstance(record, Ended):
            self._hurry.set()

    def add_output(self, text: str) -> None:
        with self._lock:
            for outbox in self._outboxes.values() if text else ():
                outbox.output = (outbox.output + text)[-OUTPUT_CHARACTERS:]

    def abandon(self) -> None:
        """The leases then expire."""
        with self._lock:
            self._outboxes.clear()
        self._hurry.set()

    def _keep_reporting(self) -> None:
        last_error = None
        try:
            while self._outboxes:
                began = time.monotonic()
                try:
                    is_behind, last_error = self._report(), None
                except Unavailable as error:
                    if str(error) != last_error:
                        runs = ", ".join(self._outboxes.copy())
                        log.warning("Holding the records of %s for now. %s", runs, error)
                    is_behind, last_error = False, str(error)
                if self._outboxes and not is_behind:
                    self._hurry.wait(began + self._seconds - time.monotonic())
                    self._hurry.clear()
        except Exception as error:
            log.error("The service takes no report of %s. %s", ", ".join(self._outboxes), error)
            self.abandon()
        finally:
            self.done.set()

    def _report(self) -> bool:
        """Whether records were left for want of room."""
        with self._lock:
            outboxes = list(self._outboxes.values())
            room = POINTS_PER_REQUEST // max(len(outboxes), 1)
            reports = [self._next_report(outbox, room) for outbox in outboxes]
            is_behind = any(outbox.records for outbox in outboxes)
        receipts = self._coordinator.report(reports)
        with self._lock:
            for outbox, receipt in zip(outboxes, receipts, strict=True):
                outbox.unanswered = None
                if receipt.stop:
                    self.to_stop.add(outbox.assignment.run)
                if receipt.over:
                    self._outboxes.pop(outbox.assignment.run, None)
        return is_behind

    def _next_report(self, outbox: _Outbox, room: int) -> Report:
        if outbox.unanswered is None:
            records: list[Record] = []
            while outbox.records and room > 0:
                records.append(record := outbox.records.popleft())
                room -= _RECORD_WEIGHT + len(getattr(record, "points", ()))
                room -= _RECORD_WEIGHT * len(getattr(record, "files", ()))
            outbox.number += 1
            outbox.unanswered = Report.model_construct(
                run=outbox.assignment.run,
                attempt=outbox.assignment.attempt,
                number=outbox.number,
                total_steps=outbox.assignment.spec["total_steps"],
                records=records,
                output=outbox.output,
                is_sending=outbox.assignment.run in self.sending,
            )
            outbox.output = ""
        return outbox.unanswered


def _in_parts(record: Record) -> Iterator[Record]:
    if not isinstance(record, Progress) or len(record.points) <= POINTS_PER_REQUEST:
        yield record
        return
    for start in range(0, len(record.points), POINTS_PER_REQUEST):
        points = record.points[start : start + POINTS_PER_REQUEST]
        yield record.model_copy(update={"points": points} | ({"withdrawn": {}} if start else {}))
