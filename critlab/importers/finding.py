"""Picks the log files out of the paths that a user gives."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from critlab import limits
from critlab.errors import InvalidInput

# The dashboard picks a folder's files by the same pattern, in study/upload.js.
LOG_FILE = re.compile(
    r"(\.(csv|tsv|np[yz]|jsonl?|ndjson)|progress\.txt|tfevents[^/]*)$"
    r"|(^|/)[0-9a-f]{32}/(meta\.yaml$|metrics/|params/)",
    re.IGNORECASE,
)


def find_files(paths: Iterable[Path]) -> dict[str, Path]:
    """By a name that keeps enough of its folders to tell the runs, and their seeds, apart."""
    found: list[Path] = []
    folders: list[Path] = []
    for given in paths:
        if not given.exists():
            raise InvalidInput(f"{given} does not exist.", "Check the path.")
        path = Path(os.path.abspath(given))
        inside = _logs_in(path) if path.is_dir() else [path]
        if not inside:
            raise InvalidInput(f"{given} holds no log files.", "docs/import.md lists the formats.")
        found += inside
        folders.append(path if path.is_dir() else path.parent)
    if not found:
        raise InvalidInput("There is no file to import.", "Give a file or a folder.")
    root = Path(os.path.commonpath(folders)).parent
    files = {each.relative_to(root).as_posix(): each for each in found}
    fix = "Import fewer files at a time."
    limits.check(len(files), limits.FILES_PER_IMPORT, "files", fix)
    size = sum(each.stat().st_size for each in files.values())
    limits.check(size, limits.UPLOAD_BYTES, "bytes of files", fix)
    return files


def _logs_in(folder: Path) -> list[Path]:
    """Hidden files and folders, such as .ipynb_checkpoints, hold copies and no trainings."""
    found = []
    for inner, folders, names in os.walk(folder, onerror=_cannot_read):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(inner, name) for name in names if not name.startswith(".")]
    return sorted(each for each in found if LOG_FILE.search(each.as_posix()) and each.is_file())


def _cannot_read(error: OSError) -> None:
    raise InvalidInput(f"{error.filename} cannot be read: {error.strerror}.")
