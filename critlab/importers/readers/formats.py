"""Which reader a file needs."""

import contextlib
import functools
import io
from collections.abc import Iterator
from typing import IO

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.importers.log import FEWER, Log, NoSteps, NotALog
from critlab.importers.readers import arrays
from critlab.importers.readers.events import read_events
from critlab.importers.readers.json_tables import NotRows, read_json
from critlab.importers.readers.sheet import read_sheet
from critlab.importers.tables.layouts import read_table
from critlab.schemas.outside import ImportOptions

_BLANK = b"\xef\xbb\xbf \t\r\n"


def read_logs(name: str, file: IO[bytes], options: ImportOptions) -> list[Log]:
    start = file.read(4096)
    file.seek(0)
    if start.startswith(b"\x93NUMPY"):
        return arrays.read_npy(name, file, options)
    if start.startswith(b"PK\x03\x04"):
        return arrays.read_evaluations(name, file)
    if len(start) < 4096 and not start.strip(_BLANK):
        raise NotALog("It is empty.")
    if "tfevents" in name.rpartition("/")[2] or b"brain.Event" in start[:64]:
        return read_events(name, file)
    if start.startswith(b"\x80"):
        raise NotALog(*arrays.PICKLED)
    rows = sum(block.count(b"\n") for block in iter(functools.partial(file.read, 2**20), b""))
    limits.check(rows, limits.POINTS_PER_IMPORT, "rows", FEWER)
    file.seek(0)
    with as_text(file) as text:
        if _is_json(name, start.lstrip(_BLANK)):
            return _read_json_table(name, text, options)
        table = read_sheet(text, options.decimal_mark)
    logs = read_table(name, table, options)
    logs[0].notices += dict.fromkeys(table.notices)
    return logs


def _is_json(name: str, start: bytes) -> bool:
    return name.lower().endswith((".json", ".jsonl", ".ndjson")) or start.startswith((b'{"', b"[["))


def _read_json_table(name: str, text: IO[str], options: ImportOptions) -> list[Log]:
    table = read_json(text)
    if len(table.lines) > 1:
        return read_table(name, table, options)
    try:  # one object is more often a file of settings than a log of one line
        return read_table(name, table, options.model_copy(update={"step_interval": None}))
    except NoSteps:
        raise NotRows from None


@contextlib.contextmanager
def as_text(file: IO[bytes]) -> Iterator[IO[str]]:
    text = io.TextIOWrapper(file, encoding="utf-8-sig")
    try:
        yield text
    except UnicodeDecodeError:
        fix = "If it is a table, save it as CSV in UTF-8."
        raise InvalidInput("It is neither a known format nor UTF-8 text.", fix) from None
    finally:
        text.detach()


@contextlib.contextmanager
def errors_about(file: str) -> Iterator[None]:
    """Errors raised inside say which file they are about."""
    try:
        yield
    except InvalidInput as error:
        error.problems = [Problem(file, each.cause, each.fix) for each in error.problems]
        raise
