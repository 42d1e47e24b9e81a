"""The file in which `critlab.log` leaves a script's points."""

import json
from pathlib import Path
from typing import Any

_READ_BYTES = 2**20  # at a time

Entry = dict[str, Any]


class PointsFile:
    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def read(self) -> list[Entry]:
        """Some of the lines that are new, or none if there are no more."""
        with self._path.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file.readlines(_READ_BYTES) if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        return list(map(_entry, lines))


def _entry(line: bytes) -> Entry:
    try:
        found = json.loads(line)
    except ValueError:
        return {"notice": "Some points of `critlab.log` were cut short, as by a full disk."}
    return found if isinstance(found, dict) else {"points": found}
