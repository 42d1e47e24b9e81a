"""Room on a full disk. SQLite must write in order to delete, so some room is set aside for that."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sqlalchemy.exc import OperationalError

from critlab.store.database import Database

RESERVE_BYTES = 32 * 2**20
_SHARE_OF_FREE = 0.1  # that the reserve may take of a small disk
_BLOCK_BYTES = 2**16
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)  # a quota gives the second

Result = TypeVar("Result")


def keep_reserve(database: Database) -> None:
    """Make the reserve, or fill it up as far as the disk allows."""
    if not database.is_sqlite:
        return
    path = _reserve(database)
    with contextlib.suppress(OSError):
        size = path.stat().st_size if path.exists() else 0
        share = _SHARE_OF_FREE * (shutil.disk_usage(path.parent).free + size)
        if blocks := max(int(min(RESERVE_BYTES, share)) - size, 0) // _BLOCK_BYTES:
            with path.open("ab") as file:
                file.write(os.urandom(blocks * _BLOCK_BYTES))  # which no file system can compress


def freeing(database: Database, delete: Callable[[], Result]) -> Result:
    """Do a transaction that frees room, with the reserve's room if there is no other."""
    # It may fit the log's last gap, and yet free less than the log still has to move into the file.
    if database.is_sqlite and not database.has_room():
        _release_reserve(database)
    try:
        return delete()
    except OperationalError as error:
        if not is_full(error):
            raise
    _release_reserve(database)
    return delete()


def _release_reserve(database: Database) -> None:
    _reserve(database).unlink(missing_ok=True)
    with contextlib.suppress(OperationalError), database.read() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(RESTART)")  # so its log is used again


def is_full(error: OperationalError) -> bool:
    return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _NO_ROOM


def _reserve(database: Database) -> Path:
    return Path(f"{database.engine.url.database}-reserve")
