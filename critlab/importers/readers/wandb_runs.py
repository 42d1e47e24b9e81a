"""The .wandb file in the folder of a W&B run.

W&B's library decodes the records. It has no reader in Python for the blocks around them, which are
those of a LevelDB log.
"""

import json
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

from critlab.errors import InvalidInput
from critlab.importers.log import COPY_AGAIN, CUT_OFF, Log
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers.extras import missing_extra
from critlab.importers.readers.objects import flattened
from critlab.importers.readers.scalars import Scalars
from critlab.importers.tables.step_names import CALL_COUNTER

MAGIC = b":W&B"

_NO_NUMBERS = "It holds no plain numbers."
_START = 7  # the bytes of the file's own header
_BLOCK = 32768
_HEADER = struct.Struct("<IHB")  # a fragment's checksum, length and type
_WHOLE, _LAST = 1, 4  # the types that end a record


def read_run(name: str, file: IO[bytes], mapping: AppliedMapping) -> list[Log]:
    try:
        from google.protobuf.message import DecodeError
        from wandb.proto import wandb_internal_pb2
    except ImportError:
        raise missing_extra("a W&B run", "wandb") from None

    run = _Run(Log(name, "tracker", mapping, CALL_COUNTER, "calls", part=name))
    try:
        for data in _records(file, run.log):
            run.take(vars(wandb_internal_pb2)["Record"].FromString(data))
    except (DecodeError, ValueError, OverflowError, RecursionError) as error:
        if isinstance(error, InvalidInput):
            raise
        raise InvalidInput("It holds a record that W&B cannot read.", COPY_AGAIN) from None
    return [run.finished()]


class _Run:
    def __init__(self, log: Log) -> None:
        self.log = log
        log.labels["status"] = "running"  # until it says how it ended
        self._scalars = Scalars()
        self._step: int | None = None

    def take(self, record: Any) -> None:
        log, kind = self.log, record.WhichOneof("record_type")
        if kind == "run":
            log.part, log.started = record.run.run_id, record.run.start_time.seconds
            log.labels["run"] = record.run.display_name or record.run.run_id
        if kind in ("run", "config"):
            config = record.run.config if kind == "run" else record.config
            settings = {k: v for k, v in _items(config.update, ".") if not k.startswith("_wandb")}
            log.parameters.update(flattened(settings, "."))
        elif kind == "history":
            self._take_history(dict(_items(record.history.item, "/")), record.history.step.num)
        elif kind == "exit":
            log.labels["status"] = "failed" if record.exit.exit_code else "succeeded"

    def _take_history(self, items: dict[str, Any], step: int) -> None:
        if self._step is not None and step > self._step + 1:
            self.log.axis = "own"  # the file has every call, so only the script can skip steps
        self._step = step
        media = tuple(name.removesuffix("_type") for name in items if name.endswith("/_type"))
        for name in media:
            self._scalars.skip(name.rstrip("/"), _NO_NUMBERS)
        for name, value in items.items():
            if name.startswith(("_", *media)):  # W&B's own clocks, and its counter
                continue
            if isinstance(value, int | float) or value in ("NaN", "Infinity", "-Infinity"):
                self._scalars.add(name, step, float(value))
            else:
                self._scalars.skip(name, _NO_NUMBERS)

    def finished(self) -> Log:
        log = self.log
        # The name of a run's folder is its time and a random id, which say nothing of its seed.
        *above, folder, _ = ["", "", *log.file.split("/")]
        is_wandbs = folder.startswith(("run-", "offline-run-", "latest-run"))
        log.path = "/".join(filter(None, [*above, "" if is_wandbs else folder, "log"]))
        self._scalars.give_to(log)
        return log


def _items(items: Any, separator: str) -> Iterator[tuple[str, Any]]:
    for item in items:
        yield from _leaves(separator.join(item.nested_key) or item.key, json.loads(item.value_json))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Earlier versions of W&B wrote a nested dict as one item."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}/{key}", inner)
    else:
        yield name, value


def _records(file: IO[bytes], log: Log) -> Iterator[bytes]:
    file.seek(_START)
    record = bytearray()
    while True:
        if (left := -file.tell() % _BLOCK) < _HEADER.size:
            file.read(left)  # the end of a block is padded
        if not (header := file.read(_HEADER.size)) and not record:
            return
        checksum, length, kind = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
        data = file.read(length)
        if len(header) < _HEADER.size or len(data) < length:
            log.skip(None, CUT_OFF)
            return
        if checksum != zlib.crc32(bytes([kind]) + data):
            raise InvalidInput(f"It is damaged at byte {file.tell() - length:,}.", COPY_AGAIN)
        record += data
        if kind in (_WHOLE, _LAST):
            yield bytes(record)
            record.clear()
