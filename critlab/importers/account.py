"""What became of every number in the files: what it was read as, or why it was skipped."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from critlab.importers.cells import encodable
from critlab.schemas.outside import ColumnUse

_FILES_PER_NOTICE = 3


class Entry(NamedTuple):
    file: str
    column: str | None  # None stands for the whole file, or for lines of it
    read_as: str | None
    why: str | None
    values: int | None


@dataclass
class Account:
    entries: list[Entry] = field(default_factory=list)
    _notices: list[str] = field(default_factory=list)

    def read(self, file: str, column: str, read_as: str, values: int) -> None:
        self.entries.append(Entry(file, column, read_as, None, values))

    def skip(self, file: str, column: str | None, why: str, values: int | None = None) -> None:
        self.entries.append(Entry(file, column, None, why, values))

    def skip_aloud(
        self, file: str, column: str | None, why: str, values: int | None = None
    ) -> None:
        """The same, with a notice."""
        self.skip(file, column, why, values)
        self.note(f"{column} is skipped. {why}" if column else why, file)

    def skip_file(self, file: str, why: str) -> None:
        self.skip(file, None, why)
        self.note(f"{file} is skipped. {why}")

    def note(self, text: str, file: str | None = None) -> None:
        """A notice is for what the user should check. Entries alone hold what is routine."""
        self._notices.append(f"{file}: {text}" if file else text)

    def include(self, other: "Account") -> None:
        self.entries += other.entries
        self._notices += other._notices

    def notices(self) -> list[str]:
        """What is said of many files alike is said once."""
        files: dict[str, list[str]] = {}
        for notice in dict.fromkeys(self._notices):
            match = re.fullmatch(r"(.+?)((: | is skipped| gives ).*)", notice, re.DOTALL)
            file, text = match.group(1, 2) if match else ("", notice)
            files.setdefault(text, []).append(file)
        found = []
        for text, names in files.items():
            if len(names) > _FILES_PER_NOTICE:
                names = [f"{names[0]} (and {len(names) - 1:,} more alike)"]
            found += [encodable(name + text) for name in names]
        return found

    def uses(self, files_of_runs: Collection[str]) -> list[ColumnUse]:
        """The entries, gathered over the files. Nothing was read from a file that gave no run."""
        alike: dict[tuple[str | None, str | None, str | None], list[Entry]] = {}
        for entry in self.entries:
            if entry.read_as and entry.file not in files_of_runs:
                entry = entry._replace(read_as=None, why="Its file gives no run.")
            alike.setdefault((entry.column, entry.read_as, entry.why), []).append(entry)
        found = []
        for (column, read_as, why), entries in alike.items():
            files = list(dict.fromkeys(entry.file for entry in entries))
            counts = [entry.values for entry in entries if entry.values is not None]
            use = ColumnUse(
                column=column and encodable(column),
                read_as=read_as,
                why=why and encodable(why),
                values=sum(counts) if counts else None,
                file=encodable(files[0]),
                files=len(files),
            )
            found.append(use)
        return sorted(found, key=lambda use: (not use.read_as, use.read_as == use.column))


def listing(names: Iterable[object], most: int = 6) -> str:
    texts = [str(name) for name in dict.fromkeys(names)]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
