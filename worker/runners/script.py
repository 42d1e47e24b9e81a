"""The process of a user's command."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from critlab.errors import InvalidInput
from critlab.records import Job, Outcome
from critlab.worker.output import Output
from critlab.worker.process import how_it_ended, thread_environment
from critlab.worker.runners.environment import WORKSPACE, joined_path, without_secrets
from critlab.worker.tree import ProcessTree

GRACE_SECONDS = 5  # between SIGTERM and SIGKILL
_TAIL_CHARACTERS, _TAIL_LINES = 4000, 40
# By the kernel, a scheduler or a person, and so worth another attempt.
_SENT_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM)
# Kills its process group when its input closes, as that does even if we are killed outright.
_DEAD_MANS_SWITCH = ["sh", "-c", "trap '' HUP INT TERM; read _; kill -KILL 0"]


class Script:
    """Under a worker, its output is passed on within a bound. Otherwise it has the terminal."""

    def __init__(self, words: list[str], job: Job, folder: Path, variables: dict[str, str]) -> None:
        self.python = job.python or sys.executable
        self.words = [self.python, *words[1:]] if words[0] in ("python", "python3") else words
        environment = without_secrets(os.environ) | variables
        environment |= dict.fromkeys(thread_environment(job.threads), str(job.threads))
        environment["PATH"] = joined_path(os.path.dirname(self.python), os.environ.get("PATH"))
        environment |= {"PYTHONUNBUFFERED": "1", "PWD": str(folder)}
        self._switch = None
        if job.workspace:
            self._switch = subprocess.Popen(
                _DEAD_MANS_SWITCH, stdin=subprocess.PIPE, env={"PATH": os.defpath}, process_group=0
            )
        try:
            self._process = subprocess.Popen(
                self.words,
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE if self._switch else None,
                stderr=subprocess.STDOUT if self._switch else None,
                process_group=self._switch.pid if self._switch else None,
            )
        except OSError as error:
            self._kill_group()
            cause = f"{shlex.quote(words[0])} cannot be started: {error.strerror}."
            fix = "Install it there, or put its interpreter before it."
            raise InvalidInput(cause, fix) from None
        self._tree = ProcessTree(self._process.pid, variables.get(WORKSPACE))
        self._output = self._process.stdout and Output(self._process.stdout)
        self._tail = ""
        self._cpu_seconds = 0.0

    @property
    def printed_bytes(self) -> int:
        return self._output.total_bytes if self._output else 0

    def wait(self, seconds: float) -> int | None:
        """Its exit status, if it ends within that time."""
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            self._pass_on_output()

    def has_computed(self) -> bool:
        """Since this was last asked."""
        before, self._cpu_seconds = self._cpu_seconds, self._tree.cpu_seconds()
        return abs(self._cpu_seconds - before) > 0.05

    def terminate(self) -> bool:
        """Ask every process to end. Gives whether they did so in time."""
        deadline = time.monotonic() + GRACE_SECONDS
        self._tree.send(signal.SIGTERM)
        while self._tree.living():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def kill(self) -> int:
        """End whatever is left, and give the exit status."""
        self._tree.kill()
        self._kill_group()
        status = self._process.wait()
        if self._output:
            self._output.finish()
        self._pass_on_output()
        return status

    def failure(self, status: int) -> tuple[Outcome, str]:
        outcome: Outcome = "crashed" if -status in _SENT_FROM_OUTSIDE else "failed"
        text = f"The command {how_it_ended(status)}."
        lines = self._tail.strip().splitlines()[-_TAIL_LINES:]
        if lines and (missing := re.search(r"No module named '?([\w.]+)", lines[-1])):
            outcome = "lost"  # which says nothing of the method
            text += (
                f" The worker's Python, {self.python}, has no module {missing[1]}. Install it "
                "there, or start the worker with another in CRITLAB_PYTHON."
            )
        return outcome, "\n".join([f"{text} Its last output:", *lines]) if lines else text

    def _kill_group(self) -> None:
        if self._switch:
            self._switch.communicate()

    def _pass_on_output(self) -> None:
        if self._output and (text := self._output.take()):
            self._tail = (self._tail + text)[-_TAIL_CHARACTERS:]
            sys.stdout.buffer.write(text.encode())
            sys.stdout.buffer.flush()
