"""A command's `{checkpoint_dir}`, copied to the artifact store as the command changes it."""

import contextlib
import math
import os
import re
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from critlab.artifacts import Artifacts, DamagedFile
from critlab.records import Assignment, Checkpoint

KEPT = 2  # the newest, and one to fall back on
QUIET_SECONDS = 0.2  # files that have rested so long are taken to be whole
PATIENCE_SECONDS = 2  # with a folder that never rests
TIME_SHARE = 0.01  # of the run's time, for copies that come before they are due
# These change all the time, and are sound wherever they are cut.
_LOG = re.compile(r".*(tfevents.*|monitor\.csv|progress\.csv|\.log)")

State = dict[str, tuple[int, int]]  # each file's time of change, and size


class CheckpointDir:
    def __init__(
        self, path: Path, artifacts: Artifacts, assignment: Assignment, interval: float
    ) -> None:
        self.path, self.kept = path, list(assignment.checkpoints)
        self._artifacts, self._assignment, self._interval = artifacts, assignment, interval
        self._copied: State = {}
        self._copies = 0
        self._next_look = 0.0
        self._seen: State | None = None
        self._changing_since = math.inf

    def restore(self) -> list[str]:
        """Put the newest whole copy in place. Gives what was damaged."""
        damage = []
        while self.kept:
            try:
                with tempfile.TemporaryFile(dir=self.path.parent) as file:
                    self._artifacts.download(self._assignment.run, self.kept[-1].state, file)
                    file.seek(0)
                    with tarfile.open(fileobj=file) as archive:
                        archive.extractall(self.path, filter="data")
                break
            except DamagedFile as error:
                damage.append(f"The checkpoint at step {self.kept.pop().step:,} is lost: {error}.")
        self._copied = self._state()
        return damage

    def is_due(self) -> bool:
        """Whether it has changed, and the command seems to have finished writing."""
        if (now := time.monotonic()) < self._next_look:
            return False
        before, self._seen = self._seen, self._state()
        self._pause(now, at_least=QUIET_SECONDS)
        if self._seen == self._copied:
            return False
        self._changing_since = min(self._changing_since, now)
        patience = min(PATIENCE_SECONDS, self._interval)
        return self._seen == before or now - self._changing_since > patience

    def may_be_cut_short(self) -> bool:
        """Whether a command that has just been killed may have been writing."""
        newest = max((changed for changed, _ in self._state().values()), default=0)
        return time.time() - newest / 1e9 < QUIET_SECONDS

    def save(self, current_step: Callable[[], int]) -> bool:
        """Whether there is a new copy. There is none if the files changed while they were read."""
        began, state, run = time.monotonic(), self._state(), self._assignment.run
        if not state or state == self._copied:
            return False
        try:
            with tempfile.TemporaryFile(dir=self.path.parent) as file:
                try:
                    with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
                        for path in self._paths():
                            archive.add(path, os.path.relpath(path, self.path), recursive=False)
                except OSError:
                    if self._state() == state:
                        raise
                if self._state() != state:
                    return False
                step = current_step()
                if self.kept:
                    self._artifacts.require(run)
                self._copies += 1
                name = f"{self._assignment.attempt}-{step}-checkpoint-dir-{self._copies}.tar"
                file.seek(0)
                stored = self._artifacts.upload(run, name, file)
        finally:
            self._pause(began, at_least=1)
        newest = Checkpoint(step=step, state=stored, segments=[], policies={})
        self.kept = [*self.kept, newest][-KEPT:]
        self._copied, self._changing_since = state, math.inf
        return True

    def _pause(self, began: float, at_least: float) -> None:
        now = time.monotonic()
        self._next_look = now + min(max((now - began) / TIME_SHARE, at_least), self._interval)

    def _paths(self) -> list[str]:
        """Links count as what they point to, which the next worker may not have."""
        found = (
            os.path.join(folder, name)
            for folder, folders, files in os.walk(self.path, followlinks=True)
            for name in (*folders, *files)
        )
        return [path for path in found if os.path.isfile(path) or os.path.isdir(path)]

    def _state(self) -> State:
        state = {}
        for path in self._paths():
            if os.path.isfile(path) and not _LOG.fullmatch(os.path.basename(path)):
                with contextlib.suppress(FileNotFoundError):
                    status = os.stat(path)
                    state[path] = (status.st_mtime_ns, status.st_size)
        return state
