"""Observations and actions between two Pythons, whose NumPy versions may differ."""

from __future__ import annotations

import contextlib
import marshal
import struct
from collections.abc import Mapping
from typing import IO, Any

_LENGTH = struct.Struct("<Q")
_FORMAT = 4  # of marshal, which every Python from 3.4 on reads


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: Any) -> None:
        data = marshal.dumps(_packed(message), _FORMAT)
        self._outgoing.write(_LENGTH.pack(len(data)) + data)
        self._outgoing.flush()

    def receive(self) -> Any:
        if len(head := self._incoming.read(_LENGTH.size)) < _LENGTH.size:
            raise EOFError(
                "the other process of critlab.evaluate has ended; its own error is above"
            )
        return _unpacked(marshal.loads(self._incoming.read(*_LENGTH.unpack(head))))

    def close(self) -> None:
        self._incoming.close()
        with contextlib.suppress(OSError):
            self._outgoing.close()


def _packed(value: Any) -> tuple[str, Any]:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    if hasattr(value, "__array__"):
        import numpy

        array = numpy.asarray(value)
        return "array", (array.dtype.str, array.dtype.char, array.shape, array.tobytes())
    if isinstance(value, Mapping):
        return "dict", {key: _packed(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return "list" if isinstance(value, list) else "tuple", [_packed(each) for each in value]
    return "plain", value


def _unpacked(packed: tuple[str, Any]) -> Any:
    kind, value = packed
    if kind == "dict":
        return {key: _unpacked(each) for key, each in value.items()}
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(map(_unpacked, value))
    if kind == "plain":
        return value
    dtype, letter, shape, data = value
    try:
        import numpy
    except ImportError:  # a script without it gets lists
        return memoryview(data).cast(letter, shape).tolist()
    return numpy.frombuffer(data, dtype).reshape(shape).copy()[()]
