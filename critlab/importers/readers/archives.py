"""Files inside gzip, zip and tar. They are unpacked under numbers, never under their own names."""

import contextlib
import gzip
import io
import itertools
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, NamedTuple

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.account import Account, listing
from critlab.importers.finding import NO_LOG, is_hidden, is_imported
from critlab.importers.log import COPY_AGAIN, FEWER, errors_about

Content = bytes | Path | IO[bytes]

_PACKED = re.compile(r"\.(zip|tar|tgz|tar\.gz|gz)$", re.IGNORECASE)
_DAMAGED = (
    *(EOFError, NotImplementedError, OverflowError, ValueError),  # of lengths and fields in headers
    *(zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError),
)
_PIECE = 2**20


class File(NamedTuple):
    name: str
    content: Content

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return opened(self.content)


@contextlib.contextmanager
def opened(content: Content) -> Iterator[IO[bytes]]:
    if isinstance(content, Path):
        with content.open("rb") as file:
            yield file
    else:
        yield io.BytesIO(content) if isinstance(content, bytes) else content


class Unpacker:
    """One import's archives share one limit."""

    def __init__(self, folder: Path, account: Account) -> None:
        self._folder, self._account = folder, account
        self._numbers = itertools.count()
        self._bytes = self._members = 0

    def files(self, name: str, content: Content) -> list[File]:
        """What an archive holds. Any other file is given back as it is."""
        if not (packed := _PACKED.search(name)):
            return [File(name, content)]
        stem, kind = name[: packed.start()], packed[1].lower()
        with errors_about(name), opened(content) as file:
            file.seek(0)
            try:
                if kind == "gz":
                    return [File(stem, self._gunzipped(file))]
                members = self._zip(file) if kind == "zip" else self._tar(file, kind != "tar")
                found = self._logs(name, members)
            except InvalidInput:
                raise
            except _DAMAGED as error:
                raise InvalidInput(f"It is cut off or damaged ({error}).", COPY_AGAIN) from None
        # An archive stands for a folder of its name, unless it has that folder inside.
        above, _, own = stem.rpartition("/")
        folder = above if all(inner.startswith(f"{own}/") for inner, _ in found) else stem
        inside = ((f"{folder}/{inner}".lstrip("/"), path) for inner, path in found)
        return [each for inner, path in inside for each in self._unless_gzipped(inner, path)]

    def _unless_gzipped(self, name: str, path: Path) -> list[File]:
        is_an_archive = re.search(r"\.(zip|tar|tgz|tar\.gz)$", name, re.IGNORECASE)
        return [File(name, path)] if is_an_archive else self.files(name, path)

    def _logs(
        self, name: str, members: Iterator[tuple[str, IO[bytes] | None]]
    ) -> list[tuple[str, Path]]:
        found, others = [], []
        for inner, stream in members:
            if stream:
                with stream:
                    found.append((inner, self._copy(stream)))
            elif not any(map(is_hidden, inner.split("/"))):
                others.append(inner)
        if not found:
            holds = f", only {listing(others, 3)}" if others else ""
            raise InvalidInput(
                f"It holds no log files{holds}.", "docs/import.md lists the formats."
            )
        for inner in others:
            self._account.skip(f"{name}/{inner}", None, NO_LOG)
        return found

    def _zip(self, file: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | None]]:
        with zipfile.ZipFile(file) as archive:
            members = [(_tidy(m.filename), m) for m in archive.infolist() if not m.is_dir()]
            self._count(len(members))
            self._check(sum(member.file_size for name, member in members if _is_log(name)))
            for name, member in members:
                plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                if member.header_offset < 0:
                    raise zipfile.BadZipFile("its start is missing")
                if _is_log(name) and (member.flag_bits & 1 or not plain):
                    cause = f"{name} is encrypted, or is not compressed by deflate."
                    raise InvalidInput(cause, "Unpack it, and import the folder.")
                yield name, archive.open(member) if _is_log(name) else None

    def _tar(self, file: IO[bytes], gzipped: bool) -> Iterator[tuple[str, IO[bytes] | None]]:
        with (
            opened(self._gunzipped(file) if gzipped else file) as plain,
            tarfile.open(fileobj=plain, mode="r:") as archive,
        ):
            self._bytes -= plain.seek(0, io.SEEK_END) if gzipped else 0  # its members will count
            for member in archive:
                self._count(1)
                if member.isfile():
                    name = _tidy(member.name)
                    yield name, archive.extractfile(member) if _is_log(name) else None

    def _gunzipped(self, file: IO[bytes]) -> Path:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            return self._copy(stream)

    def _copy(self, stream: IO[bytes] | gzip.GzipFile) -> Path:
        with (path := self._folder / str(next(self._numbers))).open("wb") as copy:
            while piece := stream.read(_PIECE):
                self._check(len(piece))
                self._bytes += copy.write(piece)
        return path

    def _check(self, more: int) -> None:
        limits.check(self._bytes + more, limits.UPLOAD_BYTES, "unpacked bytes", FEWER)

    def _count(self, members: int) -> None:
        self._members += members
        limits.check(self._members, limits.FILES_PER_IMPORT, "files", FEWER)


def _tidy(name: str) -> str:
    return "/".join(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))


def _is_log(name: str) -> bool:
    return is_imported(name) and not any(map(is_hidden, name.split("/")))
