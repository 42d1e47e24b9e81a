"""A command's `{checkpoint_dir}`, copied to the artifact store as the command changes it."""

import contextlib
import math
import os
import re
import stat
import tarfile
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from critlab.artifacts import BLOCK_BYTES, Artifacts, DamagedFile, File
from critlab.code.secrets import is_credential_file
from critlab.records import Checkpoint, Saved, some_of
from critlab.worker.masking import Mask
from critlab.worker.runners.environment import inherited_secrets
from critlab.worker.runners.reporter import Reporter

KEPT = 2  # the newest, and one to fall back on
QUIET_SECONDS = 0.2  # files that have rested so long are taken to be whole
PATIENCE_SECONDS = 2  # with a folder that never rests
TIME_SHARE = 0.01  # of the run's time, for copies that come before they are due
SPOILT_COPIES = 5  # in a row, after which the run says so
_SAMPLE_BYTES = 4096
# These are sound wherever they are cut. Any other text that only ever grows is too.
_LOG = re.compile(r".*(tfevents.*|monitor\.csv|progress\.(csv|json)|\.(log|jsonl|ndjson|wandb))")
_WHOLE_OR_NOTHING = (".json", ".yaml", ".yml", ".toml", ".xml")


class Stamp(NamedTuple):
    changed: int
    size: int
    inode: int


State = dict[str, Stamp]


class _Beating:
    """A file that says that the run is alive whenever it is written to."""

    def __init__(self, file: IO[bytes], beat: Callable[[], None]) -> None:
        self._file, self._beat = file, beat

    def write(self, data: bytes) -> int:
        self._beat()
        return self._file.write(data)


class CheckpointDir:
    """Where one process trains several seeds, each of their runs keeps a copy."""

    def __init__(self, path: Path, store: Artifacts, reporter: Reporter, interval: float) -> None:
        self.path, self._store, self._reporter, self._interval = path, store, reporter, interval
        seeds = [each.spec["seed"] for each in reporter.runs.values()]
        self._pack = f"-seeds-{zlib.crc32(repr(seeds).encode())}" if len(seeds) > 1 else ""
        self._kept = self._shared_checkpoints()
        self._secrets, self._masking_notice = inherited_secrets(), ""
        self._copied: State = {}
        self._copied_at = time.monotonic()
        self._next_look = 0.0
        self._seen: State | None = None
        self._changing_since = math.inf
        self._spoilt, self._notice = 0, ""
        self._logs: set[str] = set()
        self._endings: dict[str, tuple[Stamp, bytes]] = {}

    @property
    def step(self) -> int | None:
        """Of the newest copy."""
        kept = next(iter(self._kept.values()))
        return kept[-1].step if kept else None

    def restore(self) -> None:
        """Put the newest whole copy in place."""
        run = next(iter(self._kept))
        while kept := self._kept[run]:
            try:
                with tempfile.TemporaryFile(dir=self.path.parent) as file:
                    for block in self._store.blocks(run, kept[-1].state):
                        _Beating(file, self._reporter.beat).write(block)
                    file.seek(0)
                    with tarfile.open(fileobj=file) as archive:
                        archive.extractall(self.path, filter="tar")
                break
            except DamagedFile as error:
                self._reporter.notify(f"The checkpoint at step {kept[-1].step:,} is lost: {error}.")
                self._kept = {each: its[:-1] for each, its in self._kept.items()}
        self._copied = self._state()
        for each, assignment in self._reporter.runs.items():
            if self._kept[each] != assignment.checkpoints:
                self._reporter.emit(Saved(run=each, checkpoints=self._kept[each], policies={}))

    def is_due(self) -> bool:
        """Whether it has changed, and the command seems to have finished writing."""
        if (now := time.monotonic()) < self._next_look:
            return False
        before, self._seen = self._seen, self._state()
        self._pause(now, at_least=QUIET_SECONDS)
        if self._agree(self._seen, self._copied):
            return self._seen != self._copied and now - self._copied_at > self._interval
        self._changing_since = min(self._changing_since, now)
        has_rested = before is not None and self._agree(self._seen, before)
        return has_rested or now - self._changing_since > min(PATIENCE_SECONDS, self._interval)

    def may_be_cut_short(self) -> bool:
        """Whether a command that has just been killed may have been writing."""
        stamps = self._without_logs(self._state()).values()
        return time.time() - max((each.changed for each in stamps), default=0) / 1e9 < QUIET_SECONDS

    def save(self, catch_up: Callable[[], int]) -> None:
        """`catch_up` stores all else that the command has made, and gives its step.

        There is no copy if the files change while they are read.
        """
        began, state = time.monotonic(), self._state()
        if not state or state == self._copied:
            return
        try:
            with tempfile.TemporaryFile(dir=self.path.parent) as file:
                if not self._pack_into(file, state):
                    return
                step = catch_up()
                if self._without_logs(state) and self._agree(state, self._copied):
                    step = self.step or 0  # only its logs have grown since then
                name = f"{step}-checkpoint-dir-{uuid.uuid4().hex[:8]}{self._pack}.tar"
                stored = {run: self._upload(run, name, file) for run in self._reporter.runs}
                public = stored
                if self._overwrite_secrets(file):
                    public = {run: self._upload(run, f"public-{name}", file) for run in stored}
        finally:
            self._pause(began, at_least=1)
        for run, archive in stored.items():
            newest = Checkpoint(
                step=step, state=archive, public=public[run], segments=[], policies={}
            )
            self._reporter.emit(
                Saved(run=run, checkpoints=[*self._kept[run], newest][-KEPT:], policies={})
            )
            self._kept[run] = [*self._kept[run], newest][-KEPT:]
        self._kept = {run: self._kept[run] for run in stored}
        self._copied, self._copied_at, self._changing_since = state, time.monotonic(), math.inf

    def _shared_checkpoints(self) -> dict[str, list[Checkpoint]]:
        """Those that were taken of just these seeds."""

        def name(checkpoint: Checkpoint) -> str:
            return checkpoint.state["path"].partition("-")[2]

        runs = self._reporter.runs
        shared = set.intersection(*(set(map(name, each.checkpoints)) for each in runs.values()))
        usable = {each for each in shared if "".join(re.findall(r"-seeds-\d+", each)) == self._pack}
        return {run: [c for c in runs[run].checkpoints if name(c) in usable] for run in runs}

    def _pack_into(self, file: IO[bytes], state: State) -> bool:
        target = _Beating(file, self._reporter.beat)
        try:
            with tarfile.open(fileobj=target, mode="w|", bufsize=BLOCK_BYTES) as archive:  # type: ignore[call-overload]
                for path in self._paths():
                    self._add(archive, path)
        except OSError:
            if self._agree(self._state(), state):
                raise
        now = self._state()
        changed = {*self._without_logs(now).items()} ^ {*self._without_logs(state).items()}
        self._spoilt = self._spoilt + 1 if changed else 0
        if not changed:
            self._reporter.withdraw(self._notice)
        elif self._spoilt == SPOILT_COPIES:
            names = sorted({os.path.relpath(path, self.path) for path, _ in changed})
            self._notice = (
                f"{{checkpoint_dir}} cannot be copied, since {some_of(names)} never rests. Write "
                "that elsewhere, or less often."
            )
            self._reporter.notify(self._notice)
        return not changed

    def _add(self, archive: tarfile.TarFile, path: str) -> None:
        """A link stays one, unless it leads to a file of the run that the next attempt lacks."""
        name = os.path.relpath(path, self.path)
        if not os.path.islink(path):
            return archive.add(path, name, recursive=False)
        target = Path(os.path.realpath(path))
        if target.exists() and self._is_beside(target):
            return archive.add(target, name)
        link = archive.gettarinfo(path, name)
        if os.path.isabs(link.linkname) and target.is_relative_to(self.path):
            link.linkname = os.path.relpath(target, os.path.dirname(path))
        return archive.addfile(link)

    def _is_beside(self, target: Path) -> bool:
        return self.path.parent in target.parents and not target.is_relative_to(self.path)

    def _overwrite_secrets(self, file: IO[bytes]) -> bool:
        """Make the archive fit for readers, in place. Gives whether that changed it."""
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:") as archive:
            members = [each for each in archive if each.isfile()]
        names = sorted(each.name for each in members if self._overwrite_in(file, each))
        notice = (
            f"In what readers get of {{checkpoint_dir}}, * stands for secrets: {some_of(names)}."
        )
        if notice != self._masking_notice:
            self._reporter.withdraw(self._masking_notice)
        if names:
            self._reporter.notify(notice)
        self._masking_notice = notice
        return bool(names)

    def _overwrite_in(self, file: IO[bytes], member: tarfile.TarInfo) -> bool:
        real_name = os.path.basename(os.path.realpath(self.path / member.name))
        is_credential = is_credential_file(member.name) or is_credential_file(real_name)
        if not is_credential and not self._secrets:
            return False
        mask, end = Mask(self._secrets, keep_length=True), member.offset_data + member.size
        read = written = member.offset_data
        while written < end:
            file.seek(read)
            read += len(block := file.read(min(end - read, BLOCK_BYTES)))
            shown = b"*" * len(block) if is_credential else mask.feed(block)
            if is_credential or mask.has_masked:
                file.seek(written)
                file.write(shown)
            written += len(shown)
            self._reporter.beat()
        return is_credential or mask.has_masked

    def _upload(self, run: str, name: str, file: IO[bytes]) -> File:
        if self._kept[run]:
            self._store.require(run)
        file.seek(0)
        with self._store.receive(run, f"{self._reporter.runs[run].attempt}-{name}") as upload:
            while block := file.read(BLOCK_BYTES):
                upload.write(block)
                self._reporter.beat()
        return upload.file

    def _pause(self, began: float, at_least: float) -> None:
        now = time.monotonic()
        self._next_look = now + min(max((now - began) / TIME_SHARE, at_least), self._interval)

    def _paths(self) -> list[str]:
        walk = os.walk(self.path)
        return [os.path.join(top, name) for top, folders, files in walk for name in folders + files]

    def _state(self) -> State:
        state = {}
        for path in self._paths():
            with contextlib.suppress(OSError):  # it has just been removed
                status = os.lstat(path)
                if stat.S_ISLNK(status.st_mode) and self._is_beside(Path(os.path.realpath(path))):
                    status = os.stat(path)
                elif stat.S_ISDIR(status.st_mode):
                    continue
                state[path] = Stamp(status.st_mtime_ns, status.st_size, status.st_ino)
                if stat.S_ISREG(status.st_mode):
                    self._note_growth(path, state[path])
        return state

    def _note_growth(self, path: str, now: Stamp) -> None:
        """A file of text whose former end is still in place has been added to, and is a log."""
        before, ending = self._endings.get(path, (None, b""))
        if _LOG.fullmatch(os.path.basename(path)):
            return self._logs.add(path)
        if before == now or path.endswith(_WHOLE_OR_NOTHING):
            return None
        with open(path, "rb") as file:
            self._logs.discard(path)
            is_text = b"\n" in ending and b"\0" not in ending
            if before and is_text and before.inode == now.inode and before.size < now.size:
                file.seek(before.size - len(ending))
                if file.read(len(ending)) == ending:
                    self._logs.add(path)
            file.seek(max(now.size - _SAMPLE_BYTES, 0))
            self._endings[path] = now, file.read(min(now.size, _SAMPLE_BYTES))
        return None

    def _without_logs(self, state: State) -> State:
        return {path: stamp for path, stamp in state.items() if path not in self._logs}

    def _agree(self, one: State, other: State) -> bool:
        return self._without_logs(one) == self._without_logs(other)
