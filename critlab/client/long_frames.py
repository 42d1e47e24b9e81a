"""A long DataFrame as the table that an import reads. It may be pandas', Polars', or a dict."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Collection
from typing import IO, Any

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers.cells import guarded

_NEEDED = ("step", "value", "metric", "method", "env", "seed")
_LONG = "It needs a row for each point. `frame.melt(..., var_name='metric')` makes a wide one long."


def write_frame(
    frame: Any, given: Collection[str], settings: list[str], file: IO[bytes]
) -> list[str]:
    """`given` are the labels that need no column. Gives the columns that are settings."""
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(drop={*frame.index.names} <= {*frame.columns})
    if not hasattr(frame, "columns") and not isinstance(frame, dict):
        raise InvalidInput(f"A {type(frame).__name__} is no DataFrame.", _LONG)
    names = list(getattr(frame, "columns", frame))
    if len({*names}) < len(names):
        raise InvalidInput("The frame has two columns of one name.", "Rename one.")
    if missing := [n for n in (*_NEEDED, *settings) if n not in names and n not in given]:
        has = ", ".join(map(str, names[:20])) or "none"
        raise InvalidInput(f"The frame has no {', '.join(missing)}. Its columns are {has}.", _LONG)
    names.sort(key=lambda name: _NEEDED.index(name) if name in _NEEDED else len(_NEEDED))
    if len(lengths := {len(frame[name]) for name in names}) > 1 or not max(lengths):
        raise InvalidInput("The frame is empty, or its columns differ in length.", _LONG)
    limits.check(max(lengths), limits.POINTS_PER_IMPORT, "points", "Import fewer at a time.")
    text = io.TextIOWrapper(file, "utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    cells = {name: map(_value if name == "value" else _cell, frame[name]) for name in names}
    writer.writerow(cells)
    writer.writerows(zip(*cells.values()))
    text.detach()
    limits.check(file.tell(), limits.UPLOAD_BYTES, "bytes of rows", "Import fewer at a time.")
    file.seek(0)
    return settings or _arms_and_stages(frame, names)


def _arms_and_stages(frame: Any, names: list[str]) -> list[str]:
    """In a frame that `metrics_frame` made, these keep arms and trials apart."""
    if not {*names} >= {"method", "arm", "stage"}:
        return []
    methods = len({*frame["method"]})
    return [
        name for name in ("arm", "stage") if len({*zip(frame["method"], frame[name])}) > methods
    ]


def _value(value: Any) -> str:
    """NaN is a point, as where a training diverged. None and pandas' NA are no point."""
    return "nan" if str(value) == "nan" else _cell(value)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return guarded(value)
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    return _text(value)


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    return "" if text in ("nan", "<NA>", "NaT") else text
