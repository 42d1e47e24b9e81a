"""What `import wandb` gives in a command.

Where the real library can work, the script gets that, and critlab hears what it logs. Otherwise it
gets `critlab.wandb`, so that it neither asks for a key nor fails for lack of one.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import netrc
import os
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import critlab.wandb
from critlab.tracking.variables import STAND_INS
from critlab.wandb.destinations import SEED_KEYS
from critlab.wandb.inert import InertModules
from critlab.wandb.media import Image, Video
from critlab.wandb.runs import Run

_HEARD = ("log", "define_metric", "save", "finish")
_twins: dict[str, Run] = {}  # by the id of the real run


def answer() -> None:
    if (spec := _real_library()) and spec.loader and _can_work():
        sys.modules["wandb"] = real = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(real)
        _listen_to(real)
    else:
        sys.meta_path.insert(0, InertModules())
        sys.modules["wandb"] = critlab.wandb


def _real_library() -> ModuleSpec | None:
    ours = os.path.realpath(STAND_INS)
    return PathFinder.find_spec("wandb", [x for x in sys.path if os.path.realpath(x) != ours])


def _can_work() -> bool:
    mode = os.environ.get("WANDB_MODE")
    if mode in ("offline", "dryrun", "disabled"):
        return mode != "disabled"
    host = urlsplit(os.environ.get("WANDB_BASE_URL") or "//api.wandb.ai").netloc
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        if host in netrc.netrc(os.environ.get("NETRC")).hosts:
            return True
    return any(map(os.environ.get, ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")))


def _listen_to(real: ModuleType) -> None:
    """On the class, so that it holds for a run that a child process is given."""
    kind = importlib.import_module("wandb.sdk.wandb_run").Run
    for name in _HEARD:
        setattr(kind, name, _heard(name, getattr(kind, name)))
    original = real.init

    @functools.wraps(original)
    def init(*arguments: Any, **options: Any) -> Any:
        run = original(*arguments, **options)
        for name in _HEARD:
            if name in vars(run):  # a disabled run has functions of its own, which do nothing
                idle = vars(run)[name]
                method = _heard(name, lambda _, *a, idle=idle, **k: idle(*a, **k))
                vars(run)[name] = functools.partial(method, run)
                if getattr(real, name) is idle:
                    setattr(real, name, vars(run)[name])
        return run

    vars(real)["init"] = init


def _heard(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def heard(run: Any, *arguments: Any, **options: Any) -> Any:
        result = method(run, *arguments, **options)
        if run.id not in _twins:
            _twins[run.id] = Run({"id": run.id}, pass_over=lambda _: None)
        twin = _twins.pop(run.id) if name == "finish" else _twins[run.id]
        twin.config.update({key: run.config[key] for key in SEED_KEYS if key in run.config})
        getattr(twin, name)(*map(_ours, arguments), **_ours(options))
        return result

    return heard


def _ours(value: Any) -> Any:
    """The real library's images and videos hold the path of a file."""
    if isinstance(value, Mapping):
        return {key: _ours(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_ours(each) for each in value]
    kind = {"Image": Image, "Video": Video}.get(type(value).__name__)
    return kind(value._path) if kind and getattr(value, "_path", None) else value
