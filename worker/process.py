"""A trainer process, seen from its worker."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import IO

from critlab.records import RECORD, Ended, Job, Record

LOG_LINES = 1000


def thread_environment(threads: int) -> dict[str, str]:
    return {
        "OMP_NUM_THREADS": str(threads),
        "MKL_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": "1",  # NumPy's products are small, and must repeat on any worker
    }


class TrainerProcess:
    def __init__(self, job: Job, gpu: str | None) -> None:
        reading, writing = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-m", "critlab.worker.trainer", str(writing)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[writing],
            env=os.environ | thread_environment(job.threads) | {"CUDA_VISIBLE_DEVICES": gpu or ""},
            start_new_session=True,  # a Ctrl-C is for the worker, which then asks for a checkpoint
            errors="replace",
        )
        os.close(writing)
        self.records: deque[Record] = deque()
        self.output: deque[str] = deque(maxlen=LOG_LINES)
        self.heard_at = time.monotonic()
        self.news = threading.Event()  # set when a run has ended
        assert self._process.stdout
        self._readers = [
            self._follow(os.fdopen(reading), self._take_record),
            self._follow(self._process.stdout, self.output.append),
        ]
        self.tell(job.model_dump_json())

    def tell(self, line: str) -> None:
        with contextlib.suppress(BrokenPipeError, ValueError):
            print(line, file=self._process.stdin, flush=True)

    def exit_status(self) -> int | None:
        """Once there is one, every record has been read."""
        if self._process.poll() is not None:
            self.kill()
        return self._process.returncode

    def dump_stack(self) -> None:
        self._process.send_signal(signal.SIGUSR1)
        time.sleep(0.5)

    def kill(self) -> None:
        """With whatever it has started."""
        if not self._readers:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        while self._readers:
            self._readers.pop().join(5)

    def _take_record(self, line: str) -> None:
        if line.endswith("\n"):  # a kill can cut the last one short
            self.records.append(record := RECORD.validate_json(line))
            self.heard_at = time.monotonic()
            if isinstance(record, Ended):
                self.news.set()

    @staticmethod
    def _follow(stream: IO[str], take: Callable[[str], None]) -> threading.Thread:
        def follow() -> None:
            with stream:
                while line := stream.readline(64 * 2**20):
                    take(line)

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        return thread
