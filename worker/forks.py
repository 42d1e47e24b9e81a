"""Trainers that are forked from a process which has loaded torch, so that they start at once.

Each job still has a process to itself, and leaves nothing behind for the next. A parent, which is
`fork_parent.py`, has one child at a time. It is kept only while jobs follow one another, since it
holds as much memory as a small run.
"""

import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping

from critlab.records import Job

PARENT = "critlab.worker.fork_parent"
IDLE_SECONDS = 5


class _Parent:
    def __init__(self, threads: int, environment: Mapping[str, str]) -> None:
        self.threads, self.idle_since = threads, 0.0
        self.socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-u", "-m", PARENT]
            self.process = subprocess.Popen(
                command, stdin=theirs.fileno(), env=environment, start_new_session=True
            )

    def fork(self, pipes: list[int], environment: Mapping[str, str], seconds: float | None) -> int:
        self.socket.settimeout(seconds)
        socket.send_fds(self.socket, [b" "], pipes)
        self.socket.sendall(f"{json.dumps(dict(environment))}\n".encode())
        if (child := self.answer()) is None:
            raise ChildProcessError(f"loading the trainer ended with status {self.close()}")
        self.socket.settimeout(None)
        return child

    def answer(self) -> int | None:
        """None if it has died."""
        with self.socket.makefile("rb", buffering=0) as lines, contextlib.suppress(ConnectionError):
            if line := lines.readline():
                return int(line)
        return None

    def has_answered(self) -> bool:
        watched = select.poll()
        watched.register(self.socket, select.POLLIN)
        return bool(watched.poll(0))

    def close(self) -> int:
        self.socket.close()
        self.process.kill()
        return self.process.wait()


class Fork:
    """A trainer, with as much of `subprocess.Popen` as a `JobProcess` uses."""

    def __init__(self, pid: int, stdin: int, stdout: int, parent: _Parent, forks: "Forks") -> None:
        self.pid, self._parent, self._forks = pid, parent, forks
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None and self._parent.has_answered():
            self.wait()
        return self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            self.returncode = self._parent.answer()
            if self.returncode is None:
                self.returncode = self._parent.close()
            else:
                self._forks.keep(self._parent)
        return self.returncode

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)


class Forks:
    """A worker's parents. Libraries fix their threads as they load, so each serves one count."""

    def __init__(self) -> None:
        self._idle: list[_Parent] = []
        self._lock = threading.Lock()

    def start(self, job: Job, environment: Mapping[str, str], records: int) -> Fork:
        """It waits for a new parent to load, but no longer than for a trainer that hangs."""
        parent = self._take(job.threads) or _Parent(job.threads, environment)
        (commands, stdin), (stdout, output) = os.pipe(), os.pipe()
        try:
            pid = parent.fork([commands, output, records], environment, job.stall_seconds)
        except OSError:
            os.close(stdin)
            os.close(stdout)
            parent.close()
            raise
        finally:
            os.close(commands)
            os.close(output)
        return Fork(pid, stdin, stdout, parent, self)

    def keep(self, parent: _Parent) -> None:
        with self._lock:
            parent.idle_since = time.monotonic()
            self._idle.append(parent)

    def close_idle(self, seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            for parent in self._idle.copy():
                if time.monotonic() - parent.idle_since >= seconds:
                    self._idle.remove(parent)
                    parent.close()

    def _take(self, threads: int) -> _Parent | None:
        with self._lock:
            for parent in reversed(self._idle):
                if parent.threads == threads and parent.process.poll() is None:
                    self._idle.remove(parent)
                    return parent
        return None
