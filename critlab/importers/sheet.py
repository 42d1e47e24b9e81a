"""A text table as people save it: any separator or decimal mark, a title above, blank rows."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from critlab import limits
from critlab.errors import InvalidInput

_SEPARATORS = ("\t", ";", "|", ",", " ")
_ONE_COLUMN = "\x1f"  # a separator that no file has
_TITLE_ROWS = 40
_MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)")
_TIDY = str.maketrans({"−": "-"} | dict.fromkeys("\u00a0\u202f'’"))
_SPACED = re.compile(r"(?<=\d) (?=\d{3}\b)")
_OTHER = {".": ",", ",": "."}
# Cells in which the mark can only be decimal, and those that could have it between thousands.
_GROUPED = {m: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{m}\d{{3}})+(\{_OTHER[m]}\d*)?") for m in _OTHER}


def _tidy(cell: str) -> str:
    return _SPACED.sub("", cell.lower().translate(_TIDY))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_tidy(cell)))


@dataclass(frozen=True)
class Column:
    present: NDArray[np.bool_]  # an empty cell is no point
    values: NDArray[np.float64]


class Sheet:
    def __init__(self, data: bytes, decimal_mark: str | None) -> None:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            fix = "If it is a table, save it as CSV in UTF-8."
            raise InvalidInput("It is neither a known format nor UTF-8 text.", fix) from None
        limits.check(text.count("\n"), limits.POINTS_PER_IMPORT, "rows", "Import fewer at a time.")
        self._separator, start = _layout(text)
        rows = _rows(text, self._separator, strict=True, start=start)
        head = next(rows)[1] if start else ["value"]
        self.title = "\n".join(text.splitlines()[: max(start - 1, 0)]) if start > 1 else ""
        body = [(line, row) for line, row in rows if row != head]  # joined files repeat it
        self.lines = [line for line, _ in body]
        _check_widths(body, head, ends_whole=text.endswith(("\n", "\r")))
        self.cells: dict[str, Sequence[str]] = {}
        columns = itertools.zip_longest(*(row for _, row in body), fillvalue="")
        for name, cells in zip(head, columns, strict=False):
            if (name := name.lstrip("# ")) in self.cells:
                raise InvalidInput(f"Two columns are named {name!r}.", "Rename one.")
            if name:
                self.cells[name] = cells
        self._mark = decimal_mark

    def is_numeric(self, name: str) -> bool:
        return any(map(_is_number, self.cells[name]))

    def numbers(self, name: str, whole: bool = False) -> Column:
        cells = [_tidy(cell) for cell in self.cells[name]]
        present = np.array([cell not in _MISSING for cell in cells])
        mark = self._decimal_mark(name, cells, whole)
        values = np.full(len(cells), np.nan)
        for index in np.flatnonzero(present).tolist():
            cell = cells[index]
            if _OTHER[mark] in cell:
                cell = (
                    cell.replace(_OTHER[mark], "")
                    if _GROUPED[_OTHER[mark]].fullmatch(cell)
                    else "?"
                )
            try:
                values[index] = float(cell.replace(",", "."))
            except ValueError:
                cause = (
                    f"Line {self.lines[index]} has {self.cells[name][index][:40]!r} under {name}."
                )
                raise InvalidInput(cause, "Make it a number, or leave it empty.") from None
        return Column(present, values)

    def _decimal_mark(self, name: str, cells: Sequence[str], whole: bool) -> str:
        """By the column's own cells; where those are all like 1,234, by the rest of the file."""
        if mark := self._mark or _evidence(cells):
            return mark
        unclear = next((cell for cell in cells if "," in cell or "." in cell), None)
        if unclear is None:
            return "."
        if mark := _evidence([_tidy(cell) for column in self.cells.values() for cell in column]):
            return mark
        if ("," in unclear and whole) or (
            "." in unclear and not (whole and self._separator == ";")
        ):
            return "."
        cause = f"{unclear!r} under {name} could have a decimal mark, or one between thousands."
        raise InvalidInput(cause, "Give --decimal-mark , or --decimal-mark .")


def _evidence(cells: Sequence[str]) -> str | None:
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if marks and _NUMBER.fullmatch(cell):
            if len(set(marks)) == 2 or not _GROUPED[marks[0]].fullmatch(cell):
                return str(marks[-1])
            if len(marks) > 1:
                return _OTHER[marks[0]]
    return None


def _rows(
    text: str, separator: str, strict: bool, start: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, from line `start`, with their line numbers."""
    skipped = max(start - 1, 0)
    lines = itertools.islice(io.StringIO(text, newline=None), skipped, None)
    reader = csv.reader(
        (line.lstrip("# ") for line in lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
    )
    try:
        for row in reader:
            if set(cells := [cell.strip() for cell in row]) - {"", "-"}:
                yield skipped + reader.line_num, cells
    except csv.Error as error:
        if strict:
            raise InvalidInput(f"Line {skipped + reader.line_num} is no CSV: {error}.") from None


def _layout(text: str) -> tuple[str, int]:
    """The separator, and the header's line: the first of the widest rows of names over numbers."""
    top = text[: 2**20]
    for separator in (*_SEPARATORS, _ONE_COLUMN):
        rows = list(itertools.islice(_rows(top, separator, strict=False), _TITLE_ROWS))
        headers = [
            (sum(map(bool, row)), sum(map(_is_number, following)), -line)
            for (line, row), (_, following) in itertools.pairwise(rows)
            if not any(map(_is_number, row))
            and any(map(_is_number, following))
            and (len(following) > 1 or separator == _ONE_COLUMN)
        ]
        if headers and (max(headers)[0] > 1 or separator == _ONE_COLUMN):
            return separator, -max(headers)[2]
    if rows and all(re.fullmatch(r"[^,]*", row[0]) and _is_number(row[0]) for _, row in rows):
        return _ONE_COLUMN, 0
    fix = "A table starts with a row of names, such as `step,value`, and has numbers below."
    raise InvalidInput("It has no header with numbers under it.", fix)


def _check_widths(body: Sequence[tuple[int, list[str]]], head: list[str], ends_whole: bool) -> None:
    for line, row in body:
        if any(row[len(head) :]):
            cause = f"Line {line} has {len(row)} cells, and the header {len(head)}."
            raise InvalidInput(cause, "With decimal commas, separate the cells by semicolons.")
    line, last = body[-1]
    if not ends_whole and len(last) < min((len(row) for _, row in body[:-1]), default=len(head)):
        raise InvalidInput(f"It is cut off in line {line}.", "Copy it again, or delete that line.")
