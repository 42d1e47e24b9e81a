"""JSON as a table: an object in each line, a list of rows, or an object of columns."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import NotALog
from critlab.importers.tables.columns import CELLS_PER_BLOCK, Table

_DOWNLOAD = ("Wall time", "Step", "Value")  # TensorBoard's, as its CSV names them
_NO_JSON = re.compile(r"^[ \t]*((```|//|#).*)?$", re.MULTILINE)  # blank, a comment or a fence
_RUN_SETTINGS = ("env", "seed")  # of all that RLlib repeats in each line, under `config`


class NotRows(NotALog):
    """JSON of another kind, such as the settings that tools save beside their logs."""

    def __init__(self) -> None:
        super().__init__("It is JSON, but holds no rows of steps and values.")


def read_json(text: IO[str]) -> Table:
    table = Table(decimal_mark=".")
    block: list[tuple[int, dict[str, str]]] = []
    names: dict[str, Any] = {}

    def store() -> None:
        columns = {name: [row.get(name, "") for _, row in block] for name in names}
        table.append([line for line, _ in block], columns)
        block.clear()
        names.clear()

    try:
        for line, row in _rows(text):
            cells = dict(_flattened(row))
            block.append((line, cells))
            names.update(cells)
            if len(block) > CELLS_PER_BLOCK // (len(names) + 1) + 16:
                store()
    except RecursionError:
        raise InvalidInput("It is nested too deeply.") from None
    store()
    return table


def _rows(text: IO[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = (each for each in enumerate(text, 1) if not _NO_JSON.match(each[1]))
    first = list(itertools.islice(lines, 2))
    if len(first) == 2 and first[0][1].strip().endswith("}") and first[0][1].strip()[0] == "{":
        for number, line in itertools.chain(first, lines):
            if not isinstance(row := _loaded(line, number), dict):
                raise InvalidInput(f"Line {number} is no JSON object.", "Delete it.")
            yield number, row
    else:
        text.seek(0)
        whole = text.read(limits.BODY_BYTES + 1)
        fix = "Write it as JSON Lines, with an object in each line."
        limits.check(len(whole), limits.BODY_BYTES, "characters in one JSON value", fix)
        yield from enumerate(_rows_of(_loaded(_NO_JSON.sub("", whole), 1)), 1)


def _loaded(text: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        cause = f"Line {line + error.lineno - 1} is cut off, or is no JSON: {error.msg}."
        raise InvalidInput(cause, "Copy it again, or correct that line.") from None


def _rows_of(document: Any) -> Iterable[dict[str, Any]]:
    if isinstance(document, dict):
        columns = {name: each for name, each in document.items() if isinstance(each, list)}
        if len({len(each) for each in columns.values()}) == 1 < len(columns):
            rows = zip(*columns.values(), strict=True)
            labels = {name: document[name] for name in _RUN_SETTINGS if name in document}
            return (labels | dict(zip(columns, row, strict=True)) for row in rows)
        return [document]
    document = document if isinstance(document, list) else []
    if document and all(isinstance(row, dict) for row in document):
        return list(document)
    if document and all(isinstance(row, list) and len(row) == 3 for row in document):
        return (dict(zip(_DOWNLOAD, row, strict=True)) for row in document)
    raise NotRows


def _flattened(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in row.items():
        if isinstance(value, str):  # as numbers are here
            yield prefix + key, value
        elif key == "config" and isinstance(value, dict):
            yield from _flattened(
                {k: value[k] for k in _RUN_SETTINGS if k in value and k not in row}
            )
        elif isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}/")
        elif value is not None:
            yield prefix + key, "a list" if isinstance(value, list) else str(value)
