"""JSON: an object in each line, a list of rows or curves, an object of columns, or settings."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import CUT_OFF, Log, NotALog
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers import sacred
from critlab.importers.readers.objects import Row, flattened, returns_among, table_of
from critlab.importers.tables.columns import Table
from critlab.importers.tables.step_names import steps_among

_DOWNLOAD = ("Wall time", "Step", "Value")  # TensorBoard's, as its CSV names them
_YEAR_2001 = 1e9  # in seconds since 1970
_NO_JSON = re.compile(r"^[ \t]*((```|//|#).*)?$", re.MULTILINE)  # blank, a comment or a fence


class NotRows(NotALog):
    """JSON of another kind, which tools save beside their logs."""

    def __init__(self) -> None:
        cause = "It is JSON, but holds no rows of steps and values."
        super().__init__(cause, "Load it yourself, and give it to `client.import_frame`.")


def read_json(name: str, text: IO[str], mapping: AppliedMapping) -> Table | list[Log]:
    try:
        return _read(name, text, mapping)
    except RecursionError:
        raise InvalidInput("It is nested too deeply.") from None


def _read(name: str, text: IO[str], mapping: AppliedMapping) -> Table | list[Log]:
    table = Table(name, mapping)
    lines = (each for each in enumerate(text, 1) if not _NO_JSON.match(each[1]))
    first = list(itertools.islice(lines, 2))
    if len(first) == 2 and first[0][1].strip().endswith("}") and first[0][1].strip()[0] == "{":
        return table_of(_each_line(itertools.chain(first, lines), table), table)
    text.seek(0)
    whole = text.read(limits.BODY_BYTES + 1)
    fix = "Write it as JSON Lines, with an object in each line."
    limits.check(len(whole), limits.BODY_BYTES, "characters in one JSON value", fix)
    document = _loaded(_NO_JSON.sub("", whole), 1)
    if not isinstance(document, dict):
        return table_of(enumerate(_rows_of_a_list(document, table), 1), table)
    if log := sacred.read_metrics(name, document, mapping):
        return [log]
    if rows := _rows_of_an_object(name, document, mapping):
        return table_of(enumerate(rows, 1), table)
    return [Log(name, "settings", mapping, parameters=dict(flattened(document, ".")))]


def _each_line(lines: Iterable[tuple[int, str]], table: Table) -> Iterator[tuple[int, Row]]:
    for number, line in lines:
        try:
            row = _loaded(line, number)
        except InvalidInput:
            if line.endswith("\n"):
                raise
            table.account.skip_aloud(table.file, None, CUT_OFF)
            return
        if not isinstance(row, dict):
            raise InvalidInput(f"Line {number} is no JSON object.", "Delete it.")
        yield number, row


def _loaded(text: str, line: int) -> Any:
    """Numbers stay text, as a table's cells are."""
    try:
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        cause = f"Line {line + error.lineno - 1} is cut off, or is no JSON: {error.msg}."
        raise InvalidInput(cause, "Copy it again, or correct that line.") from None


def _rows_of_a_list(document: Any, table: Table) -> Iterable[Row]:
    rows = document if isinstance(document, list) else []
    if rows and all(isinstance(row, dict) for row in rows):
        return rows
    if not rows or not all(isinstance(row, list) and len(row) == 3 for row in rows):
        raise NotRows
    table.has_header = "-tag-" in table.file or _is_a_clock(rows[0][0])
    names = _DOWNLOAD if table.has_header else ("column 1", "column 2", "column 3")
    return (dict(zip(names, row, strict=True)) for row in rows)


def _is_a_clock(cell: Any) -> bool:
    try:
        return float(cell) >= _YEAR_2001
    except (TypeError, ValueError):
        return False


def _rows_of_an_object(name: str, document: Row, mapping: AppliedMapping) -> list[Row]:
    """None, if it holds only settings."""
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list):  # pandas' `split`, and W&B's tables
        rows = (row for row in data if isinstance(row, list))
        return [dict(zip(map(str, columns), row, strict=False)) for row in rows]
    if all(isinstance(each, dict) and "0" in each for each in document.values()):  # its default
        index = dict.fromkeys(key for each in document.values() for key in each)
        return [{column: cells.get(key) for column, cells in document.items()} for key in index]
    if name.endswith("wandb-summary.json"):
        return []
    names = [column for column, _ in flattened(document, "/")]
    steps, returns = steps_among(names, mapping), returns_among(names, mapping)
    lists = {column for column, each in document.items() if isinstance(each, list) and each}
    is_a_line = name.lower().endswith((".jsonl", ".ndjson")) or (steps and returns)
    is_a_curve = lists & {*returns} or (len(lists) > 1 and lists & {*steps})
    return [document] if is_a_line or is_a_curve else []
