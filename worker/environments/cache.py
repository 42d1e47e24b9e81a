"""The environments that a worker has built, in a folder that several may share.

Whoever builds holds the request's lock, and whoever uses an environment holds that one's, shared.
An environment counts only once its file of pins is there.
"""

import contextlib
import fcntl
import hashlib
import os
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from critlab.records import Pins
from critlab.worker.environments.builder import (
    TICK_SECONDS,
    Builder,
    BuildFailed,
    Report,
    described,
)
from critlab.worker.environments.requests import Request

UNUSED_SECONDS = 14 * 86400
ABANDONED_SECONDS = 600  # of a build that nobody holds
FAILED_SECONDS = 60  # for which a failure also answers the method's other seeds


class Environment(NamedTuple):
    python: str
    request: str
    pins: Pins


class Cache:
    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).resolve()

    @contextlib.contextmanager
    def use(
        self, request: Request, pins: Mapping[str, Pins], report: Report, retry: bool = True
    ) -> Iterator[Environment]:
        """`pins` are by request. Without `retry`, a build that has just failed fails again."""
        key = request.key()
        name, wanted = f"{key}-{_machine(request)}", pins.get(key)
        self._folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            if not (found := self._take(name, wanted, stack)):
                with (self._folder / f"{name}.lock").open("a") as lock:
                    while not _try_lock(lock, fcntl.LOCK_EX):
                        report("Waiting for another run to build its environment…")
                        time.sleep(TICK_SECONDS)
                    found = self._take(name, wanted, stack)
                    found = found or self._build(name, request, wanted, report, retry, stack)
            folder, built = found
            yield Environment(str(folder / "env" / "bin" / "python"), key, built)
            os.utime(folder)

    def clear_unused(self) -> None:
        for folder in filter(Path.is_dir, self._folder.glob("*-*-*")):
            with contextlib.suppress(OSError):
                most = UNUSED_SECONDS if (folder / "pins.json").exists() else ABANDONED_SECONDS
                if time.time() - folder.stat().st_mtime > most and (folder / "lock").exists():
                    with (folder / "lock").open("a") as lock:
                        if _try_lock(lock, fcntl.LOCK_EX):
                            (folder / "pins.json").unlink(missing_ok=True)
                            shutil.rmtree(folder)

    def _take(
        self, name: str, wanted: Pins | None, stack: contextlib.ExitStack
    ) -> tuple[Path, Pins] | None:
        """The oldest that will do, so that a new arm gets what the earlier ones had."""
        for file in sorted(self._folder.glob(f"{name}-*/pins.json")):
            with contextlib.suppress(OSError, ValueError):
                built, folder = Pins.model_validate_json(file.read_bytes()), file.parent
                if wanted and not _agree(built, wanted):
                    continue
                lock = stack.enter_context((folder / "lock").open("r+"))
                is_whole = (folder / "env" / "bin" / "python").exists()
                if _try_lock(lock, fcntl.LOCK_SH) and file.exists() and is_whole:
                    os.utime(folder)
                    return folder, built
        return None

    def _build(
        self,
        name: str,
        request: Request,
        wanted: Pins | None,
        report: Report,
        retry: bool,
        stack: contextlib.ExitStack,
    ) -> tuple[Path, Pins]:
        failure = self._folder / f"{name}.failed"
        if (
            not retry
            and failure.exists()
            and time.time() - failure.stat().st_mtime < FAILED_SECONDS
        ):
            raise BuildFailed(failure.read_text())
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-{time.time_ns()}", dir=self._folder))
        fcntl.flock(stack.enter_context((folder / "lock").open("w+")), fcntl.LOCK_SH)
        try:
            built = Builder(request, folder / "env", report).build(wanted)
            (folder / "pins.json").write_text(built.model_dump_json())
        except BaseException as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, BuildFailed):
                failure.write_text(str(error))
            raise
        failure.unlink(missing_ok=True)
        return folder, built


def _machine(request: Request) -> str:
    """What an environment depends on here. An overlay is made anew when its base changes."""
    facts: list[object] = [platform.machine(), platform.libc_ver(), request.version or request.base]
    if request.is_overlay:
        folders = filter(os.path.isdir, described(request.base).package_folders)
        facts += sorted(path.name for each in folders for path in Path(each).glob("*.dist-info"))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]


def _agree(built: Pins, wanted: Pins) -> bool:
    """Another kind of machine may need other packages, but never other versions of the same."""
    versions = {_name(each): each for each in wanted.packages}
    same_python = built.python.split(".")[:2] == wanted.python.split(".")[:2]
    return same_python and all(versions.get(_name(each), each) == each for each in built.packages)


def _name(pin: str) -> str:
    return pin.partition("==")[0].partition(" @ ")[0]


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
