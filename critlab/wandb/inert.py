"""What stands for the parts of W&B's library that critlab does not act on."""

from __future__ import annotations

import importlib
import secrets
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from critlab.tracking.points import notify

# Wherever in the library a script looks for one of these, it gets ours.
_OURS = {"Run": "runs", "Image": "media", "Video": "media", "WandbCallback": "sb3_callback"}
_QUIET = ("Settings", "setup", "teardown", "require", "termlog", "termwarn", "termerror")


class Error(Exception):
    """Stands for each of the library's errors."""


def generate_id(length: int = 8) -> str:
    return secrets.token_hex(length)[:length]


def pass_over(what: str) -> None:
    notify(
        f"critlab.wandb accepts {what}, and does nothing with it. It keeps numbers, images, "
        "videos and saved files, and passes over the rest without a further notice.",
        about="inert",
    )


class Inert:
    """It can be called, read, set, entered and subclassed, to no effect."""

    def __init__(self, name: str) -> None:
        self._inert_name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _OURS:
            return getattr(importlib.import_module(f"critlab.wandb.{_OURS[name]}"), name)
        if name.endswith("Error"):
            return Error
        return generate_id if name == "generate_id" else Inert(f"{self._inert_name}.{name}")

    def __call__(self, *_: Any, **__: Any) -> Inert:
        if self._inert_name.rpartition(".")[2] not in _QUIET:
            pass_over(self._inert_name)
        return self

    def __getitem__(self, _: Any) -> Inert:
        return self

    def __setitem__(self, _: Any, __: Any) -> None:
        pass

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __bool__(self) -> bool:
        return False

    def __enter__(self) -> Inert:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __or__(self, _: Any) -> Any:
        return Any  # in an annotation

    __ror__ = __or__

    def __mro_entries__(self, _: Any) -> tuple[type, ...]:
        return ()

    def __instancecheck__(self, _: Any) -> bool:
        return False

    def __repr__(self) -> str:
        return f"<{self._inert_name}, which critlab does not act on>"


class InertModules:
    """Answers the import of any module inside `wandb`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        return ModuleSpec(name, self, is_package=True) if name.startswith("wandb.") else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = Inert(module.__name__).__getattr__
