"""A run's `config` and `summary`, which are read both as dicts and by attribute."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any


class _Record(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def as_dict(self) -> dict[str, Any]:
        return dict(self)

    _as_dict = as_dict


class Config(_Record):
    def update(self, given: Any = None, allow_val_change: Any = None, **more: Any) -> None:  # type: ignore[override]
        super().update(_as_mapping(given), **more)

    def setdefaults(self, given: Any) -> None:
        self.update({k: v for k, v in _as_mapping(given).items() if k not in self})


class Summary(_Record):
    """Each metric's last value, or what `define_metric` asked for, and what the script sets."""


def _as_mapping(given: Any) -> Mapping[str, Any]:
    """From a dict, an argparse namespace, a dataclass, absl's flags or the path of a YAML file."""
    if given is None:
        return {}
    if isinstance(given, str):
        return _read_yaml(given)
    for method in ("flag_values_dict", "to_dict", "_asdict"):
        if callable(getattr(type(given), method, None)):
            return dict(getattr(given, method)())
    return dict(given) if hasattr(given, "keys") else vars(given)


def _read_yaml(path: str) -> Mapping[str, Any]:
    """By the library that W&B brings, or else by the one that critlab does."""
    try:
        load = importlib.import_module("yaml").safe_load
    except ImportError:
        load = importlib.import_module("ruamel.yaml").YAML(typ="safe").load
    with open(path, "rb") as file:
        found = load(file) or {}
    return {k: v["value"] if isinstance(v, dict) and "value" in v else v for k, v in found.items()}
