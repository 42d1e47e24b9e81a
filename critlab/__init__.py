"""An experiment service for reinforcement learning.

The names in `__all__`, `critlab.reference`, `critlab.wandb` and `critlab.sb3.CritlabCallback` are
public. The rest is internal.
"""

import importlib
from typing import TYPE_CHECKING

from critlab.errors import (
    AccessDenied,
    Conflict,
    CritlabError,
    InvalidInput,
    NotFound,
    Unavailable,
)
from critlab.tracking import exits as _exits

if TYPE_CHECKING:
    from critlab.client import Client
    from critlab.policy import load_policy
    from critlab.spec import RunSpec, StudySpec
    from critlab.tracking.evaluation import evaluate
    from critlab.tracking.media import Image, Video
    from critlab.tracking.points import log

__all__ = [
    "AccessDenied",
    "Client",
    "Conflict",
    "CritlabError",
    "Image",
    "InvalidInput",
    "NotFound",
    "RunSpec",
    "StudySpec",
    "Unavailable",
    "Video",
    "evaluate",
    "load_policy",
    "log",
]

# Loaded on first use, so that a robot that only runs a policy needs no HTTP client.
_MODULES = {
    "Client": "client",
    "Image": "tracking.media",
    "RunSpec": "spec",
    "StudySpec": "spec",
    "Video": "tracking.media",
    "evaluate": "tracking.evaluation",
    "load_policy": "policy",
    "log": "tracking.points",
}

_exits.watch_sys_exit()


def __getattr__(name: str) -> object:
    if name in ("reference", "wandb"):
        return importlib.import_module(f"critlab.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'critlab' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"critlab.{_MODULES[name]}"), name)
    return globals()[name]
