"""TensorBoard's event files."""

import struct
from array import array
from collections import defaultdict
from typing import IO, Any

import google_crc32c
import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.log import COPY_AGAIN, FEWER, Log
from critlab.importers.paths import role_of, seed_in

_HEADER = struct.Struct("<QI")  # a record's length, and the checksum of that
_CHECKSUM = struct.Struct("<I")


class EventReader:
    """Reads a file that may still grow.

    TensorBoard's own reader holds the whole file, takes its checksums in pure Python, and cannot
    tell a file that was cut off from one that is whole.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self.offset = 0  # the end of the last whole record
        self._records = self._points = 0
        self._started = 0.0
        self._steps_and_values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._scalar_tags: set[str] = set()
        self._restarts: list[int] = []
        self._purged = 0
        self._holds_hyperparameters = False

    def read(self, file: IO[bytes]) -> None:
        from google.protobuf.message import DecodeError
        from tensorboard.compat.proto.event_pb2 import Event

        file.seek(self.offset)
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length, checksum = _HEADER.unpack(header)
            if checksum != _masked_checksum(header[:8]) or length > limits.UPLOAD_BYTES:
                raise self.damaged()
            data, end = file.read(length), file.read(_CHECKSUM.size)
            if len(end) < _CHECKSUM.size:
                return
            if _CHECKSUM.unpack(end)[0] != _masked_checksum(data):
                raise self.damaged()
            try:
                self._take(Event.FromString(data))
            except (DecodeError, TypeError, ValueError):
                raise self.damaged() from None
            self.offset += _HEADER.size + length + _CHECKSUM.size
            self._records += 1
            limits.check(self._points, limits.POINTS_PER_IMPORT, "points", FEWER)

    def damaged(self) -> InvalidInput:
        cause = f"It is cut off or damaged after {self._records:,} records."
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
                self._holds_hyperparameters |= plugin == "hparams"
                if plugin == "scalars":  # said only at a tag's first record
                    self._scalar_tags.add(value.tag)
                if value.tag not in self._scalar_tags:
                    continue
                number = float(make_ndarray(value.tensor).item())
            self._steps_and_values[value.tag].extend((event.step, number))
            self._points += 1

    def _restart(self, step: int) -> None:
        """The mark that a writer's `purge_step` leaves."""
        self._restarts.append(step)
        for tag, flat in self._steps_and_values.items():
            pairs = np.array(flat).reshape(-1, 2)
            kept = pairs[pairs[:, 0] < step]
            self._purged += len(pairs) - len(kept)
            self._steps_and_values[tag] = array("d", kept.tobytes())

    def logs(self) -> list[Log]:
        log = Log(self._name, "events", started=self._started, restarts=list(self._restarts))
        for tag, flat in self._steps_and_values.items():
            log.add(tag.removeprefix("ray/tune/"), *np.array(flat).reshape(-1, 2).T)
        if self._purged:
            log.notices.append(f"It marks a restart, which drops {self._purged:,} earlier points.")
        if self._holds_hyperparameters and not any(r.steps.any() for r in log.metrics.values()):
            log.notices += [
                f"{tag} is a summary with no step, and is skipped." for tag in log.metrics
            ]
            log.metrics = {}
        _join_add_scalars(log)
        return [log]


def read_events(name: str, file: IO[bytes]) -> list[Log]:
    reader = EventReader(name)
    reader.read(file)
    if reader.offset < file.tell():
        raise reader.damaged()
    return reader.logs()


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
