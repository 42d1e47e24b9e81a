"""Celery's part: delivering wake-ups.

A wake-up names no run. The worker that gets one claims what it can from the database, so a
wake-up that is lost costs a moment, and one that is delivered twice costs nothing.
"""

import contextlib
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from kombu import Queue
from kombu.transport import sqlalchemy as sql_transport
from kombu.transport.sqlalchemy import models
from sqlalchemy import create_engine

from critlab.settings import Settings

log = logging.getLogger(__name__)

TASK = "critlab.train"
CPU_QUEUE, GPU_QUEUE = "cpu", "gpu"
WAKE_UPS_PER_REQUEST = 64  # workers wake themselves for the rest
_SQLITE = "sqlite:///"


def _verified(url: str) -> str:
    """kombu checks no certificate, unless the URL says so. A URL may still turn that off."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    return f"{address}?{urlencode({'ssl_cert_reqs': 'required'} | dict(parse_qsl(query)))}"


class Broker:
    def __init__(self, settings: Settings) -> None:
        url = settings.broker
        self._file = Path(url.removeprefix(_SQLITE)) if url.startswith(_SQLITE) else None
        self.app = Celery("critlab", set_as_current=False)
        self.app.conf.update(
            broker_url=f"sqla+{url}" if self._file else _verified(url),
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options=(
                {"connect_args": {"timeout": 30}}
                if self._file
                else {"socket_timeout": 5, "socket_connect_timeout": 2}
            ),
            accept_content=["json"],
            task_default_queue=CPU_QUEUE,
            task_queues=[Queue(name, routing_key=name) for name in (CPU_QUEUE, GPU_QUEUE)],
            task_ignore_result=True,
            # Acknowledged late, a wake-up would come again after Redis's visibility timeout.
            # The embedded broker has none, and would hoard messages with early acknowledgement.
            task_acks_late=bool(self._file),
            worker_disable_prefetch=not self._file,
            worker_prefetch_multiplier=1,
            worker_pool="threads",
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        if self._file:
            # As a transport option, this would be passed on to SQLAlchemy, which refuses it.
            sql_transport.Transport.polling_interval = 0.5
            self._create_tables(url)

    def __str__(self) -> str:
        return str(self._file or self.app.connection_for_write().as_uri())  # with no password

    def wake(self, queue: str, times: int = 1) -> None:
        with self.app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            for _ in range(times):
                self.app.send_task(TASK, queue=queue, connection=connection, retry=False)

    def wake_for(self, devices: Iterable[str]) -> None:
        """The runs are already safe in the database, so a broker that is down is no error."""
        queues = Counter(GPU_QUEUE if device == "cuda" else CPU_QUEUE for device in devices)
        try:
            for queue, count in queues.items():
                self.wake(queue, min(count, WAKE_UPS_PER_REQUEST))
        except Exception as error:
            log.warning("The broker took no wake-up; workers find the runs themselves: %s", error)

    def problem(self) -> str | None:
        """Why it does not answer, if it does not."""
        try:
            with self.app.connection_for_write() as connection:
                channel: Any = connection.channel()
                channel.queue_declare(CPU_QUEUE)
        except Exception as error:
            return str(error) or type(error).__name__
        return None

    def prune(self) -> None:
        """The embedded broker keeps what it has delivered, unless someone deletes it."""
        if self._file:
            with (
                contextlib.closing(sqlite3.connect(self._file, timeout=30)) as connection,
                connection,
            ):
                connection.execute("DELETE FROM kombu_message WHERE NOT visible")

    def _create_tables(self, url: str) -> None:
        """Left to kombu, two first starts would race on CREATE TABLE and on the queues' rows."""
        assert self._file
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self.app.connection_for_write() as broker:
            broker.channel()  # a channel declares kombu's models
        engine = create_engine(url, connect_args={"timeout": 30, "isolation_level": None})
        with engine.begin() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            models.metadata.create_all(connection)
            statement = "INSERT OR IGNORE INTO kombu_queue (name) VALUES (?)"
            connection.exec_driver_sql(statement, [(CPU_QUEUE,), (GPU_QUEUE,)])
        engine.dispose()
