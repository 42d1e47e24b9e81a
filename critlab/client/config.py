"""What a script says of its run, with its config as settings that are equal in every process."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from critlab import limits
from critlab.code.secrets import masked
from critlab.errors import InvalidInput
from critlab.importers.cells import shortened
from critlab.tracking.values import scalar

_ADDRESS = re.compile(r" at 0x[0-9a-f]+", re.IGNORECASE)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_DEPTH = 6
SETTINGS = 200  # that a run's config may have


def run_request(
    labels: Mapping[str, Any],
    seed: Any,
    tags: Iterable[str],
    config: Mapping[str, Any],
    total_steps: Any,
    resume: bool,
) -> dict[str, Any]:
    """The body of POST /runs/external.

    It is checked here too, since a service that is away would refuse it only after the training.
    """
    tags = [_label("tags", tag) for tag in ([tags] if isinstance(tags, str) else tags)]
    limits.check(len(tags), limits.TAGS, "tags", "Give fewer.", "tags")
    limits.check(len(config), SETTINGS, "settings", "Give those that you vary.", "config")
    settings = {_label("config", name): as_setting(value) for name, value in config.items()}
    for name, value in settings.items():
        if isinstance(value, int) and not -(2**63) <= value < 2**64:
            cause = "The number has more than 64 bits."
            raise InvalidInput(cause, "Give it as text.", field=f"config.{name}")
    if total_steps is not None:
        total_steps = _whole("total_steps", total_steps, 1, limits.STEPS)
    return {
        **{k: None if k == "name" and v is None else _label(k, v) for k, v in labels.items()},
        "seed": _whole("seed", seed, 0, 2**32 - 1),
        "tags": tags,
        "config": masked(settings),
        "total_steps": total_steps,
        "resume": bool(resume),
        "heartbeat": True,
    }


def _label(field: str, value: Any) -> str:
    text = "" if value is None else str(value).strip()
    if not 0 < len(text) <= limits.NAME_LENGTH or _CONTROL.search(text):
        fix = f"Give one line of 1 to {limits.NAME_LENGTH} characters."
        raise InvalidInput(f"{value!r:.60} is not allowed.", fix, field=field)
    return text


def _whole(field: str, value: Any, least: int, most: int) -> int:
    with contextlib.suppress(TypeError, ValueError):
        if least <= (number := float(scalar(value))) <= most and number.is_integer():
            return int(number)
    fix = f"Give a whole number from {least} to {most:,}."
    raise InvalidInput(f"{value!r:.60} is not allowed.", fix, field=field)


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
    return shortened(" ".join(_CONTROL.sub(" ", text).split())) or None


def _text(value: Any, depth: int, plain: str | None = None) -> str:
    """Its own text, unless that has an address in it, or the order of a set."""
    plain = repr(value) if plain is None else plain
    if not depth or isinstance(value, str) or not (_ADDRESS.search(plain) or "{" in plain):
        return _ADDRESS.sub("", plain)
    inner = functools.partial(_text, depth=depth - 1)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(inner, value))) + "}"
    if isinstance(value, (list, tuple)):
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
