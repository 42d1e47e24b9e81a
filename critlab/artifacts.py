"""A run's files (checkpoints, policies, videos), in a folder or on S3.

No file is ever rewritten, and none counts until the database names it. So a file is published
atomically by that commit, and one that a crash cut short is never read.
"""

import contextlib
import os
import zlib
from collections.abc import Iterable, Iterator

import fsspec
from fsspec.implementations.local import LocalFileSystem
from typing_extensions import TypedDict

from critlab.errors import InvalidInput, Unavailable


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

    def write(self, run: str, path: str, data: bytes) -> File:
        target = f"{self._root}/{run}/{path}"
        with _explained():
            if self._local:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                with open(target, "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            else:
                self._fs.pipe_file(target, data)
        return File(path=path, crc32=zlib.crc32(data))

    def read(self, run: str, file: File) -> bytes:
        data: bytes | None = None
        with _explained(), contextlib.suppress(FileNotFoundError):
            data = self._fs.cat_file(f"{self._root}/{run}/{file['path']}")
        if data is None or zlib.crc32(data) != file["crc32"]:
            raise DamagedFile(f"{file['path']} is {'missing' if data is None else 'damaged'}")
        return data

    def paths(self, run: str) -> list[str]:
        folder = f"{self._root}/{run}/"
        return [path.removeprefix(folder) for path in self._fs.find(folder)]

    def remove(self, run: str, paths: Iterable[str]) -> None:
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                self._fs.rm_file(f"{self._root}/{run}/{path}")

    def remove_run(self, run: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._fs.rm(f"{self._root}/{run}", recursive=True)
