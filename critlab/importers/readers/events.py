"""TensorBoard's event files."""

import struct
from typing import IO, Any

import google_crc32c

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import COPY_AGAIN, CUT_OFF, Log
from critlab.importers.mapping import AppliedMapping
from critlab.importers.paths import role_of, seed_in
from critlab.importers.readers.scalars import Scalars

_HEADER = struct.Struct("<QI")  # a record's length, and the checksum of that
_CHECKSUM = struct.Struct("<I")


class EventReader:
    """Reads a file that may still grow.

    TensorBoard's own reader holds the whole file, takes its checksums in pure Python, and cannot
    tell a file that was cut off from one that is whole.
    """

    def __init__(self, name: str, mapping: AppliedMapping) -> None:
        self._name, self._mapping = name, mapping
        self.offset = 0  # the end of the last whole record
        self._records = self._purged = 0
        self._started = 0.0
        self._scalars = Scalars()
        self._scalar_tags: set[str] = set()
        self._restarts: list[int] = []
        self._parameters: dict[str, str] = {}
        self._holds_hyperparameters = False

    def read(self, file: IO[bytes]) -> None:
        from google.protobuf.message import DecodeError
        from tensorboard.compat.proto.event_pb2 import Event

        file.seek(self.offset)
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length, checksum = _HEADER.unpack(header)
            if checksum != _masked_checksum(header[:8]) or length > limits.UPLOAD_BYTES:
                if not any(header) and not file.read(2**20).strip(b"\0"):
                    return  # a machine that lost its power left zeros
                raise self._damaged()
            data, end = file.read(length), file.read(_CHECKSUM.size)
            if len(end) < _CHECKSUM.size:
                return
            if _CHECKSUM.unpack(end)[0] != _masked_checksum(data):
                raise self._damaged()
            try:
                self._take(Event.FromString(data))
            except InvalidInput:
                raise
            except (DecodeError, TypeError, ValueError):
                raise self._damaged() from None
            self.offset += _HEADER.size + length + _CHECKSUM.size
            self._records += 1

    def _damaged(self) -> InvalidInput:
        cause = f"It is damaged after {self._records:,} records."
        return InvalidInput(cause, COPY_AGAIN)

    def _take(self, event: Any) -> None:
        self._started = self._started or event.wall_time
        if event.HasField("session_log") and event.session_log.status == event.session_log.START:
            self._restarts.append(event.step)  # the mark that a writer's `purge_step` leaves
            self._purged += self._scalars.drop_from(event.step, "A restart replaced them.")
        for value in event.summary.value:
            if value.HasField("simple_value"):
                number = value.simple_value
            else:
                from tensorboard.util.tensor_util import make_ndarray

                plugin = value.metadata.plugin_data.plugin_name
                if plugin == "hparams":
                    self._take_hyperparameters(value.metadata.plugin_data.content)
                    continue
                if plugin == "scalars":  # said only at a tag's first record
                    self._scalar_tags.add(value.tag)
                if value.tag not in self._scalar_tags:
                    self._scalars.skip(value.tag, "It is no scalar.")
                    continue
                number = float(make_ndarray(value.tensor).item())
            self._scalars.add(value.tag, event.step, number)

    def _take_hyperparameters(self, content: bytes) -> None:
        from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

        self._holds_hyperparameters = True
        for name, value in HParamsPluginData.FromString(content).session_start_info.hparams.items():
            if kind := value.WhichOneof("kind"):
                self._parameters[name] = str(getattr(value, kind))

    def logs(self) -> list[Log]:
        log = Log(self._name, "events", self._mapping, axis="own", started=self._started)
        log.restarts, log.parameters = list(self._restarts), dict(self._parameters)
        self._scalars.give_to(log, prefix="ray/tune/")
        if self._purged:
            log.note(f"It marks a restart, which drops {self._purged:,} earlier points.")
        if self._holds_hyperparameters and not any(r.steps.any() for r in log.metrics.values()):
            for tag, records in log.metrics.items():
                log.skip(tag, "It is a summary with no step.", len(records.steps))
            log.metrics = {}
        _join_add_scalars(log)
        return [log]


def read_events(name: str, file: IO[bytes], mapping: AppliedMapping) -> list[Log]:
    reader = EventReader(name, mapping)
    reader.read(file)
    logs = reader.logs()
    if reader.offset < file.tell():
        logs[0].skip(None, CUT_OFF)
    return logs


def _masked_checksum(data: bytes) -> int:
    checksum: int = google_crc32c.value(data)
    return ((checksum >> 15 | checksum << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _join_add_scalars(log: Log) -> None:
    """torch's add_scalars(TAG, {KEY: value}) writes TAG into a folder of its own, TAG_KEY."""
    *above, folder, file = ["", *log.file.split("/")]
    if len(log.metrics) != 1:
        return
    ((tag, records),) = log.metrics.items()
    key = folder.removeprefix(tag.replace("/", "_") + "_")
    if key == folder or key.isdigit() or seed_in(key) is not None:
        return
    log.path, log.role = "/".join([*above[1:], file]), role_of(key)
    if not log.role:
        log.metrics = {f"{tag}/{key}": records}
