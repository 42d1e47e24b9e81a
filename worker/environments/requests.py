"""What an environment is asked to hold, and when two such requests are the same."""

import hashlib
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from critlab.errors import InvalidInput

_INCLUDES = re.compile(rb"^\s*(?:-[rc]\s*|--(?:requirement|constraint)[ =]\s*)(\S+)", re.MULTILINE)
# Signs that what is installed is made from other files of the snapshot.
_USES_THE_CODE = re.compile(
    rb"^\s*(-e|--editable|-f|--find-links|\.|[\w-]+/|\S+\.(whl|tar\.gz|zip)\s*$)|file:|@\s*\."
    rb"|\b(path|directory|workspace)\s*=|^dynamic\b[^\]]*dependencies|\bsetup\(",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Source:
    """The `requirements` of a method or of a task, with the snapshot that they are read in."""

    requirements: str | list[str]
    folder: Path
    code: str | None  # None for a folder that may change, as in the foreground

    @property
    def file(self) -> Path | None:
        return self.folder / self.requirements if isinstance(self.requirements, str) else None

    def content(self) -> list[Any]:
        """All that decides what is installed. An edit elsewhere in the code changes none of it."""
        if not self.file:
            found: list[Any] = sorted(self.requirements)
            texts = [each.encode() for each in found]
        elif not self.file.is_file():
            cause = f"The code has no file {self.requirements}."
            raise InvalidInput(cause, "Is it ignored by git?", field="requirements")
        else:
            texts = _with_includes(self.file, set())
            found = [self.file.suffix, *(text.hex() for text in texts)]
        return [*found, self.code] if any(map(_USES_THE_CODE.search, texts)) else found

    def pythons(self) -> str | None:
        """The versions that a pyproject.toml or a uv.lock allows."""
        if not (self.file and self.file.suffix in (".toml", ".lock")):
            return None
        try:
            data = tomllib.loads(self.file.read_text("utf-8-sig"))
        except ValueError:
            return None  # uv says what is wrong with it
        allowed = data.get("project", data).get("requires-python")
        return allowed if isinstance(allowed, str) else None


@dataclass(frozen=True)
class Request:
    sources: tuple[Source, ...]
    base: str  # the interpreter to use, unless a `version` is asked for
    version: str | None = None
    is_overlay: bool = False  # whether it adds to the packages of `base`

    def key(self) -> str:
        """The same on every worker."""
        asked = [self.version, self.is_overlay, *(each.content() for each in self.sources)]
        return hashlib.sha256(repr(asked).encode()).hexdigest()[:16]


def of_task(spec: Mapping[str, Any], folder: Path) -> tuple[Source, ...]:
    task = spec.get("task", {})
    return (
        (Source(task["requirements"], folder, task.get("code")),) if "requirements" in task else ()
    )


def of_method(spec: Mapping[str, Any], folder: Path) -> tuple[Source, ...]:
    has_any = "requirements" in spec
    return (Source(spec["requirements"], folder, spec.get("code")),) if has_any else ()


def _with_includes(file: Path, seen: set[Path]) -> list[bytes]:
    if file.resolve() in seen or not file.is_file():
        return []
    seen.add(file.resolve())
    text = file.read_bytes()
    included = (file.parent / name.decode(errors="replace") for name in _INCLUDES.findall(text))
    return [text, *(each for other in included for each in _with_includes(other, seen))]
