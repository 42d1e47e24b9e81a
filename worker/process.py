"""A process that takes a job and gives records, seen from the one that started it."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from critlab.records import RECORD, Ended, Job, Record
from critlab.worker.forks import Fork
from critlab.worker.output import Output
from critlab.worker.tree import ProcessTree

TRAINER = "critlab.worker.trainer"
HOST = "critlab.worker.runners.host"

Process = subprocess.Popen[bytes] | Fork
Starter = Callable[[Job, Mapping[str, str], int], Process]  # the last is where records go


def thread_environment(threads: int) -> dict[str, str]:
    return {
        "OMP_NUM_THREADS": str(threads),
        "MKL_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": "1",  # NumPy's products are small, and must repeat on any worker
    }


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    hint = ", perhaps because the machine ran out of memory" if status == -signal.SIGKILL else ""
    return f"died: {signal.strsignal(-status)}{hint}"


def abrupt_end(run: str, status: int | None) -> Ended:
    """Of a run whose trainer is gone without a word."""
    if status is None or status == -signal.SIGTERM:
        return Ended(run=run, outcome="stopped")
    return Ended(run=run, outcome="crashed", error=f"The trainer {how_it_ended(status)}.")


def afresh(module: str, folder: Path | None = None, python: str | None = None) -> Starter:
    def start(job: Job, environment: Mapping[str, str], records: int) -> Process:
        # Among a user's files, -P keeps one such as random.py from replacing a library's module.
        program = [python or sys.executable, "-u", *(["-P"] if job.workspace else [])]
        return subprocess.Popen(
            [*program, "-m", module, str(records)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[records],
            cwd=folder,
            env=environment,
            start_new_session=True,  # a Ctrl-C is for the worker, which then asks for a checkpoint
        )

    return start


class JobProcess:
    def __init__(self, start: Starter, job: Job, environment: Mapping[str, str]) -> None:
        reading, writing = os.pipe()
        try:
            self._process = start(job, environment, writing)
        except OSError:
            os.close(reading)
            raise
        finally:
            os.close(writing)
        self._tree: ProcessTree | None = ProcessTree(self._process.pid, job.workspace)
        self._workspace = job.workspace
        self.records: deque[Record] = deque()
        assert self._process.stdout
        self.output = Output(self._process.stdout)
        self.last_record_at = time.monotonic()
        self.run_ended = threading.Event()  # set when a run has ended
        self._reader = threading.Thread(target=self._read_records, args=[reading], daemon=True)
        self._reader.start()
        self.send_line(job.model_dump_json())

    def tree(self) -> ProcessTree:
        """A view of its own, for another thread."""
        return ProcessTree(self._process.pid, self._workspace)

    def send_line(self, line: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError, ValueError):
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def exit_status(self) -> int | None:
        """Once there is one, every record has been read."""
        if self._process.poll() is not None:
            self.kill()
        return self._process.returncode

    def ask_for_stack(self) -> None:
        self._process.send_signal(signal.SIGUSR1)

    def kill(self) -> None:
        """With whatever it has started."""
        if not self._tree:
            return
        self._tree.kill()
        self._tree = None
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        self._reader.join(5)
        self.output.finish()

    def _read_records(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb") as stream:
            for line in stream:
                if line.endswith(b"\n"):  # a kill can cut the last one short
                    self.records.append(record := RECORD.validate_json(line))
                    self.last_record_at = time.monotonic()
                    if isinstance(record, Ended):
                        self.run_ended.set()
