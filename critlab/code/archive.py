"""A snapshot in memory, and as a zip. Reading a zip is bounded, whoever made it."""

from __future__ import annotations

import hashlib
import io
import json
import re
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from critlab import limits
from critlab.errors import InvalidInput, TooLarge

ORIGIN = ".critlab-origin.json"  # travels in the zip, but is no part of the code
DIFF_CHARACTERS = 200_000
_ORIGIN_BYTES = 4 * 2**20
_PATH_BYTES, _NAME_BYTES = 1000, 255


@dataclass(frozen=True)
class Origin:
    """Where the code stood in git when it was packed."""

    commit: str | None = None
    diff: str = ""
    untracked: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not (
            (self.commit is None or re.fullmatch("[0-9a-f]{40,64}", self.commit))
            and isinstance(self.untracked, list)
            and all(isinstance(text, str) for text in [self.diff, *self.untracked])
            and len(self.diff) <= DIFF_CHARACTERS
            and len(self.untracked) <= limits.CODE_FILES
        ):
            raise ValueError("this is no origin")

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), ensure_ascii=False).encode()


class SourceFile(NamedTuple):
    content: bytes
    executable: bool = False


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, SourceFile]
    origin: Origin = field(default_factory=Origin)

    def hash(self) -> str:
        """Of the files alone, so that a commit which changes none of them keeps it."""
        digest = hashlib.sha256()
        for path, file in sorted(self.files.items()):
            digest.update(f"{path}\0{file.executable:d}\0{len(file.content)}\0".encode())
            digest.update(file.content)
        return digest.hexdigest()

    def to_zip(self) -> bytes:
        files = dict(self.files)
        if self.origin.commit:
            files[ORIGIN] = SourceFile(self.origin.to_json())
        with io.BytesIO() as buffer:
            with zipfile.ZipFile(buffer, "w") as archive:
                for path, file in sorted(files.items()):
                    member = zipfile.ZipInfo(path)
                    member.external_attr = (stat.S_IFREG | _mode(file)) << 16
                    archive.writestr(member, file.content, zipfile.ZIP_DEFLATED)
            return buffer.getvalue()

    @classmethod
    def from_zip(cls, data: bytes) -> Snapshot:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = [each for each in archive.infolist() if not each.filename.endswith("/")]
                _check_members(members)
                files = {each.filename: _read(archive, each) for each in members}
        except InvalidInput:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            cause = f"The code is not a whole zip archive ({error})."
            raise InvalidInput(cause, "`critlab submit` packs a folder.", field="code") from None
        try:
            origin = Origin(**json.loads(files.pop(ORIGIN, SourceFile(b"{}")).content))
            origin.to_json()  # which fails for text that is not Unicode
        except (TypeError, ValueError, RecursionError):
            raise InvalidInput(f"{ORIGIN} is damaged.", "Leave it out.", field="code") from None
        return cls(files, origin)

    def write_to(self, folder: Path) -> None:
        for path, file in self.files.items():
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.content)
            target.chmod(_mode(file))


def check_sizes(sizes: Mapping[str, int]) -> None:
    """Refuse code that is empty or past a limit, and name what weighs most."""
    fix = "List what is not code under the study's `exclude`, as in `exclude: [docs/, '*.mp4']`."
    if not sizes:
        raise InvalidInput(
            "The code holds no files.", "Check `exclude` and .gitignore.", field="code"
        )
    if len(sizes) > limits.CODE_FILES:
        counts = Counter(path.partition("/")[0] + "/" if "/" in path else "./" for path in sizes)
        most = ", ".join(f"{name} ({count:,})" for name, count in _largest(counts))
        cause = f"The code is past the limit of {limits.CODE_FILES:,} files. Most are in {most}."
        raise TooLarge(cause, fix, field="code")
    if (total := sum(sizes.values())) > limits.CODE_BYTES:
        folders: Counter[str] = Counter()
        for path, size in sizes.items():
            folders["".join(path.partition("/")[:2])] += size
        most, where = (
            ", ".join(f"{name} ({size / 2**20:,.1f} MiB)" for name, size in _largest(each))
            for each in (sizes, folders)
        )
        cause = (
            f"The code's {total / 2**20:,.1f} MiB are past the limit of "
            f"{limits.CODE_BYTES // 2**20} MiB. Most is in {where}. Its largest files are {most}."
        )
        raise TooLarge(cause, fix, field="code")


def check_path(path: str) -> None:
    parts = path.split("/")
    plain = path.isprintable() and "\\" not in path and not {"", ".", ".."} & set(parts)
    if not plain:
        cause = f"{path[:200]!r} is not a plain path inside the code's folder."
        raise InvalidInput(cause, "Rename it, or leave it out.", field="code")
    if len(path.encode()) > _PATH_BYTES or any(len(each.encode()) > _NAME_BYTES for each in parts):
        raise InvalidInput(f"The path {path[:200]!r} is too long.", "Shorten it.", field="code")


def _largest(amounts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(amounts.items(), key=lambda item: -item[1])[:5]


def _mode(file: SourceFile) -> int:
    return 0o755 if file.executable else 0o644


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    sizes = {each.filename: each.file_size for each in members}
    if len(sizes) < len(members):
        raise InvalidInput("The archive holds a path twice.", "Pack it again.", field="code")
    limits.check(sizes.pop(ORIGIN, 0), _ORIGIN_BYTES, f"bytes in {ORIGIN}", "Leave it out.", "code")
    check_sizes(sizes)
    for member in members:
        path = member.filename
        check_path(path)
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
            cause = f"{path} is a link or a device."
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            cause = f"{path} is not compressed by deflate."  # only which unpacks within a bound
        elif any(str(parent) in sizes for parent in PurePosixPath(path).parents):
            cause = f"A folder above {path} is also a file."
        else:
            continue
        raise InvalidInput(cause, "Pack plain files, as `critlab submit` does.", field="code")


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> SourceFile:
    with archive.open(member) as file:
        # By its stated size, so that a member which lies about that is never unpacked whole.
        content = file.read(member.file_size + 1)
    return SourceFile(content, bool(member.external_attr >> 16 & stat.S_IXUSR))
