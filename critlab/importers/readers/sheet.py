"""A text table as people save it: any separator, a title above, blank rows, several blocks."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.log import CUT_OFF, UNNAMED, NotALog
from critlab.importers.mapping import AppliedMapping
from critlab.importers.tables import step_names
from critlab.importers.tables.columns import CELLS_PER_BLOCK, Table, is_number

_SEPARATORS = ("\t", ";", "|", ",", " ")
_ONE_COLUMN = "\x1f"  # a separator that no file has
_BLANK = " \t-`"  # also a rule, or the end of a code fence
_TITLE_ROWS = 40
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_TOP_CHARACTERS = 2**22
_NUMBERS = re.compile(r"([,;\t] *\d+){2}")  # as in a table that has its steps across
_HEADING = re.compile(r"(?P<name>[^\W\d][\w ]*?) *[:=] *(?P<cell>.+)")  # as in `Env: Ant-v4`

Row = tuple[int, list[str]]  # with the number of its line


class Layout(NamedTuple):
    separator: str
    line: int  # the header's, or 0 if there is none
    sample: list[list[str]]  # the first rows, from the header on
    rows_above: int = 0  # lines of the title that begin with a number, as rows of values do


def read_sheet(name: str, text: IO[str], mapping: AppliedMapping) -> Table:
    top = text.read(_TOP_CHARACTERS)
    layout = _layout(top)
    table = Table(name, mapping, layout.separator)
    table.has_header = bool(layout.line)
    table.title = "".join(itertools.islice(io.StringIO(top), max(layout.line - 1, 0)))
    if paths.is_loose_text(name) and _is_prose(layout, mapping):
        raise NotALog("It is text, and no table.", "A table has a row of names, and numbers below.")
    if re.search(r"\d", table.title):
        table.account.skip(name, None, "The lines above the header are its title.")
    if layout.rows_above:
        table.account.note(
            f"The numbers above its header, in line {layout.line}, are skipped.", name
        )
    text.seek(0)
    aligned = _is_aligned(layout)
    rows = _rows(text, layout.separator, strict=True, start=layout.line)
    if aligned:
        rows = ((line, [cell for cell in row if cell.strip()]) for line, row in rows)
    if layout.line:
        header = next(rows)[1]
    else:
        width = len(layout.sample[0])
        header = [UNNAMED] if width == 1 else [f"column {n}" for n in range(1, width + 1)]
    _Body(table, text, header, aligned).read(rows)
    return table


class _Body:
    """Takes the rows under a header. A line of text and the header again begin another block."""

    def __init__(self, table: Table, text: IO[str], header: list[str], aligned: bool) -> None:
        self._table, self._text, self._aligned = table, text, aligned
        self._header, self._names = header, _names(header)
        self._heading: dict[str, str] = {}
        self._widths: Counter[int] = Counter()

    def read(self, rows: Iterable[Row]) -> None:
        block: list[Row] = []
        size = CELLS_PER_BLOCK // len(self._header) + 16
        ordinary = None  # the last first cell that was found to begin a row of values
        for row in rows:
            if (first := row[1][0]) != ordinary:
                if first == self._header[0] and not any(map(is_number, row[1])):
                    self._next_block(block, row[1])  # joined files repeat the header too
                    continue
                if (word := first.strip(" :").lower()) in _TOTALS:
                    self._skip(f"Rows that begin with `{word}` are no points, and are skipped.")
                    continue
                ordinary = None if first == self._header[0] else first
            block.append(row)
            if len(block) > size + _TITLE_ROWS:  # the last rows may yet prove to be a heading
                self._store(block[:size])
                del block[:size]
        if block and self._is_cut_off(block):
            self._skip(CUT_OFF)
            block.pop()
        self._store(block)

    def _skip(self, why: str) -> None:
        self._table.account.skip_aloud(self._table.file, None, why)

    def _next_block(self, block: list[Row], header: list[str]) -> None:
        lines = []
        while block and _is_text(block[-1][1]):
            lines.append(" ".join(filter(None, block.pop()[1])))
        self._store(block)
        block.clear()
        if (heading := _heading(lines)) and not self._heading:
            for name, cell in _heading(self._table.title.splitlines()[::-1]).items():
                if name in heading and name not in self._names:
                    self._table.fill(name, cell)
        self._heading = heading or self._heading
        self._header, self._names = header, _names(header)

    def _store(self, block: Sequence[Row]) -> None:
        if not block:
            return
        lines, cells = zip(*block, strict=True)
        widths = Counter(map(len, cells))
        self._widths += widths
        if max(widths) > len(self._names) or (self._aligned and min(widths) < len(self._names)):
            self._check_widths(block)
        columns = zip(self._names, itertools.zip_longest(*cells, fillvalue=""), strict=False)
        heading = {name: (cell,) * len(lines) for name, cell in self._heading.items()}
        self._table.append(lines, heading | {name: each for name, each in columns if name})
        for index in (index for index, name in enumerate(self._names) if not name):
            if count := sum(bool("".join(row[index : index + 1]).strip()) for row in cells):
                account = self._table.account
                skip = account.skip_aloud if index else account.skip  # the first is pandas' index
                skip(self._table.file, f"column {index + 1}", "It has no name.", count)

    def _check_widths(self, rows: Iterable[Row]) -> None:
        columns = len(self._names)
        for line, row in rows:
            cause = f"Line {line} has {len(row)} cells, and the header {columns}."
            if self._aligned and len(row) != columns:
                fix = "Its tabs only align it, so write NA in a cell that has no value."
                raise InvalidInput(cause, fix)
            if "".join(row[columns:]).strip():
                raise InvalidInput(cause, "With decimal commas, separate the cells by semicolons.")

    def _is_cut_off(self, block: Sequence[Row]) -> bool:
        """Whether the last line has no end, and either too few cells or an unfinished one."""
        line, cells = block[-1]
        others = [*self._widths, *(len(row) for _, row in block[:-1])]
        unfinished = len(block) > 1 and re.fullmatch(r"[-+]?[\d.]+e[-+]?", cells[-1])
        if len(cells) >= min(others, default=len(self._names)) and not unfinished:
            return False
        self._text.seek(0)
        return not next(itertools.islice(self._text, line - 1, None)).endswith("\n")


def _names(header: list[str]) -> list[str]:
    names = [" ".join(name.split()).lstrip("# ") for name in header]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InvalidInput(f"Two columns are named {name!r}.", "Rename one.")
    return names


def _is_text(row: list[str]) -> bool:
    cells = [cell for cell in row if cell.strip()]
    return not is_number(cells[0]) and (len(cells) == 1 or cells[0].endswith(":"))


def _heading(lines: Iterable[str]) -> dict[str, str]:
    """The columns that the lines above a block stand for. The nearest line comes first."""
    found: dict[str, str] = {}
    for line in filter(None, (each.strip(_BLANK + "#=*,;|") for each in lines)):
        match = _HEADING.fullmatch(line)
        found.setdefault(*(match.group("name", "cell") if match else ("heading", line)))
    return found


def _is_aligned(layout: Layout) -> bool:
    """Whether runs of tabs only line the columns up: by single tabs, values would lack a name."""
    header, *rows = layout.sample
    if layout.separator != "\t" or not layout.line:
        return False
    named = {0, *(index for index, name in enumerate(header) if name.strip())}
    strays = any(cell.strip() for row in rows for n, cell in enumerate(row) if n not in named)
    widths = {sum(bool(cell.strip()) for cell in row) for row in (header, *rows[:1])}
    return strays and len(widths) == 1


def _is_prose(layout: Layout, mapping: AppliedMapping) -> bool:
    header, *rows = layout.sample
    names = [name.strip().lstrip("# ") for name in header]
    if layout.separator == " " and len({len(row) for row in layout.sample[:3]}) > 1:
        return True
    if step_names.steps_among(names, mapping):
        return False
    return not all(len(row) == len(header) and any(map(is_number, row)) for row in rows)


def _rows(lines: Iterable[str], separator: str, strict: bool, start: int = 0) -> Iterator[Row]:
    """The rows that are not blank, from line `start`."""
    skipped = max(start - 1, 0)
    lines = itertools.islice(lines, skipped, None)
    reader = csv.reader(
        (line.lstrip("# ").rstrip() for line in lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
    )
    try:
        for row in reader:
            if row and (row[0].strip(_BLANK) or "".join(row).strip(_BLANK)):
                yield skipped + reader.line_num, row
    except csv.Error as error:
        if strict:
            raise InvalidInput(f"Line {skipped + reader.line_num} is no CSV: {error}.") from None


def _layout(top: str) -> Layout:
    """The header is the first of the widest rows of names over numbers."""
    lines = top.split("\n", 50 * _TITLE_ROWS)[: 50 * _TITLE_ROWS]
    without_header = None
    for separator in (*(each for each in _SEPARATORS if each in top), _ONE_COLUMN):
        rows = list(itertools.islice(_rows(lines, separator, strict=False), _TITLE_ROWS))
        headers = [
            (sum(map(bool, row)), sum(map(is_number, following)), -line)
            for (line, row), (_, following) in itertools.pairwise(rows)
            if (not _NUMBERS.search(row[0]) if separator == _ONE_COLUMN else len(following) > 1)
            and not any(map(is_number, row))
            and any(map(is_number, following))
        ]
        if headers and (max(headers)[0] > 1 or separator == _ONE_COLUMN):
            first_cells = {-line: row[0] for line, row in rows}
            widest = first_cells[max(headers)[2]]  # an earlier block may be narrower
            start = min(-line for _, _, line in headers if first_cells[line] == widest)
            above = [row for line, row in rows if line < start and is_number(row[0])]
            return Layout(
                separator, start, [row for line, row in rows if line >= start], len(above)
            )
        if not without_header and rows and all(all(map(is_number, row)) for _, row in rows):
            without_header = Layout(separator, 0, [row for _, row in rows])
    if without_header:
        return without_header
    fix = "A table starts with a row of names, such as `step,value`, and has numbers below."
    raise NotALog("It has no header with numbers under it.", fix)
