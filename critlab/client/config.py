"""A script's config as settings, which are equal from one process to the next."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import math
import re
from collections.abc import Mapping
from typing import Any

from critlab.importers.cells import shortened

_ADDRESS = re.compile(r" at 0x[0-9a-f]+", re.IGNORECASE)
_DEPTH = 6


def as_setting(value: Any) -> Any:
    """The value as JSON can hold it: itself, or else its text."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if (
        value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    text = value if isinstance(value, str) else _text(value, _DEPTH, str(value))
    return shortened(" ".join(text.split())) or None


def _text(value: Any, depth: int, plain: str | None = None) -> str:
    """Its own text, unless that has an address in it, or the order of a set."""
    plain = repr(value) if plain is None else plain
    if not depth or isinstance(value, str) or not (_ADDRESS.search(plain) or "{" in plain):
        return _ADDRESS.sub("", plain)
    inner = functools.partial(_text, depth=depth - 1)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(inner, value))) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, functools.partial):
        return f"partial({inner(value.func)}, {inner(value.args)}, {inner(value.keywords)})"
    if inspect.isfunction(value):
        return _with_real_numbers(_function_name(value), _captured(value))
    return _with_real_numbers(_ADDRESS.sub("", plain), getattr(value, "__dict__", {}))


def _function_name(function: Any) -> str:
    if function.__name__ != "<lambda>":
        return str(function.__qualname__)
    code = function.__code__
    constants = [each for each in code.co_consts if not inspect.iscode(each)]
    body = code.co_code + _text([constants, code.co_names], _DEPTH).encode()
    return f"lambda {hashlib.sha256(body).hexdigest()[:8]}"


def _captured(function: Any) -> Mapping[str, Any]:
    with contextlib.suppress(ValueError):  # a variable that has no value yet
        return inspect.getclosurevars(function).nonlocals
    return {}


def _with_real_numbers(name: str, held: Mapping[str, Any]) -> str:
    """So that schedule(1e-3) and schedule(3e-4) differ. A whole number may well be the seed."""
    numbers = [f"{key}={value}" for key, value in held.items() if isinstance(value, float)]
    return f"{name}({', '.join(numbers)})" if numbers else name
