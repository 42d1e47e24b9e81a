"""Picks the log files out of the paths that a user gives."""

import os
from collections.abc import Iterable
from pathlib import Path

from critlab import limits
from critlab.errors import InvalidInput


def looks_like_a_log(name: str) -> bool:
    name = name.lower()
    known = name.endswith((".csv", ".tsv", ".npy", ".npz", "progress.txt")) or "tfevents" in name
    return known and not name.startswith(".")


def find_files(paths: Iterable[Path]) -> dict[str, bytes]:
    """By a name that keeps enough of its folders to tell the runs, and their seeds, apart."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InvalidInput(f"{path} does not exist.", "Check the path.")
        inside = [
            each for each in path.rglob("*") if each.is_file() and looks_like_a_log(each.name)
        ]
        if path.is_dir() and not inside:
            raise InvalidInput(f"{path} holds no log files.", "docs/import.md lists the formats.")
        found += [each.absolute() for each in sorted(inside) or [path]]
    if not found:
        raise InvalidInput("There is no file to import.", "Give a file or a folder.")
    fix = "Import fewer files at a time."
    limits.check(
        sum(each.stat().st_size for each in found), limits.UPLOAD_BYTES, "bytes of files", fix
    )
    root = Path(os.path.commonpath([each.parent for each in found])).parent
    try:
        return {each.relative_to(root).as_posix(): each.read_bytes() for each in found}
    except OSError as error:
        raise InvalidInput(f"{error.filename} cannot be read: {error.strerror}.") from None
