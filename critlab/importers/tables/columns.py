"""A table's cells by column, and their numbers with any decimal mark."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import FEWER

CELLS_PER_BLOCK = 2**12

_CELLS_AS_EVIDENCE = 2**16
_BETWEEN_CELLS = "\0"
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)")
_ADDRESS = re.compile(r"\d+(\.\d+){2,}")
_FULL_WIDTH = {chr(ord(character) + 0xFEE0): character for character in "0123456789+-.,"}
_TIDY = str.maketrans(_FULL_WIDTH | {"−": "-"} | dict.fromkeys("\u00a0\u202f'’"))
_SPACED = re.compile(r"(?<=\d) (?=\d{3}\b)")
_OTHER = {".": ",", ",": "."}
# Cells in which the mark can only be decimal, and those that could have it between thousands.
_GROUPED = {m: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{m}\d{{3}})+(\{_OTHER[m]}\d*)?") for m in _OTHER}


def _tidy(cell: str) -> str:
    return _SPACED.sub("", cell.strip().lower().translate(_TIDY))


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    if _ADDRESS.fullmatch(cell):  # such as 127.0.0.1 or 15.01.2026, unless it is 1.000.000
        return bool(_GROUPED["."].fullmatch(cell))
    return bool(_NUMBER.fullmatch(cell))


def _is_booked_as_negative(cell: str) -> bool:
    return bool(re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", _tidy(cell)))


class Numbers(NamedTuple):
    """The cells of a column that are not empty."""

    rows: NDArray[np.int32]
    values: NDArray[np.float64]


class Table:
    """A block of a column's cells is kept as one string, so a table takes about its file's size."""

    def __init__(self, decimal_mark: str | None, separator: str = ",", title: str = "") -> None:
        self.title = title
        self.notices: list[str] = []
        self._mark, self._separator = decimal_mark, separator
        self._blocks: dict[str, list[tuple[int, str]]] = {}  # with the row of its first cell
        self._lines: list[NDArray[np.int32]] = []
        self._rows = 0

    def append(self, lines: Sequence[int], columns: Mapping[str, Iterable[str]]) -> None:
        for name, cells in columns.items():
            block = _BETWEEN_CELLS.join(cells)
            if block.count(_BETWEEN_CELLS) >= len(lines):
                raise InvalidInput(f"A cell under {name} holds a NUL.", "Is the file damaged?")
            self._blocks.setdefault(name, []).append((self._rows, block))
        self._lines.append(np.array(lines, np.int32))
        self._rows += len(lines)
        limits.check(self._rows, limits.POINTS_PER_IMPORT, "rows", FEWER)
        limits.check(len(self._blocks), limits.FILES_PER_IMPORT, "columns", FEWER)

    @property
    def names(self) -> list[str]:
        return list(self._blocks)

    @functools.cached_property
    def lines(self) -> NDArray[np.int32]:
        return np.concatenate(self._lines)

    def _cells(self, name: str) -> Iterator[str]:
        for _, block in self._blocks[name]:
            yield from filter(None, block.split(_BETWEEN_CELLS))

    def sample(self, name: str) -> list[str]:
        """The first cells that are not empty."""
        present = (cell for cell in self._cells(name) if cell.strip().lower() not in _MISSING)
        return list(itertools.islice(present, 20))

    def is_numeric(self, name: str) -> bool:
        cells = self.sample(name)
        plain = sum(map(is_number, cells))  # a column all in brackets may be deviations
        return plain > 0 and 2 * (plain + sum(map(_is_booked_as_negative, cells))) >= len(cells)

    def categories(self, name: str, at_most: int) -> tuple[list[str], NDArray[np.int32]]:
        """A column's distinct texts, the empty one first, and each row's index into them."""
        known = {"": 0}
        codes = np.zeros(self._rows, np.int32)
        for start, block in self._blocks[name]:
            cells = block.split(_BETWEEN_CELLS)
            code = {
                c: known.setdefault(" ".join(c.split()), len(known)) for c in dict.fromkeys(cells)
            }
            codes[start : start + len(cells)] = list(map(code.__getitem__, cells))
            limits.check(len(known) - 1, at_most, f"values of {name}", FEWER)
        return list(known), codes

    def numbers(self, name: str, whole: bool = False) -> Numbers:
        mark = self._decimal_mark(name, whole)
        blocks = [self._parsed(name, start, block, mark) for start, block in self._blocks[name]]
        return Numbers(*map(np.concatenate, zip(*blocks, strict=True)))

    def _parsed(self, name: str, start: int, block: str, mark: str) -> Numbers:
        cells = block.split(_BETWEEN_CELLS)
        if _OTHER[mark] not in block:
            with contextlib.suppress(ValueError):  # as a program writes them
                plain = block.replace(",", ".").split(_BETWEEN_CELLS) if mark == "," else cells
                values = np.array(list(map(float, filter(None, plain))))
                present = np.flatnonzero(list(map(bool, cells))).astype(np.int32)
                return Numbers(start + present, values)
        found = {}
        for row, written in enumerate(cells, start):
            if (cell := _tidy(written)) in _MISSING:
                continue
            if cell[-1] in ")-" and _is_booked_as_negative(cell):
                cell = "-" + cell.strip("()-")
            if _GROUPED[_OTHER[mark]].fullmatch(cell):
                cell = cell.replace(_OTHER[mark], "")
            try:
                found[row] = float("?" if _OTHER[mark] in cell else cell.replace(",", "."))
            except ValueError:
                cause = f"Line {self.lines[row]} has {written.strip()[:40]!r} under {name}."
                raise InvalidInput(cause, "Make it a number, or leave it empty.") from None
        return Numbers(np.array(list(found), np.int32), np.array(list(found.values())))

    def _with_marks(self, name: str) -> Iterator[str]:
        for _, block in self._blocks[name]:
            if "." in block or "," in block:
                yield from (c for c in block.split(_BETWEEN_CELLS) if "." in c or "," in c)

    def _evidence(self, name: str) -> str | None:
        for cell in map(_tidy, itertools.islice(self._with_marks(name), _CELLS_AS_EVIDENCE)):
            if is_number(cell):
                marks = re.findall("[.,]", cell)
                if len(set(marks)) == 2 or not _GROUPED[marks[0]].fullmatch(cell):
                    return str(marks[-1])
                if len(marks) > 1:
                    return _OTHER[marks[0]]
        return None

    @functools.cached_property
    def _evidence_of_any_column(self) -> str | None:
        return next(filter(None, map(self._evidence, filter(self.is_numeric, self._blocks))), None)

    def _decimal_mark(self, name: str, whole: bool) -> str:
        """By the column's own cells; where those are all like 1,234, by the rest of the file."""
        if mark := self._mark or self._evidence(name):
            return mark
        unclear = next(self._with_marks(name), None)
        if unclear is None:
            return "."
        if mark := self._evidence_of_any_column:
            return mark
        if ("," in unclear and whole) or (
            "." in unclear and not (whole and self._separator == ";")
        ):
            return "."
        cause = f"{unclear!r} under {name} could have a decimal mark, or one between thousands."
        raise InvalidInput(cause, "Give --decimal-mark , or --decimal-mark .")
