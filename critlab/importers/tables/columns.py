"""A table's cells by column, and their numbers with any decimal mark."""

import contextlib
import functools
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.account import Account, listing
from critlab.importers.log import FEWER, Question
from critlab.importers.mapping import AppliedMapping

CELLS_PER_BLOCK = 2**12

_CELLS_AS_EVIDENCE = 2**16
_CHARACTERS = 2 * limits.UPLOAD_BYTES  # Parquet and JSON can say once what fills a whole column
_BETWEEN_CELLS = "\0"
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d*)?")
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
    if _PLAIN_NUMBER.fullmatch(cell):
        return True
    cell = _tidy(cell)
    if _ADDRESS.fullmatch(cell):  # such as 127.0.0.1 or 15.01.2026, unless it is 1.000.000
        return bool(_GROUPED["."].fullmatch(cell))
    return bool(_NUMBER.fullmatch(cell))


def _is_booked_as_negative(cell: str) -> bool:
    return bool(re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", _tidy(cell)))


def _filled(block: str, cells: int) -> int:
    if 2 * _BETWEEN_CELLS in f"{_BETWEEN_CELLS}{block}{_BETWEEN_CELLS}":
        return sum(map(bool, block.split(_BETWEEN_CELLS)))
    return cells


class Numbers(NamedTuple):
    """The cells of a column that are not empty."""

    rows: NDArray[np.int32]
    values: NDArray[np.float64]

    def within(self, rows: NDArray[np.int32]) -> "Numbers":
        if not len(self.rows) or rows[-1] + 1 == len(rows) > self.rows[-1]:
            return self
        index = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        index = index[self.rows[index] == rows]
        return Numbers(self.rows[index], self.values[index])


class Table:
    """A block of a column's cells is one string, so a table takes at most its file's size."""

    def __init__(self, file: str, mapping: AppliedMapping, separator: str | None = None) -> None:
        """Only a table of text has a `separator`. In any other, a decimal mark is a point."""
        self.file, self.mapping = file, mapping
        self.title = ""
        self.has_header = True
        self.constants: set[str] = set()  # columns that only repeat what was said once
        self.account = Account()
        self._separator = separator
        self._mark = mapping.given.decimal_mark if separator else "."
        self._unaccounted: dict[str, int] = {}  # how many of each column's cells
        self._characters = 0
        self._blocks: dict[str, list[tuple[int, str]]] = {}  # with the row of its first cell
        self.names: Collection[str] = self._blocks.keys()
        self._lines: list[NDArray[np.int32]] = []
        self._rows = 0

    def append(self, lines: Sequence[int], columns: Mapping[str, Iterable[str]]) -> None:
        for name, cells in columns.items():
            block = _BETWEEN_CELLS.join(cells)
            if block.count(_BETWEEN_CELLS) >= len(lines):
                raise InvalidInput(f"A cell under {name} holds a NUL.", "Is the file damaged?")
            blocks = self._blocks.setdefault(name, [])
            if blocks and block == blocks[-1][1]:
                block = blocks[-1][1]  # a label repeats for many blocks, and is held once
            blocks.append((self._rows, block))
            self._unaccounted[name] = self._unaccounted.get(name, 0) + _filled(block, len(lines))
            self._characters += len(block)
        self._lines.append(np.array(lines, np.int32))
        self._rows += len(lines)
        limits.check(self._rows, limits.POINTS_PER_IMPORT, "rows", FEWER)
        limits.check(len(self._blocks), limits.FILES_PER_IMPORT, "columns", FEWER)
        limits.check(self._characters, _CHARACTERS, "characters in a table", FEWER)

    def fill(self, name: str, cell: str) -> None:
        """Give all the rows so far a new column, with this in each."""
        starts = itertools.accumulate(map(len, self._lines), initial=0)
        self._blocks[name] = [
            (start, _BETWEEN_CELLS.join([cell] * len(lines)))
            for start, lines in zip(starts, self._lines, strict=False)
        ]
        self._unaccounted[name] = self._rows

    def read_as(self, column: str, meaning: str) -> None:
        if column in self._unaccounted:
            self.account.read(self.file, column, meaning, self._unaccounted.pop(column))

    def skip(self, column: str, why: str, aloud: bool = False) -> None:
        if column in self._unaccounted:
            skip = self.account.skip_aloud if aloud else self.account.skip
            skip(self.file, column, why, self._unaccounted.pop(column))

    def drop(self, column: str, why: str) -> None:
        """Skip it, so that no later look at the table sees it."""
        self.skip(column, why)
        del self._blocks[column]

    def hand_over(self, column: str, values: int) -> None:
        """These have become a log's records, and the assembly accounts for them."""
        if column in self._unaccounted:
            self._unaccounted[column] -= values

    def account_for_the_rest(self) -> Account:
        """Whatever the layout did not take is skipped by name, so nothing goes in silence."""
        textual = []
        for column, left in list(self._unaccounted.items()):
            if not left:
                continue
            if self.is_numeric(column) or not self.sample(column):
                self.skip(column, "These cells have no value, or their rows are skipped.")
            else:
                self.skip(column, "It holds no plain numbers.")
                textual.append(column)
        if textual:
            verbs = ("holds", "is") if len(textual) == 1 else ("hold", "are")
            text = f"{listing(textual)} {verbs[0]} no plain numbers, and {verbs[1]} skipped."
            self.account.note(text, self.file)
        return self.account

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
        if cells and all(cell.strip().lower() in _TRUTH for cell in cells):
            return True
        plain = sum(map(is_number, cells))  # a column all in brackets may be deviations
        if 0 < 2 * plain < len(cells):
            plain += sum(map(_is_booked_as_negative, cells))
        return plain > 0 and 2 * plain >= len(cells)

    def categories(self, name: str, at_most: int) -> tuple[list[str], NDArray[np.int32]]:
        """A column's distinct texts, the empty one first, and each row's index into them."""
        known = {"": 0}
        codes = np.zeros(self._rows, np.int32)
        last, its_codes = None, codes[:0]
        for start, block in self._blocks[name]:
            if block is not last:
                cells = block.split(_BETWEEN_CELLS)
                texts = {cell: " ".join(cell.split()) for cell in dict.fromkeys(cells)}
                code = {cell: known.setdefault(text, len(known)) for cell, text in texts.items()}
                last, its_codes = block, np.array(list(map(code.__getitem__, cells)), np.int32)
            codes[start : start + len(its_codes)] = its_codes
            limits.check(len(known) - 1, at_most, f"values of {name}", FEWER)
        return list(known), codes

    def numbers(self, name: str, whole: bool = False) -> Numbers:
        mark = self._decimal_mark(name, whole)
        blocks = [self._parsed(name, start, block, mark) for start, block in self._blocks[name]]
        return Numbers(*map(np.concatenate, zip(*blocks, strict=True))) if blocks[1:] else blocks[0]

    def plain(self, name: str, cell: str) -> str:
        """A cell as text, with a decimal point if it is a number with a decimal comma."""
        if "," in cell and is_number(cell) and self._decimal_mark(name, whole=False) == ",":
            return cell.replace(".", "").replace(",", ".")
        return cell

    def _parsed(self, name: str, start: int, block: str, mark: str) -> Numbers:
        cells = block.split(_BETWEEN_CELLS)
        if _OTHER[mark] not in block:
            with contextlib.suppress(ValueError):  # as a program writes them
                plain = block.replace(",", ".").split(_BETWEEN_CELLS) if mark == "," else cells
                values = np.array(list(map(float, filter(None, plain))))
                rows = np.arange(start, start + len(cells), dtype=np.int32)
                is_full = len(values) == len(cells)
                return Numbers(rows if is_full else rows[list(map(bool, cells))], values)
        found = {}
        for row, written in enumerate(cells, start):
            if (cell := _tidy(written)) in _MISSING:
                continue
            if cell in _TRUTH:
                found[row] = _TRUTH[cell]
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
        if self._separator:
            self.mapping.use("decimal_mark")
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
        raise Question(cause, "Give --decimal-mark , or --decimal-mark .", decimal_mark=".")
