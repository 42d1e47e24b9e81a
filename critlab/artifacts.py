"""Files (checkpoints, policies, videos, code), in a folder or on S3. Each run has a folder there.

No file is ever rewritten, and none counts until the database names it. So a file is published
atomically by that commit, and one that a crash cut short is never read.

A file is damaged only if its folder is there. Without the folder, it is the store that is away,
as an unmounted share or a missing bucket is, and nothing may be given up for lost. Nor may a
new folder be made in its place, where the share would hide it on its return: so workers put a mark
in the store, and write only where they find it.
"""

import contextlib
import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem
from typing_extensions import TypedDict

from critlab.errors import InvalidInput, Unavailable

MARK = ".critlab-store"
_BLOCK_BYTES = 16 * 2**20
_MOUNT = (
    "Mount the share or restore the bucket, and give the API and every worker the same "
    "CRITLAB_ARTIFACTS."
)


class File(TypedDict):
    path: str
    crc32: int


class DamagedFile(Exception):
    pass


class StoreAway(Unavailable):
    """Unlike a full disk, this is worth waiting for."""


@contextlib.contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each store has errors of its own, and not all are OSErrors
        raise Unavailable(f"The artifact store failed: {error}.") from error


class Artifacts:
    def __init__(self, root: str, marked: bool = False) -> None:
        """If it is known to be `marked`, then without its mark it is away."""
        self._marked = marked
        try:
            self._fs, self._root = fsspec.url_to_fs(root, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            fix = "Give a folder, or s3://bucket/prefix with critlab's `s3` extra installed."
            raise InvalidInput(f"{error}.", fix, field="CRITLAB_ARTIFACTS") from None
        self._local = isinstance(self._fs, LocalFileSystem)

    def write(self, folder: str, path: str, data: bytes) -> File:
        return self.upload(folder, path, io.BytesIO(data))

    def upload(self, folder: str, path: str, source: IO[bytes]) -> File:
        name = f"{self._root}/{folder}/{path}"
        with self._checking_mark(), _as_unavailable():
            if self._local:
                os.makedirs(os.path.dirname(name), exist_ok=True)
            with self._fs.open(name, "wb") as target:
                checksum = _copy(source, target)
                if self._local:
                    target.flush()
                    os.fsync(target.fileno())
        return File(path=path, crc32=checksum)

    def read(self, folder: str, file: File) -> bytes:
        target = io.BytesIO()
        self.download(folder, file, target)
        return target.getvalue()

    def download(self, folder: str, file: File, target: IO[bytes]) -> None:
        def fetch() -> int | None:
            name = f"{self._root}/{folder}/{file['path']}"
            with (
                _as_unavailable(),
                contextlib.suppress(FileNotFoundError),
                self._fs.open(name) as data,
            ):
                return _copy(data, target)
            return None

        if (checksum := fetch()) is None:
            self.require(folder)
            checksum = fetch()  # the store may have come back just now
        if checksum != file["crc32"]:
            raise DamagedFile(f"{file['path']} is {'missing' if checksum is None else 'damaged'}")

    def require(self, folder: str) -> None:
        """Raise unless this folder, which has been written to, can be reached."""
        if not self._exists(folder):
            raise StoreAway(f"The artifact store at {self._root} has no folder {folder}.", _MOUNT)

    def require_root(self, known_folders: Callable[[], Sequence[str]]) -> bool:
        """Raise unless this is the store that the database knows. Gives whether it has its mark.

        One with no mark is told by any of the folders that it should hold. If there are none, it
        is new.
        """
        if self._exists(MARK):
            return True
        if (folders := known_folders()) and not any(map(self._exists, folders)):
            raise self._missing_mark()
        return False

    def mark(self) -> None:
        with _as_unavailable():
            if self._local:
                os.makedirs(self._root, exist_ok=True)
            self._fs.pipe_file(f"{self._root}/{MARK}", b"")

    def paths(self, folder: str) -> list[str]:
        prefix = f"{self._root}/{folder}/"
        with _as_unavailable():
            return [path.removeprefix(prefix) for path in self._fs.find(prefix)]

    def sizes(self, folder: str) -> dict[str, int]:
        self.require(folder)
        prefix = f"{self._root}/{folder}/"
        with _as_unavailable():
            found = self._fs.find(prefix, detail=True).items()
        return {path.removeprefix(prefix): info["size"] for path, info in found}

    def copy(self, folder: str, file: File, target_folder: str) -> None:
        """By a hard link where that works, which is safe since no file is ever rewritten."""
        source, target = (f"{self._root}/{each}/{file['path']}" for each in (folder, target_folder))
        self.require(folder)
        with _as_unavailable():
            if not self._fs.exists(source):
                raise FileNotFoundError(f"{file['path']} is missing")
            if self._local:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                self.remove(target_folder, [file["path"]])  # of a copy that was cut short
                with contextlib.suppress(OSError):
                    return os.link(source, target)
            self._fs.cp_file(source, target)
        return None

    def remove(self, folder: str, paths: Iterable[str]) -> None:
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                self._fs.rm_file(f"{self._root}/{folder}/{path}")

    def remove_run(self, run: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._fs.rm(f"{self._root}/{run}", recursive=True)

    def _exists(self, name: str) -> bool:
        with _as_unavailable(), contextlib.suppress(FileNotFoundError):
            self._fs.info(f"{self._root}/{name}")
            return True
        return False

    @contextlib.contextmanager
    def _checking_mark(self) -> Iterator[None]:
        """Afterwards too: the store may have gone meanwhile, and be why a write failed."""
        if self._marked and not self._exists(MARK):
            raise self._missing_mark()
        try:
            yield
        finally:
            if self._marked and not self._exists(MARK):
                raise self._missing_mark()

    def _missing_mark(self) -> StoreAway:
        cause = f"The artifact store at {self._root} is away: it has no file {MARK}."
        return StoreAway(cause, f"{_MOUNT} To begin a new store there, make that file.")


def _copy(source: IO[bytes], target: IO[bytes]) -> int:
    checksum = 0
    while block := source.read(_BLOCK_BYTES):
        target.write(block)
        checksum = zlib.crc32(block, checksum)
    return checksum
