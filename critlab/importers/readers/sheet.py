"""A text table as people save it: any separator, a title above, blank rows."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

from critlab.errors import InvalidInput
from critlab.importers.log import UNNAMED, NotALog
from critlab.importers.tables.columns import CELLS_PER_BLOCK, Table, is_number

_SEPARATORS = ("\t", ";", "|", ",", " ")
_ONE_COLUMN = "\x1f"  # a separator that no file has
_BLANK = " \t-`"  # also a rule, or the end of a code fence
_TITLE_ROWS = 40
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_TOP_CHARACTERS = 2**22

Row = tuple[int, list[str]]  # with the number of its line


def read_sheet(text: IO[str], decimal_mark: str | None) -> Table:
    top = text.read(_TOP_CHARACTERS)
    separator, start = _layout(top)
    title = "".join(itertools.islice(io.StringIO(top), max(start - 1, 0)))
    text.seek(0)
    rows = _rows(text, separator, strict=True, start=start)
    written = next(rows)[1] if start else [UNNAMED]
    head = [name.strip().lstrip("# ") for name in written]
    for name, count in Counter(filter(None, head)).items():
        if count > 1:
            raise InvalidInput(f"Two columns are named {name!r}.", "Rename one.")
    table = Table(decimal_mark, separator, title)
    unrepeated = (row for row in rows if row[1] != written)  # joined files repeat the header
    body = _without_totals(unrepeated, table.notices)
    widths: Counter[int] = Counter()
    last: Row = (0, [])
    while block := list(itertools.islice(body, CELLS_PER_BLOCK // len(head) + 16)):
        lines, cells = zip(*block, strict=True)
        widths.update(map(len, cells))
        if max(widths) > len(head):
            _check_widths(block, len(head))
        columns = itertools.zip_longest(*cells, fillvalue="")
        table.append(lines, {name: c for name, c in zip(head, columns, strict=False) if name})
        last = block[-1]
    if not _is_whole(text, last, widths, len(head)):
        raise InvalidInput(
            f"It is cut off in line {last[0]}.", "Copy it again, or delete that line."
        )
    return table


def _without_totals(rows: Iterable[Row], notices: list[str]) -> Iterator[Row]:
    for row in rows:
        if (first := row[1][0].strip(" :").lower()) in _TOTALS:
            notices.append(f"Rows that begin with `{first}` are no points, and are skipped.")
        else:
            yield row


def _is_whole(text: IO[str], last: Row, widths: Counter[int], columns: int) -> bool:
    """Not if its last line has no end, and fewer cells than any other."""
    others = widths - Counter([len(last[1])])
    if len(last[1]) >= min(others, default=columns):
        return True
    text.seek(0)
    return next(itertools.islice(text, last[0] - 1, None)).endswith("\n")


def _rows(lines: Iterable[str], separator: str, strict: bool, start: int = 0) -> Iterator[Row]:
    """The rows that are not blank, from line `start`."""
    skipped = max(start - 1, 0)
    lines = itertools.islice(lines, skipped, None)
    reader = csv.reader(
        (line.lstrip("# ") for line in lines) if separator == " " else lines,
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


def _layout(top: str) -> tuple[str, int]:
    """The separator, and the header's line: the first of the widest rows of names over numbers."""
    lines = top.split("\n", 50 * _TITLE_ROWS)[: 50 * _TITLE_ROWS]
    for separator in (*(each for each in _SEPARATORS if each in top), _ONE_COLUMN):
        rows = list(itertools.islice(_rows(lines, separator, strict=False), _TITLE_ROWS))
        headers = [
            (sum(map(bool, row)), sum(map(is_number, following)), -line)
            for (line, row), (_, following) in itertools.pairwise(rows)
            if (len(following) > 1 or separator == _ONE_COLUMN)
            and not any(map(is_number, row))
            and any(map(is_number, following))
        ]
        if headers and (max(headers)[0] > 1 or separator == _ONE_COLUMN):
            return separator, -max(headers)[2]
    if rows and all("," not in row[0] and is_number(row[0]) for _, row in rows):
        return _ONE_COLUMN, 0
    fix = "A table starts with a row of names, such as `step,value`, and has numbers below."
    raise NotALog("It has no header with numbers under it.", fix)


def _check_widths(rows: Iterable[Row], columns: int) -> None:
    for line, row in rows:
        if "".join(row[columns:]).strip():
            cause = f"Line {line} has {len(row)} cells, and the header {columns}."
            raise InvalidInput(cause, "With decimal commas, separate the cells by semicolons.")
