"""The process of a user's command."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from critlab.code.secrets import masked
from critlab.errors import InvalidInput
from critlab.faults import machinery_fault
from critlab.records import Job, Outcome
from critlab.spec.own import is_isolated
from critlab.worker.output import Output
from critlab.worker.process import how_it_ended, thread_environment
from critlab.worker.runners.environment import WORKSPACE, joined_path
from critlab.worker.runners.printed import as_shown, without_colours
from critlab.worker.tree import ProcessTree

GRACE_SECONDS = 5  # between SIGTERM and SIGKILL
_TAIL_CHARACTERS, _TAIL_LINES = 4000, 40
_ROOM_BYTES = 2**16
# By the kernel, a scheduler or a person, and so worth another attempt.
_SENT_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM)
# Kills its process group when its input closes, as that does even if we are killed outright.
_DEAD_MANS_SWITCH = ["sh", "-c", "trap '' HUP INT TERM; read _; kill -KILL 0"]
_EXCEPTION = re.compile(r"[\w.]*(Error|Exception)\b")


class Script:
    """Under a worker, its output is passed on within a bound. Otherwise it has the terminal."""

    def __init__(
        self,
        words: list[str],
        job: Job,
        folder: Path,
        variables: dict[str, str],
        listener: Callable[[bytes], None] | None,
    ) -> None:
        """`job.python` answers to `python`, and the `listener` gets all that it prints."""
        self._python, self._folder = job.python or sys.executable, folder
        self._is_isolated = is_isolated(job.runs[0].spec)
        self._scratch, self.tail = variables[WORKSPACE], ""
        environment = variables | dict.fromkeys(thread_environment(job.threads), str(job.threads))
        environment["PATH"] = joined_path(os.path.dirname(self._python), os.environ.get("PATH"))
        environment |= {"PYTHONUNBUFFERED": "1", "PWD": str(folder)}
        self._switch = None
        if job.workspace:
            self._switch = subprocess.Popen(
                _DEAD_MANS_SWITCH, stdin=subprocess.PIPE, env={"PATH": os.defpath}, process_group=0
            )
        is_read = self._switch or listener
        try:
            self._process = subprocess.Popen(
                [self._python, *words[1:]] if words[0] in ("python", "python3") else words,
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE if is_read else None,
                stderr=subprocess.STDOUT if is_read else None,
                process_group=self._switch.pid if self._switch else None,
            )
        except OSError as error:
            self._kill_group()
            cause = f"{shlex.quote(words[0])} cannot be started: {error.strerror}."
            fix = "Install it there, or put its interpreter before it."
            raise InvalidInput(cause, fix) from None
        self._tree = ProcessTree(self._process.pid, variables.get(WORKSPACE))
        self._output = self._process.stdout and Output(self._process.stdout, listener)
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
        """The first line holds none of its output, and so may go into a notification."""
        outcome: Outcome = "crashed" if -status in _SENT_FROM_OUTSIDE else "failed"
        shown = as_shown(masked(self.tail).replace(f"{self._folder}/", "").strip())
        lines = shown[-_TAIL_LINES:] if any(shown) else []
        error = _last_error(lines)
        text = f"The command {how_it_ended(status)}."
        if fault := machinery_fault(error) or self.disk_fault():
            outcome, text = "lost", f"{text} {fault}, which says nothing of the method."
        elif missing := re.search(r"No module named '?([\w.]+)", "".join(lines[-1:])):
            outcome, text = "lost", f"{text} It has no module {missing[1]}.\n{self._to_install()}"
        elif "ignored explicit argument" in error:
            text += " An option that takes no value is varied as {config.NAME?--option}."
        return outcome, "\n".join([f"{text} Its last output:", *lines]) if lines else text

    def disk_fault(self) -> str | None:
        """Libraries word a full disk in many ways, and some only leave a file empty."""
        try:
            with tempfile.TemporaryFile(dir=self._scratch) as file:
                file.write(os.urandom(_ROOM_BYTES))
        except OSError as error:
            return machinery_fault(str(error))
        return None

    def _to_install(self) -> str:
        if self._is_isolated:
            return "Add its package to the method's `requirements`."
        return (
            "Give the method `requirements`, or install the package in the worker's Python, "
            f"{self._python}."
        )

    def _kill_group(self) -> None:
        if self._switch:
            self._switch.communicate()

    def _pass_on_output(self) -> None:
        if self._output and (text := self._output.take()):
            self.tail = (self.tail + text)[-_TAIL_CHARACTERS:]
            sys.stdout.buffer.write((without_colours(text) if self._switch else text).encode())
            sys.stdout.buffer.flush()


def _last_error(lines: list[str]) -> str:
    """From its last exception on, so that a fault which it warned of and survived is no excuse."""
    starts = [number for number, line in enumerate(lines) if _EXCEPTION.match(line)]
    return "\n".join(lines[starts[-1] :] if starts else lines[-3:])
