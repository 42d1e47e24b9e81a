"""Mends what crashes leave behind, and calls the planners.

The API and every worker run one; they do not interfere.
"""

import logging
import random
import threading
import time
from collections.abc import Callable

from sqlalchemy import true
from sqlalchemy.exc import SQLAlchemyError

from critlab.errors import CritlabError
from critlab.settings import Settings
from critlab.store import attempts, external, imports, requests, studies, workers
from critlab.store.database import Database, reason_for
from critlab.store.runs import count
from critlab.store.settings import forget_unused
from critlab.store.tables import runs
from critlab.studies import planning

log = logging.getLogger(__name__)

TICK_SECONDS = 1
TIDY_SECONDS = 3600


class Reconciler:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        clock: Callable[[], float] = time.time,
        in_worker: bool = False,
    ) -> None:
        # While the API is away, a run that reports over HTTP is silent through no fault of its own.
        self._judged = runs.c.holder.is_(None) if in_worker else true()
        # The wall clock, since the monotonic one stands still while a laptop sleeps.
        self._database, self._settings, self._clock = database, settings, clock
        self._connected_since = self._last_tick = self._tidied = clock()

    def tick(self) -> None:
        lease = self._settings.lease_seconds
        cancelled = self._judged & attempts.OVERDUE_CANCEL
        due = cancelled | (self._judged & attempts.EXPIRED)
        with self._database.read() as connection:
            anything = count(connection, (runs.c.status == "running") & due, 1)
        now = self._clock()
        # After an outage or a sleep every lease looks expired. Their holders get one to renew in.
        if now - self._last_tick > max(lease / 2, 2 * TICK_SECONDS):
            self._connected_since = now
        self._last_tick = now
        in_grace_period = now - self._connected_since < lease
        if anything:
            with self._database.write() as connection:
                attempts.take_back(
                    connection, cancelled if in_grace_period else due, self._settings
                )
                if not in_grace_period:
                    external.fail_vanished(connection)
        if now - self._tidied > TIDY_SECONDS:
            self._tidied = now
            with self._database.write() as connection:
                workers.forget_old(connection)
                requests.forget_old(connection)
                forget_unused(connection)
            imports.sweep(self._database)
        self._plan()

    def _plan(self) -> None:
        """In a random order, so that a study whose planner fails cannot starve the others."""
        with self._database.read() as connection:
            due = studies.due_for_planning(connection)
        random.shuffle(due)
        for study in due:
            planning.advance_if_due(self._database, study)


def repeat(work: Callable[[], None], seconds: float, stop: threading.Event) -> threading.Thread:
    """Call `work` in a thread until stopped, through outages, which are logged once each."""

    def loop() -> None:
        last_error = None
        while not stop.is_set():
            try:
                work()
                last_error = None
            except Exception as error:
                text = reason_for(error)
                if text != last_error:
                    is_expected = isinstance(error, SQLAlchemyError | CritlabError)
                    log.warning("Will try again: %s", text, exc_info=not is_expected)
                last_error = text
            stop.wait(seconds)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread
