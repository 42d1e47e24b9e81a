"""The files inside archives and compressed files, unpacked in memory and within a bound."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

UNPACKED_BYTES = 256 * 2**20  # for a whole snapshot, at every depth together
UNPACKED_FILES = 50_000
DEPTH = 5
_BLOCK_BYTES = 2**16
_ZIP_ENTRY = b"PK\1\2"
_STREAMS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# No one else can read past such a fault either. An encrypted file gives a RuntimeError.
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


class Uncheckable(Exception):
    """Its text says why, in words that follow the file's name."""


class Unpacker:
    """Its limits hold for all the files that it is given."""

    def __init__(self) -> None:
        self._bytes_left, self._files_left = UNPACKED_BYTES, UNPACKED_FILES

    def members(self, content: bytes, depth: int) -> Iterator[tuple[str, bytes]]:
        """The path and content of each file directly inside. That of a gzip has no path."""
        with contextlib.suppress(*_DAMAGE):
            for path, opener in self._entries(content):
                if depth >= DEPTH:
                    raise Uncheckable(f"has archives more than {DEPTH} deep")
                self._require_files(1)
                self._files_left -= 1
                yield path, self._read(opener)

    def _entries(self, content: bytes) -> Iterator[tuple[str, Callable[[], Any]]]:
        file = io.BytesIO(content)
        if opener := next((v for k, v in _STREAMS.items() if re.match(k, content)), None):
            yield "", partial(opener, file)
        elif content[257:262] == b"ustar":
            with tarfile.open(fileobj=file, mode="r:") as tar:
                for each in tar:
                    yield each.name, partial(tar.extractfile, each) if each.isfile() else io.BytesIO
        elif zipfile.is_zipfile(file):
            self._require_files(content.count(_ZIP_ENTRY))  # since opening it lists them all
            with zipfile.ZipFile(file) as archive:
                for member in archive.infolist():
                    # The other methods unpack a block whole, however large it grows.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise Uncheckable("is a zip that is not compressed by deflate")
                    yield member.filename, partial(archive.open, member)

    def _read(self, opener: Callable[[], Any]) -> bytes:
        """As much as can be read."""
        content = io.BytesIO()
        with contextlib.suppress(*_DAMAGE), opener() as source:
            while block := source.read1(_BLOCK_BYTES):
                self._bytes_left -= len(block)
                if self._bytes_left < 0:
                    limit = UNPACKED_BYTES // 2**20
                    raise Uncheckable(f"takes the code's archives past {limit} MiB unpacked")
                content.write(block)
        return content.getvalue()

    def _require_files(self, count: int) -> None:
        if count > self._files_left:
            raise Uncheckable(f"takes the code's archives past {UNPACKED_FILES:,} files")
