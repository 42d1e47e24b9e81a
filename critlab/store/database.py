"""Connections to SQLite or Postgres, and the few places where their SQL differs."""

import contextlib
import errno
import os
import re
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

# As it loads, it hooks itself into every statement, which would break one in another thread. So it
# must not be left for Celery or Optuna to load, while requests are being served.
import sqlalchemy.orm  # noqa: F401
from sqlalchemy import URL, Connection, Double, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from critlab.errors import InvalidInput
from critlab.settings import Settings

BUSY_SECONDS = 60
OLDEST_SQLITE = (3, 35)  # which brought RETURNING
# Postgres allows 100 connections by default, and keeps 3 of them for its superuser.
API_CONNECTIONS, WORKER_CONNECTIONS = 24, 3
_PROBE_BYTES = 256_000
_DISK_FULL, _READ_ONLY = "53100", "25006"  # Postgres's error codes


class Now(FunctionElement[float]):
    """Seconds since 1970, by the database."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def reason_for(error: Exception) -> str:
    """The first line of the driver's own message, without SQLAlchemy's statement and advice."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def storable(text: str) -> str:
    """Postgres refuses NUL, and neither database takes a lone surrogate."""
    return re.sub("[\x00\ud800-\udfff]", "\ufffd", text)


class Database:
    def __init__(self, settings: Settings, connections: int = API_CONNECTIONS) -> None:
        """On Postgres, threads wait for one of the `connections`. So none may hold two."""
        url = _parsed(settings.database)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        # SQLite's own waiters poll, and can starve. The threads of one process queue here instead.
        self._write_turn = threading.Lock() if self.is_sqlite else contextlib.nullcontext()
        if self.is_sqlite:
            _require_recent_sqlite()
            Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
        self.engine = create_engine(
            url,
            connect_args=(
                {"timeout": BUSY_SECONDS, "isolation_level": None}
                if self.is_sqlite
                # A database in SQL_ASCII stores whatever bytes it is given, and gives them back.
                else {"connect_timeout": 5, "tcp_user_timeout": 30_000, "client_encoding": "utf8"}
            ),
            pool_size=10 if self.is_sqlite else settings.database_connections or connections,
            max_overflow=35 if self.is_sqlite else 0,
            pool_pre_ping=not self.is_sqlite,
            json_deserializer=orjson.loads,
            hide_parameters=True,
        )
        # A process that freezes inside a transaction must not hold its rows for good.
        idle_ms = round(1000 * max(settings.lease_seconds, 5))
        statements = (
            ["PRAGMA foreign_keys = ON", "PRAGMA synchronous = NORMAL"]
            if self.is_sqlite
            else [f"SET idle_in_transaction_session_timeout = {idle_ms}"]
        )

        @event.listens_for(self.engine, "connect")
        def configure(connection: Any, _: Any) -> None:
            for statement in statements:
                connection.execute(statement)
            if not self.is_sqlite and _is_pooled(connection):
                connection.prepare_threshold = None
            connection.commit()

    def __str__(self) -> str:
        return self.engine.url.set(query={}).render_as_string(hide_password=True)

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it, and holds no lock afterwards."""
        with self.engine.connect() as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextlib.contextmanager
    def write(self) -> Iterator[Connection]:
        with self._write_turn, self.engine.begin() as connection:
            if self.is_sqlite:  # a transaction that began as a reader could not wait its turn
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def use_write_ahead_log(self) -> None:
        """Of SQLite, which does not wait its turn for this while another process does the same."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                with self.read() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                return
            except DBAPIError as error:
                busy = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise
            time.sleep(0.01)

    def free_connections(self, connection: Connection) -> int | None:
        """How many the server would accept, were this one closed. SQLite has no limit."""
        if self.is_sqlite:
            return None
        query = (
            "SELECT current_setting('max_connections')::int"
            " - current_setting('superuser_reserved_connections')::int"
            " - (SELECT sum(numbackends) FROM pg_stat_database) + 1"
        )
        return int(connection.exec_driver_sql(query).scalar_one())

    def has_room(self) -> bool:
        """Whether it can grow. A small write proves nothing, since it may fit a page's gaps."""
        if self.is_sqlite:
            return has_room(Path(self.engine.url.database or "").parent)
        filler = f"SELECT repeat('x', 1000) FROM generate_series(1, {_PROBE_BYTES // 1000})"
        try:
            with self.write() as connection:
                connection.exec_driver_sql(f"CREATE TEMP TABLE room ON COMMIT DROP AS {filler}")
        except DBAPIError as error:  # a hosted Postgres turns read-only when it is full
            return getattr(error.orig, "sqlstate", None) not in (_DISK_FULL, _READ_ONLY)
        return True


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        cause = f"This Python has SQLite {sqlite3.sqlite_version}, and critlab needs 3.35."
        fix = "Use a Python from conda-forge or uv, or set CRITLAB_DATABASE_URL to a Postgres."
        raise InvalidInput(cause, fix)


def _is_pooled(connection: Any) -> bool:
    """PgBouncer gives a process id of its own, and may lose a prepared statement at a commit."""
    (server,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    return bool(server != connection.info.backend_pid)


def has_room(folder: Path) -> bool:
    """By trying, since a user's quota is not part of the free space that a disk reports."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_PROBE_BYTES))  # which no file system can compress
    except OSError as error:
        return error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return True


def _parsed(text: str) -> URL:
    fix = (
        "Use sqlite:///path or postgresql://user:password@host/name, percent-encoding the password."
    )
    try:
        url = make_url(text.replace("postgres://", "postgresql://", 1))
    except (ArgumentError, ValueError):
        raise InvalidInput("This is not a URL.", fix, field="CRITLAB_DATABASE_URL") from None
    if url.get_backend_name() == "postgresql":
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidInput("This is no database for critlab.", fix, field="CRITLAB_DATABASE_URL")
    return url
