"""Picks the log files out of the paths that a user gives."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.cells import encodable

# The dashboard picks a folder's files by the same patterns, in study/upload.js.
LOG_FILE = re.compile(
    r"\.(csv|tsv|txt|np[yz]|jsonl?|ndjson|parquet)(\.gz)?$|(tfevents[^/]*|\.wandb|mlflow\.db)$"
    r"|(^|/)[0-9a-f]{32}/(meta\.yaml$|metrics/|params/)",
    re.IGNORECASE,
)
YAML_SETTINGS = re.compile(r"(config|cfg|params|args|settings)[^/]*\.ya?ml$", re.IGNORECASE)
HYDRA = ".hydra"  # the folder in which it keeps a run's config.yaml
NO_LOG = "By its name, it is no log."


class Found(NamedTuple):
    files: dict[str, Path]  # by a name with enough folders to tell the runs, and their seeds, apart
    others: list[str]  # the names of the folders' other files


def is_hidden(name: str) -> bool:
    """Hidden files and folders, such as .ipynb_checkpoints, hold copies and no trainings."""
    return (name.startswith(".") and name != HYDRA) or name == "__MACOSX"


def is_imported(path: str) -> bool:
    return bool(LOG_FILE.search(path) or YAML_SETTINGS.search(path))


def find_files(paths: Iterable[Path]) -> Found:
    logs: list[Path] = []
    others: list[Path] = []
    folders: list[Path] = []
    for given in paths:
        if not given.exists():
            raise InvalidInput(f"{given} does not exist.", "Check the path.")
        path = Path(os.path.abspath(given))
        inside, rest = _files_in(path) if path.is_dir() else ([path], [])
        if not inside:
            raise InvalidInput(f"{given} holds no log files.", "docs/import.md lists the formats.")
        logs += inside
        others += rest
        folders.append(path if path.is_dir() else path.parent)
    if not logs:
        raise InvalidInput("There is no file to import.", "Give a file or a folder.")
    root = Path(os.path.commonpath(folders)).parent
    files = {encodable(each.relative_to(root).as_posix()): each for each in logs}
    if len(files) < len({*logs}):
        raise InvalidInput("Some files differ only in names that are not UTF-8.", "Rename them.")
    fix = "Import fewer files at a time."
    limits.check(len(files), limits.FILES_PER_IMPORT, "files", fix)
    size = sum(each.stat().st_size for each in files.values())
    limits.check(size, limits.UPLOAD_BYTES, "bytes of files", fix)
    rest_names = (encodable(each.relative_to(root).as_posix()) for each in {*others} - {*logs})
    return Found(files, sorted(rest_names))


def _files_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Those with a log's name, and the others."""
    logs: list[Path] = []
    others: list[Path] = []
    for inner, folders, names in os.walk(folder, onerror=_cannot_read):
        folders[:] = [name for name in folders if not is_hidden(name)]
        for path in (Path(inner, name) for name in names if not is_hidden(name)):
            (logs if is_imported(path.as_posix()) and path.is_file() else others).append(path)
    return sorted(logs), others


def _cannot_read(error: OSError) -> None:
    raise InvalidInput(f"{error.filename} cannot be read: {error.strerror}.")
