"""TensorBoard's event files."""

import struct
from array import array
from collections import Counter, defaultdict
from typing import IO, Any

import google_crc32c
import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import COPY_AGAIN, CUT_OFF, FEWER, Log
from critlab.importers.mapping import AppliedMapping
from critlab.importers.paths import role_of, seed_in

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
        self._records = self._points = 0
        self._started = 0.0
        self._steps_and_values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._scalar_tags: set[str] = set()
        self._restarts: list[int] = []
        self._purged: Counter[str] = Counter()
        self._not_scalars: Counter[str] = Counter()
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
            except (DecodeError, TypeError, ValueError):
                raise self._damaged() from None
            self.offset += _HEADER.size + length + _CHECKSUM.size
            self._records += 1
            limits.check(self._points, limits.POINTS_PER_IMPORT, "points", FEWER)

    def _damaged(self) -> InvalidInput:
        cause = f"It is damaged after {self._records:,} records."
        return InvalidInput(cause, COPY_AGAIN)

    def _take(self, event: Any) -> None:
        self._started = self._started or event.wall_time
        if event.HasField("session_log") and event.session_log.status == event.session_log.START:
            self._restart(event.step)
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
                    self._not_scalars[value.tag] += 1
                    continue
                number = float(make_ndarray(value.tensor).item())
            self._steps_and_values[value.tag].extend((event.step, number))
            self._points += 1

    def _take_hyperparameters(self, content: bytes) -> None:
        from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

        self._holds_hyperparameters = True
        for name, value in HParamsPluginData.FromString(content).session_start_info.hparams.items():
            if kind := value.WhichOneof("kind"):
                self._parameters[name] = str(getattr(value, kind))

    def _restart(self, step: int) -> None:
        """The mark that a writer's `purge_step` leaves."""
        self._restarts.append(step)
        for tag, flat in self._steps_and_values.items():
            pairs = np.array(flat).reshape(-1, 2)
            kept = pairs[pairs[:, 0] < step]
            self._purged[tag] += len(pairs) - len(kept)
            self._steps_and_values[tag] = array("d", kept.tobytes())

    def logs(self) -> list[Log]:
        log = Log(self._name, "events", self._mapping, axis="own", started=self._started)
        log.restarts, log.parameters = list(self._restarts), dict(self._parameters)
        for tag, flat in self._steps_and_values.items():
            log.add(tag.removeprefix("ray/tune/"), *np.array(flat).reshape(-1, 2).T)
        for tag, count in self._not_scalars.items():
            log.account.skip(log.file, tag, "It is no scalar.", count)
        for tag, count in (+self._purged).items():
            log.account.skip(log.file, tag, "A restart replaced them.", count)
        if purged := self._purged.total():
            log.note(f"It marks a restart, which drops {purged:,} earlier points.")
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
