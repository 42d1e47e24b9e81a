"""`sync_tensorboard`: the scalars that PyTorch or tensorboardX writes go to the run too."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

Log = Callable[[dict[str, Any], int], None]

_WRITERS = ("tensorboard.summary.writer.event_file_writer", "tensorboardX.event_file_writer")
_followers: list[Log] = []


def follow(log: Log) -> None:
    _watch_writers()
    _followers.append(log)


def unfollow(log: Log) -> None:
    if log in _followers:
        _followers.remove(log)


@functools.cache
def _watch_writers() -> None:
    for module in _WRITERS:
        try:
            writer = importlib.import_module(module).EventFileWriter
        except ImportError:
            continue
        writer.add_event = _watched(writer.add_event)


def _watched(add_event: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    @functools.wraps(add_event)
    def watched(writer: Any, event: Any) -> None:
        add_event(writer, event)
        values = {}
        for each in event.summary.value:
            if each.HasField("simple_value"):
                values[each.tag] = each.simple_value
            elif each.metadata.plugin_data.plugin_name == "scalars":
                values.update(
                    (each.tag, x) for x in [*each.tensor.float_val, *each.tensor.double_val]
                )
        for log in _followers if values else ():
            log(values, event.step)

    return watched
