"""Which reader a file needs."""

import contextlib
import functools
import io
from collections.abc import Iterator
from typing import IO

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.finding import YAML_SETTINGS
from critlab.importers.log import FEWER, Log, NotALog, errors_about
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers import arrays, mlflow, parquet, wandb_runs, yaml_files
from critlab.importers.readers.events import read_events
from critlab.importers.readers.json_files import read_json
from critlab.importers.readers.sheet import read_sheet
from critlab.importers.tables.columns import Table
from critlab.importers.tables.layouts import read_table

_BLANK = b"\xef\xbb\xbf \t\r\n"
_BY_FIRST_BYTES = {
    b"\x93NUMPY": arrays.read_npy,
    b"PK\x03\x04": arrays.read_npz,
    b"SQLite format 3\0": mlflow.read_database,
    parquet.MAGIC: parquet.read_parquet,
    wandb_runs.MAGIC: wandb_runs.read_run,
}


def read_logs(name: str, file: IO[bytes], mapping: AppliedMapping) -> list[Log]:
    with errors_about(name):
        found = _read(name, file, mapping)
        return read_table(found) if isinstance(found, Table) else found


def _read(name: str, file: IO[bytes], mapping: AppliedMapping) -> Table | list[Log]:
    if match := mlflow.FILE.fullmatch(name):
        with _as_text(name, file) as text:
            return [mlflow.read_file(match, text, mapping)]
    if YAML_SETTINGS.search(name):
        with _as_text(name, file) as text:
            return [yaml_files.read_settings(name, text, mapping)]
    if name.endswith(".points"):
        raise InvalidInput(
            "It holds a script's unsent points.", "Run `critlab import` on it, with no mapping."
        )
    start = file.read(4096)
    file.seek(0)
    for magic, reader in _BY_FIRST_BYTES.items():
        if start.startswith(magic):
            return reader(name, file, mapping)
    if len(start) < 4096 and not start.strip(_BLANK):
        raise NotALog("It is empty.")
    if "tfevents" in name.rpartition("/")[2] or b"brain.Event" in start[:64]:
        return read_events(name, file, mapping)
    if start.startswith(b"\x80"):
        raise NotALog(*arrays.PICKLED)
    rows = sum(block.count(b"\n") for block in iter(functools.partial(file.read, 2**20), b""))
    limits.check(rows, limits.POINTS_PER_IMPORT, "rows", FEWER)
    file.seek(0)
    named_as_json = name.lower().endswith((".json", ".jsonl", ".ndjson"))
    is_json = named_as_json or start.lstrip(_BLANK).startswith((b'{"', b"[["))
    with _as_text(name, file) as text:
        return read_json(name, text, mapping) if is_json else read_sheet(name, text, mapping)


@contextlib.contextmanager
def _as_text(name: str, file: IO[bytes]) -> Iterator[IO[str]]:
    text = io.TextIOWrapper(file, encoding="utf-8-sig")
    try:
        yield text
    except UnicodeDecodeError:
        kind = NotALog if paths.is_loose_text(name) else InvalidInput
        fix = "If it is a table, save it as CSV in UTF-8."
        raise kind("It is neither a known format nor UTF-8 text.", fix) from None
    finally:
        text.detach()
