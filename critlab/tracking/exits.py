"""How this process is ending, which Python does not tell its exit hooks."""

from __future__ import annotations

import builtins
import dis
import functools
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

_asked: list[SystemExit] = []  # the last exit that the main thread asked for


class UnseenExit(Exception):
    def __str__(self) -> str:
        return (
            "The script ended early, with a status that critlab could not see. Use the run in a "
            "`with`, or call its `finish`."
        )


@functools.cache
def watch_exit_calls() -> None:
    for module, name in ((sys, "exit"), (builtins, "exit"), (builtins, "quit")):
        if original := getattr(module, name, None):
            setattr(module, name, _watched(original))


def _watched(leave: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(leave)
    def watched(*status: Any, **named: Any) -> Any:
        try:
            return leave(*status, **named)
        except SystemExit as error:
            if threading.current_thread() is threading.main_thread():
                _asked[:] = [SystemExit(error.code)]
            raise

    return watched


class Ending:
    """Made while the program runs, and asked once it has ended."""

    def __init__(self) -> None:
        watch_exit_calls()
        _asked.clear()
        self._frame = _outermost_frame()

    def error(self) -> BaseException | None:
        """What ended it, unless it ran to its last line."""
        uncaught = sys.exc_info()[1] or getattr(sys, "last_value", None)
        if uncaught or not self._frame or _has_returned(self._frame):
            return uncaught
        return _asked[0] if _asked else UnseenExit()


def _outermost_frame() -> FrameType | None:
    """In a child of multiprocessing, that of its `run`."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame and frame.f_back:
        caller = frame.f_back.f_globals.get("__name__"), frame.f_back.f_code.co_name
        if caller == ("multiprocessing.process", "_bootstrap"):
            break
        frame = frame.f_back
    return frame


def _has_returned(frame: FrameType) -> bool:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_")
