"""The file in which a run's points lie until the service has them.

Each line is a JSON object. The first describes the run. The others have `values` at a `step`, a
`file`, the run's `end`, the id that the service gave the `run`, or how much has been `sent`.
Every process that logs holds a shared lock, so a file that can be locked has been left behind.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import platform
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from critlab.errors import Conflict, InvalidInput

PREFIX, SUFFIX = "critlab-unsent-", ".points"
FOLDER = "CRITLAB_LOG_DIR"
# Some shared file systems keep locks to one machine. There, only silence shows that a writer died.
QUIET_SECONDS = 120
_READ_BYTES = 2**20

Entry = dict[str, Any]


def folder() -> Path:
    return Path(os.environ.get(FOLDER) or ".").expanduser().absolute()


class Journal:
    def __init__(self, path: Path, flags: int = 0) -> None:
        self.path = path
        self.header: Entry = {}
        # Entries that the disk would not take. They come after all those that it did.
        self.overflow: deque[Entry] = deque()
        self.problem: OSError | None = None
        self._has_locks = False
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | flags, 0o600)

    @classmethod
    def create(cls, header: Entry) -> Journal:
        """In the temporary folder, if its own cannot be written to."""
        name = f"{PREFIX}{uuid.uuid4().hex[:12]}{SUFFIX}"
        try:
            folder().mkdir(parents=True, exist_ok=True)
            journal = cls(folder() / name, os.O_CREAT | os.O_EXCL)
        except OSError:
            journal = cls(Path(tempfile.gettempdir(), name), os.O_CREAT | os.O_EXCL)
        journal._share()
        journal.header = {**header, "host": platform.node(), "began": time.time()}
        journal.append(journal.header)
        return journal

    @classmethod
    def join(cls, path: Path, header: Entry) -> Journal | None:
        """Only on its own machine, since appends from two machines can overwrite each other."""
        with contextlib.suppress(OSError):
            if header["host"] == platform.node():
                journal = cls(path)
                journal.header = header
                journal._share()
                return journal
        return None

    @classmethod
    def take_over(cls, path: Path) -> Journal:
        """Raises Conflict while a process holds it."""
        try:
            journal = cls(path)
        except OSError as error:
            raise InvalidInput(f"{path} cannot be opened: {error.strerror}.") from None
        try:
            journal._read_header()
            journal._lock()
        except BaseException:
            journal.close()
            raise
        return journal

    def may_be_in_use(self) -> bool:
        """Of one that was taken over: whether its lock might have told nothing."""
        is_sure = self._has_locks and self.header["host"] == platform.node()
        return not is_sure and time.time() - os.fstat(self._file).st_mtime < QUIET_SECONDS

    def append(self, entry: Entry) -> None:
        if not self.problem:
            # In one write, so that processes never interleave. It begins a line, in case the one
            # before was cut short.
            line = b"\n" + json.dumps(entry, separators=(",", ":")).encode() + b"\n"
            try:
                if os.write(self._file, line) == len(line):
                    return
                self.problem = OSError("the disk is full")
            except OSError as error:
                self.problem = error
        self.overflow.append(entry)

    def note(self, entry: Entry) -> None:
        """Append what only a later reader needs, if the disk takes it."""
        if not self.problem:
            self.append(entry)

    def read(self, offset: int, until: int | None = None) -> tuple[list[Entry], int]:
        """Some of the entries from there on, and where the rest begin."""
        size = _READ_BYTES
        while True:
            data = os.pread(
                self._file, size if until is None else min(size, until - offset), offset
            )
            end = data.rfind(b"\n") + 1
            if len(data) < size or data[:end].strip():
                return list(_entries(data[:end])), offset + end
            size *= 4

    def scan(self) -> Iterator[Entry]:
        offset, before = 0, -1
        while offset > before:
            before, (entries, offset) = offset, self.read(offset)
            yield from entries

    def size(self) -> int:
        return os.fstat(self._file).st_size

    def touch(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._file)

    def is_removed(self) -> bool:
        return os.fstat(self._file).st_nlink == 0

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()

    def close(self) -> None:
        file, self._file = self._file, -1
        if file >= 0:
            os.close(file)

    def _share(self) -> None:
        with contextlib.suppress(OSError):
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._has_locks = True
        except BlockingIOError:
            raise Conflict(f"{self.path} is in use, and its script will send it.") from None
        except OSError:  # this file system has none
            pass
        if self.is_removed():
            raise Conflict(f"{self.path} has just been sent.")

    def _read_header(self) -> None:
        self.header = next(self.scan(), {})
        if not {"url", "key", "request", "host", "began"} <= self.header.keys():
            raise InvalidInput(f"{self.path} does not say which run it is of.", "Is it whole?")


def _entries(data: bytes) -> Iterator[Entry]:
    for line in filter(None, data.splitlines()):
        try:
            entry = json.loads(line)
        except ValueError:  # it was cut short
            continue
        if isinstance(entry, dict):
            yield entry
