"""Files (checkpoints, policies, videos, code), in a folder or on S3. Each run has a folder there.

No file is ever rewritten, and none counts until the database names it. So a file is published
atomically by that commit, and one that a crash cut short is never read.

A file is damaged only if its folder is there. Without the folder, it is the store that is away,
as an unmounted share or a missing bucket is, and nothing may be given up for lost.
"""

import contextlib
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem
from typing_extensions import TypedDict

from critlab.errors import InvalidInput, Unavailable

_BLOCK_BYTES = 16 * 2**20


class File(TypedDict):
    path: str
    crc32: int


class DamagedFile(Exception):
    pass


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each store has errors of its own, and not all are OSErrors
        raise Unavailable(f"The artifact store failed: {error}.") from error


class Artifacts:
    def __init__(self, root: str) -> None:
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
        with _explained():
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
        checksum, name = None, f"{self._root}/{folder}/{file['path']}"
        with _explained(), contextlib.suppress(FileNotFoundError), self._fs.open(name) as source:
            checksum = _copy(source, target)
        if checksum is None:
            self.require(folder)
        if checksum != file["crc32"]:
            raise DamagedFile(f"{file['path']} is {'missing' if checksum is None else 'damaged'}")

    def require(self, folder: str) -> None:
        """Raise unless this folder, which has been written to, can be reached."""
        with _explained(), contextlib.suppress(FileNotFoundError):
            self._fs.info(f"{self._root}/{folder}")
            return
        fix = (
            "Mount the share or restore the bucket, and give the API and every worker the same "
            "CRITLAB_ARTIFACTS."
        )
        raise Unavailable(f"The artifact store at {self._root} has no folder {folder}.", fix)

    def paths(self, folder: str) -> list[str]:
        prefix = f"{self._root}/{folder}/"
        with _explained():
            return [path.removeprefix(prefix) for path in self._fs.find(prefix)]

    def remove(self, folder: str, paths: Iterable[str]) -> None:
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                self._fs.rm_file(f"{self._root}/{folder}/{path}")

    def remove_run(self, run: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._fs.rm(f"{self._root}/{run}", recursive=True)


def _copy(source: IO[bytes], target: IO[bytes]) -> int:
    checksum = 0
    while block := source.read(_BLOCK_BYTES):
        target.write(block)
        checksum = zlib.crc32(block, checksum)
    return checksum
