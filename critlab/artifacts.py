"""Files (checkpoints, policies, videos, code), in a folder or on S3. Each run has a folder there.

No file is ever rewritten, and none counts until the database names it. So a file is published
atomically by that commit, and one that a crash cut short is never read.

A file is damaged only if its folder is there. Without the folder, it is the store that is away,
as an unmounted share or a missing bucket is, and nothing may be given up for lost. Nor may a
new folder be made in its place, where the share would hide it on its return: so workers put a mark
in the store, and write only where they find it.
"""

import contextlib
import errno
import io
import os
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem
from typing_extensions import TypedDict

from critlab.errors import InvalidInput, Unavailable

MARK = ".critlab-store"
BLOCK_BYTES = 2**20
_REMOTE_BLOCK_BYTES = 8 * 2**20  # of one request; S3 takes 10,000 for a file
# How a network share fails while its server is away.
_PASSING = (
    *(errno.ESTALE, errno.ETIMEDOUT, errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ENOTCONN),
    *(errno.ECONNRESET, errno.ECONNREFUSED, errno.ECONNABORTED, errno.EHOSTDOWN),
    *(errno.EHOSTUNREACH, errno.ENETDOWN, errno.ENETUNREACH),
)
_MOUNT = (
    "Mount the share or restore the bucket, and give the API and every worker the same "
    "CRITLAB_ARTIFACTS."
)

KnownFolders = Callable[[], Sequence[str]]


class File(TypedDict):
    path: str
    crc32: int


class DamagedFile(Exception):
    pass


class StoreAway(Unavailable):
    """Unlike a full disk, this is worth waiting for."""


class Upload:
    """A file that is being written to the store."""

    def __init__(self, path: str, write: Callable[[bytes], None]) -> None:
        self.file, self.bytes = File(path=path, crc32=0), 0
        self._write = write

    def write(self, block: bytes) -> None:
        self._write(block)
        self.file["crc32"] = zlib.crc32(block, self.file["crc32"])
        self.bytes += len(block)


class Artifacts:
    def __init__(
        self, root: str, marked: bool = False, known_folders: KnownFolders | None = None
    ) -> None:
        """If it is known to be `marked`, then without its mark it is away.

        With `known_folders`, that is found out before a write, as `require_root` does it.
        """
        self._marked, self._known_folders = marked, known_folders
        try:
            self._fs, self._root = fsspec.url_to_fs(root, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            fix = "Give a folder, or s3://bucket/prefix with critlab's `s3` extra installed."
            raise InvalidInput(f"{error}.", fix, field="CRITLAB_ARTIFACTS") from None
        self._local = isinstance(self._fs, LocalFileSystem)

    def write(self, folder: str, path: str, data: bytes) -> File:
        return self.upload(folder, path, io.BytesIO(data))

    def upload(self, folder: str, path: str, source: IO[bytes]) -> File:
        with self.receive(folder, path) as upload:
            while block := source.read(BLOCK_BYTES):
                upload.write(block)
        return upload.file

    @contextlib.contextmanager
    def receive(self, folder: str, path: str) -> Iterator[Upload]:
        """Write a file block by block. One that is cut short is removed, since it may be large."""
        name = f"{self._root}/{folder}/{path}"

        def write(block: bytes) -> None:
            with self._as_unavailable():
                target.write(block)

        with self._checking_mark():
            with self._as_unavailable():
                if self._local:
                    os.makedirs(os.path.dirname(name), exist_ok=True)
                target = self._fs.open(name, "wb", block_size=_REMOTE_BLOCK_BYTES)
            try:
                yield Upload(path, write)
                with self._as_unavailable():
                    if self._local:
                        target.flush()
                        os.fsync(target.fileno())
                    target.close()
            except BaseException:
                self._abandon(target, name)
                raise

    def read(self, folder: str, file: File) -> bytes:
        return b"".join(self.blocks(folder, file))

    def download(self, folder: str, file: File, target: IO[bytes]) -> None:
        for block in self.blocks(folder, file):
            target.write(block)

    def blocks(self, folder: str, file: File) -> Generator[bytes, None, None]:
        """The last comes only if the checksum holds, so that a damaged file never looks whole."""
        if (source := self._open(folder, file)) is None:
            self.require(folder)
            if (source := self._open(folder, file)) is None:  # the store may be back just now
                raise DamagedFile(f"{file['path']} is missing")
        size = BLOCK_BYTES if self._local else _REMOTE_BLOCK_BYTES
        checksum, held = 0, b""
        with source, self._as_unavailable():
            while block := source.read(size):
                if held:
                    yield held
                checksum, held = zlib.crc32(block, checksum), block
        if checksum != file["crc32"]:
            raise DamagedFile(f"{file['path']} is damaged")
        yield held

    def require(self, folder: str) -> None:
        """Raise unless this folder, which has been written to, can be reached."""
        if not self._exists(folder):
            raise StoreAway(f"The artifact store at {self._root} has no folder {folder}.", _MOUNT)

    def require_root(self, known_folders: KnownFolders) -> bool:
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
        with self._as_unavailable():
            if self._local:
                os.makedirs(self._root, exist_ok=True)
            self._fs.pipe_file(f"{self._root}/{MARK}", b"")

    def paths(self, folder: str) -> list[str]:
        prefix = f"{self._root}/{folder}/"
        with self._as_unavailable():
            return [path.removeprefix(prefix) for path in self._fs.find(prefix)]

    def sizes(self, folder: str) -> dict[str, int]:
        self.require(folder)
        prefix = f"{self._root}/{folder}/"
        with self._as_unavailable():
            found = self._fs.find(prefix, detail=True).items()
        return {path.removeprefix(prefix): info["size"] for path, info in found}

    def copy(self, folder: str, file: File, target_folder: str) -> None:
        """By a hard link where that works, which is safe since no file is ever rewritten."""
        source, target = (f"{self._root}/{each}/{file['path']}" for each in (folder, target_folder))
        self.require(folder)
        with self._as_unavailable():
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

    def _open(self, folder: str, file: File) -> Any:
        with self._as_unavailable(), contextlib.suppress(FileNotFoundError):
            return self._fs.open(f"{self._root}/{folder}/{file['path']}", cache_type="none")
        return None

    def _abandon(self, target: Any, name: str) -> None:
        with contextlib.suppress(Exception):
            target.close() if self._local else target.discard()
        if self._local:
            with contextlib.suppress(OSError):
                os.unlink(name)
        else:
            target.closed = True  # or the collector would send the rest

    @contextlib.contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each store has errors of its own, and not all are OSErrors
            if self._local:
                passes = getattr(error, "errno", None) in _PASSING
            else:
                passes = not isinstance(error, PermissionError)
            kind = StoreAway if passes else Unavailable
            raise kind(f"The artifact store failed: {error}.") from error

    def _exists(self, name: str) -> bool:
        with self._as_unavailable(), contextlib.suppress(FileNotFoundError):
            self._fs.info(f"{self._root}/{name}")
            return True
        return False

    @contextlib.contextmanager
    def _checking_mark(self) -> Iterator[None]:
        """Afterwards too: the store may have gone meanwhile, and be why a write failed."""
        if self._known_folders and not self._marked:
            self._marked = self.require_root(self._known_folders)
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
