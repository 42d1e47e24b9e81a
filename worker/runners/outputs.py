"""The files that a run's code writes, copied to the artifact store."""

import os
import stat
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from critlab import limits
from critlab.artifacts import BLOCK_BYTES, Artifacts, StoreAway
from critlab.code.secrets import is_credential_file
from critlab.errors import InvalidInput, Unavailable
from critlab.records import CHECKPOINT_FOLDER, Kept, Outcome, RunFile, checked_file_name, some_of
from critlab.worker.masking import Mask
from critlab.worker.runners.environment import inherited_secrets
from critlab.worker.runners.reporter import Reporter
from critlab.worker.runners.seeds import seed_of
from critlab.worker.runners.workspace import Workspace

LIVE_SECONDS = 2  # between two looks at a folder, at the least
LIVE_BYTES = 32 * 2**20  # a larger file waits for a checkpoint or the end
TIME_SHARE = 0.01  # of the run's time, for copies while it runs
RETRY_SECONDS = 2
_BATCH_SECONDS = 1
_CROWD = 500  # files in one folder, such as frames, which must not crowd out a model
_TOOLS_FOLDERS = ("__pycache__", ".git")

_TOO_LARGE = "Not kept, since a run's files are limited to {size:g} GiB and {count:,} files"
_OUTSIDE = "Not kept, as links that lead out of the run's folder"
_CREDENTIALS = "Not kept, since files of such names hold credentials"
_UNUSABLE = "Not kept, since they cannot be read or their names cannot be stored"
_UNMATCHED = "Not kept, and `keep` matches no file at all"
_UNSTORED = "Not kept, since the artifact store did not take them"
_MASKED = "A secret of the worker was overwritten with * in"


Ending = tuple[Outcome, str | None]
STOPPED: Ending = "stopped", None


class Written(NamedTuple):
    path: str
    size: int
    changed: int  # in nanoseconds


class Outputs:
    """Made before the code starts, since the files that are there already are not its own."""

    def __init__(self, store: Artifacts, workspace: Workspace, reporter: Reporter) -> None:
        self.resumed = False
        self._store, self._reporter = store, reporter
        self._folder, self._files_dir = str(workspace.folder), str(workspace.files_dir)
        keep, *others = (each.spec.get("keep") for each in reporter.runs.values())
        is_narrowed = keep is not None and all(each == keep for each in others)
        self._keep = GitIgnoreSpec.from_lines(keep or ()) if is_narrowed else None
        self._seeds = {run: each.spec["seed"] for run, each in reporter.runs.items()}
        self._secrets = inherited_secrets()
        self._given = dict(_walk(self._folder))
        self._stored: dict[str, dict[str, Written]] = {run: {} for run in reporter.runs}
        self._seen: dict[str, Written] = {}
        self._spoilt: dict[str, set[str]] = {_MASKED: set(), _UNUSABLE: set()}
        self._told: dict[tuple[str, str], str] = {}
        self._next_look = time.monotonic() + LIVE_SECONDS

    def store_rested(self) -> None:
        """While the code runs: small files that have not changed since the last look."""
        if (began := time.monotonic()) < self._next_look:
            return
        before = self._seen
        try:
            self._sync(lambda name, file: file.size <= LIVE_BYTES and before.get(name) == file)
        except Unavailable:
            pass  # they are tried again, and waited for at the end
        finally:
            now = time.monotonic()
            self._next_look = now + max(LIVE_SECONDS, (now - began) / TIME_SHARE)

    def store_for_checkpoint(self) -> None:
        """A run that resumes from it will not write these again."""
        self._sync(lambda name, file: True)

    def store_all(self, run: str | None = None) -> None:
        """Once the code has ended, or one run of several has been told to stop."""
        self._sync(lambda name, file: True, final=True, only=run)

    def insist(self, store: Callable[[], None], patience: float) -> Ending | None:
        """Call `store` until it works, since the files are their only copy.

        A store that is away is waited for until it is back, and a full one for `patience` seconds:
        these very files may be what fills it. Gives how the runs end if it never works.
        """
        reporter, notice, began = self._reporter, "", time.monotonic()
        while True:
            try:
                store()
            except Unavailable as error:
                is_hopeless = (
                    not isinstance(error, StoreAway) and time.monotonic() - began >= patience
                )
                if is_hopeless or reporter.all_told_to_stop:
                    reporter.withdraw(notice)
                    self._name_the_unstored()
                    return (
                        ("lost", f"Its files could not be stored. {error}")
                        if is_hopeless
                        else STOPPED
                    )
                if not notice:
                    notice = f"It has ended, and waits until its files can be stored. {error}"
                    reporter.notify(notice)
                reporter.beat()
                time.sleep(RETRY_SECONDS)
            else:
                reporter.withdraw(notice)
                return None

    def _name_the_unstored(self) -> None:
        files, _ = self._scan(final=True)
        for run in self._reporter.runs:
            own = self._share_of(run, files).items()
            self._tell(run, {_UNSTORED: [k for k, v in own if self._stored[run].get(k) != v]})

    def _sync(
        self, is_due: Callable[[str, Written], bool], final: bool = False, only: str | None = None
    ) -> None:
        self._seen, left_out = self._scan(final)
        for run in [only] if only else list(self._reporter.runs):
            wanted, too_large = _within_limits(self._share_of(run, self._seen))
            stored = self._stored[run]
            due = [
                name
                for name, file in wanted.items()
                if stored.get(name) != file and is_due(name, file)
            ]
            limit = _TOO_LARGE.format(size=limits.KEPT_BYTES / 2**30, count=limits.KEPT_FILES)
            self._tell(run, {limit: too_large} | left_out)
            self._send(run, {name: wanted[name] for name in due})
            if removed := sorted(stored.keys() - wanted.keys()):
                self._reporter.emit(Kept(run=run, removed=removed))
                self._stored[run] = {name: stored[name] for name in stored.keys() - removed}
            self._tell(run, {text: sorted(names) for text, names in self._spoilt.items()})

    def _scan(self, final: bool) -> tuple[dict[str, Written], dict[str, list[str]]]:
        """The files to keep, and by reason those that are left out."""
        written = {k: v for k, v in _walk(self._folder) if self._given.get(k) != v}
        state = {k: written.pop(k) for k in list(written) if k.startswith(f"{CHECKPOINT_FOLDER}/")}
        chosen = {k: v for k, v in written.items() if not self._keep or self._keep.match_file(k)}
        if self._keep is not None and not self._keep.patterns:
            chosen = written = {}
        left_out = {_UNMATCHED: sorted(written) if final and not chosen else []}
        logged = {k: v for k, v in _walk(self._files_dir) if not k.endswith(".partial")}
        left_out |= {_OUTSIDE: [], _CREDENTIALS: []}
        found = {}
        for name, file in (chosen | logged | (state if final else {})).items():
            if not file.path.startswith((self._folder + os.sep, self._files_dir + os.sep)):
                left_out[_OUTSIDE].append(name)
            elif is_credential_file(name) or is_credential_file(os.path.basename(file.path)):
                left_out[_CREDENTIALS].append(name)
            else:
                found[name] = file
        return found, left_out

    def _share_of(self, run: str, files: dict[str, Written]) -> dict[str, Written]:
        """Of several seeds, each has the files whose paths name it, and those that name none."""
        seed, seeds = self._seeds[run], set(self._seeds.values())
        own, prefix = {}, f"seed_{seed}/"
        for name, file in files.items():
            if file.path.startswith(self._files_dir) and name.startswith(prefix):
                own[name.removeprefix(prefix)] = file
            elif len(seeds) == 1 or seed_of(name, seeds) in (seed, None):
                own[name] = file
        return own

    def _send(self, run: str, files: dict[str, Written]) -> None:
        batch: list[RunFile] = []
        sent_at = time.monotonic()

        def publish() -> None:
            if batch:
                self._reporter.emit(Kept(run=run, files=batch.copy(), resumed=self.resumed))
                self._stored[run] |= {each.name: files[each.name] for each in batch}
                batch.clear()

        try:
            for name, file in files.items():
                try:
                    batch.append(self._upload(run, checked_file_name(name), file))
                except FileNotFoundError:
                    continue  # the script has just removed it
                except (OSError, InvalidInput):
                    self._spoilt[_UNUSABLE].add(ascii(name)[1:-1][:200])
                if time.monotonic() - sent_at > _BATCH_SECONDS:
                    publish()
                    sent_at = time.monotonic()
        finally:
            publish()

    def _upload(self, run: str, name: str, file: Written) -> RunFile:
        stored = f"{self._reporter.runs[run].attempt}-file-{uuid.uuid4().hex}"
        mask = Mask(self._secrets, keep_length=True)
        descriptor = os.open(file.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        with open(descriptor, "rb") as source, self._store.receive(run, stored) as upload:
            left = file.size  # a log may grow for as long as it is read
            while block := source.read(min(left, BLOCK_BYTES)):
                left -= len(block)
                upload.write(mask.feed(block))
                self._reporter.beat()
            upload.write(mask.feed(b""))
        if mask.has_masked:
            self._spoilt[_MASKED].add(name)
        return RunFile(name=name, bytes=upload.bytes, file=upload.file)

    def _tell(self, run: str, names_by_reason: dict[str, list[str]]) -> None:
        """One notice for each reason, which is brought up to date."""
        for reason, names in names_by_reason.items():
            text = f"{reason}: {some_of(sorted(names))}." if names else ""
            if (earlier := self._told.get((run, reason), "")) != text:
                self._reporter.withdraw(earlier, run)
                self._told[run, reason] = text
                if text:
                    self._reporter.notify(text, run)


def _walk(root: str) -> Iterator[tuple[str, Written]]:
    """The plain files under a folder. A link to one gives its target, and no other is followed."""
    for folder, folders, names in os.walk(root):
        is_environment = folder != root and "pyvenv.cfg" in names
        folders[:] = [] if is_environment else [f for f in folders if f not in _TOOLS_FOLDERS]
        prefix = "" if folder == root else folder[len(root) + 1 :] + "/"
        for name in [] if is_environment else names:
            path = os.path.join(folder, name)
            try:
                if stat.S_ISLNK((status := os.lstat(path)).st_mode):
                    status = os.lstat(path := str(Path(path).resolve(strict=True)))
            except (OSError, RuntimeError):
                continue  # it is gone, or leads nowhere
            if stat.S_ISREG(status.st_mode):
                yield prefix + name, Written(path, status.st_size, status.st_mtime_ns)


def _within_limits(files: dict[str, Written]) -> tuple[dict[str, Written], list[str]]:
    """The smallest come first. {checkpoint_dir} is kept whole, or else as its archive alone."""
    crowds = Counter(map(os.path.dirname, files))
    order = sorted(
        files, key=lambda name: (crowds[os.path.dirname(name)] > _CROWD, files[name].size)
    )
    wanted: dict[str, Written] = {}
    too_large, room = [], limits.KEPT_BYTES
    for name in order:
        if files[name].size <= room and len(wanted) < limits.KEPT_FILES:
            wanted[name], room = files[name], room - files[name].size
        else:
            too_large.append(name)
    state = f"{CHECKPOINT_FOLDER}/"
    if any(name.startswith(state) for name in too_large):
        wanted = {name: file for name, file in wanted.items() if not name.startswith(state)}
    return wanted, [name for name in too_large if not name.startswith(state)]
