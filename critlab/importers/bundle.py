"""Reads a bundle. No member is ever unpacked to disk, and each is read within a bound."""

import contextlib
import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import orjson
from pydantic import Field, RootModel

from critlab import limits
from critlab.code.archive import Snapshot
from critlab.errors import InvalidInput
from critlab.schemas.bundle import Manifest
from critlab.schemas.runs import Points
from critlab.series import Series
from critlab.spec import StudySpec
from critlab.spec.values import Name, parse
from critlab.spec_text import mapping_of

MANIFEST, SPECS = "bundle.json", "specs/"
_AGAIN = "Export it again, with `critlab export STUDY -o FILE.zip`."


class _Metrics(RootModel[dict[Name, Points]]):
    root: dict[Name, Points] = Field(max_length=limits.METRICS_PER_RUN)


def is_bundle(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".zip"


def holds_a_manifest(file: IO[bytes]) -> bool:
    """Whether a zip is a bundle, and not a folder of logs."""
    try:
        with zipfile.ZipFile(file) as archive:
            return any(name.rpartition("/")[2] == MANIFEST for name in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return False
    finally:
        file.seek(0)


def points_path(run: str) -> str:
    return f"points/{run}.json"


def code_path(code: str) -> str:
    return f"code/{code}.zip"


class Bundle:
    def __init__(self, name: str, file: Path | IO[bytes]) -> None:
        self.name = name
        with self._reading():
            self._zip = zipfile.ZipFile(file)
        try:
            self._folder = self._find_folder()
            data = self._read(MANIFEST)
            self.digest = hashlib.sha256(data).hexdigest()
            with self._reading(MANIFEST):
                if rb"\u0000" in data.replace(rb"\\", b""):
                    raise InvalidInput("The text holds a control character.")
                self.manifest = parse(Manifest, orjson.loads(data))
        except InvalidInput:
            self.close()
            raise

    def close(self) -> None:
        self._zip.close()

    def points(self, run: str) -> dict[str, Series]:
        data = self._read(points_path(run))
        with self._reading(points_path(run)):
            found = parse(_Metrics, orjson.loads(data)).root.items()
        return {name: Series.of(*dict(each).values()) for name, each in found if each.steps}

    def snapshots(self) -> Iterator[Snapshot]:
        for code in self.manifest.code:
            data = self._read(code_path(code))
            with self._reading(code_path(code)):
                if (snapshot := Snapshot.from_zip(data)).hash() != code:
                    raise InvalidInput("This is not the code that ran.")
            yield snapshot

    def specs(self) -> list[StudySpec]:
        """To be submitted in turn, as they are: a `code` in one is never a folder to pack."""
        found = []
        inside = (name.removeprefix(self._folder) for name in self._zip.namelist())
        for path in sorted(name for name in inside if name.startswith(SPECS) and name != SPECS):
            data = self._read(path)
            with self._reading(path):
                found.append(parse(StudySpec, mapping_of(Path(path), data)))
        return found

    def _find_folder(self) -> str:
        """One that was unpacked and zipped again has its files inside a folder."""
        members = self._zip.infolist()
        with self._reading():
            size = sum(member.file_size for member in members)
            limits.check(size, limits.BUNDLE_BYTES, "unpacked bytes", "Split the study.")
        found = [m.filename for m in members if m.filename.rpartition("/")[2] == MANIFEST]
        if len(found) != 1:
            cause = f"{self.name} is no bundle, which has one {MANIFEST}."
            raise InvalidInput(cause, "If it holds log files, import it, and give --study.")
        return found[0].removesuffix(MANIFEST)

    def _read(self, path: str) -> bytes:
        with self._reading(path):
            try:
                member = self._zip.getinfo(self._folder + path)
            except KeyError:
                raise InvalidInput("It is missing.", _AGAIN) from None
            limits.check(member.file_size, limits.BUNDLE_FILE_BYTES, "bytes", "Split the study.")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InvalidInput("It is not compressed by deflate.", _AGAIN)
            with self._zip.open(member) as file:
                return file.read(member.file_size + 1)

    @contextlib.contextmanager
    def _reading(self, *path: str) -> Iterator[None]:
        where = ", ".join([self.name, *path])
        try:
            yield
        except InvalidInput as error:
            raise InvalidInput(f"{where}: {error}") from None
        except OSError as error:
            raise InvalidInput(f"{where} cannot be read: {error.strerror}.") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InvalidInput(f"{where} is damaged ({error}).", _AGAIN) from None
