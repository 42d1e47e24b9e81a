"""Everything that a process has started, so that none of it outlives its run."""

import contextlib
import os
import signal

import psutil

from critlab.worker.runners.environment import WORKSPACE

_ROUNDS = 20  # a process may start another while it is being killed


class ProcessTree:
    """A process, its descendants, and whatever else inherited the workspace's mark.

    It never includes this process or those above it.
    """

    def __init__(self, pid: int, workspace: str | None) -> None:
        self._workspace = workspace
        self._spared = {os.getpid(), os.getppid()}
        self._known: set[psutil.Process] = set()  # remembered, as an orphan is no one's descendant
        with contextlib.suppress(psutil.NoSuchProcess):
            self._known.add(psutil.Process(pid))

    def living(self) -> set[psutil.Process]:
        found = set(filter(_is_alive, self._known))
        if self._workspace:
            found |= {each for each in psutil.process_iter() if self._is_marked(each)}
        unseen = found.copy()
        while unseen:
            with contextlib.suppress(psutil.Error):
                below = unseen.pop().children(recursive=True)
                found.update(below)
                unseen.difference_update(below)
        self._known = {each for each in found if each.pid not in self._spared and _is_alive(each)}
        return self._known

    def send(self, number: signal.Signals) -> bool:
        """Whether there was anything to send it to."""
        for process in (living := self.living()):
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        return bool(living)

    def kill(self) -> None:
        for _ in range(_ROUNDS):
            if not self.send(signal.SIGKILL):
                return

    def cpu_seconds(self) -> float:
        total = 0.0
        for process in self.living():
            with contextlib.suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])  # its own, and its finished children's
        return total

    def _is_marked(self, process: psutil.Process) -> bool:
        try:
            is_ours = process.pid not in self._spared and process.uids().real == os.getuid()
            return is_ours and process.environ().get(WORKSPACE) == self._workspace
        except (psutil.Error, OSError):
            return False


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
