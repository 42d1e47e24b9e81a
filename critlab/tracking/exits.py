"""How this process is ending, which Python does not tell its exit hooks.

From Python 3.12 on, every SystemExit is seen. Before that only a tracer would see them, and that
slows a training. There the exit functions are wrapped, and a `raise` is read from the script.
"""

from __future__ import annotations

import builtins
import dis
import functools
import re
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

_MONITORING: Any = getattr(sys, "monitoring", None)
_TOOLS = (3, 4)  # the ids that Python gives to no debugger, profiler or the like
_asked: list[SystemExit] = []  # the last exit that the main thread asked for


class UnseenExit(Exception):
    def __str__(self) -> str:
        return (
            "The script ended early, with a status that critlab could not see. Use the run in a "
            "`with`, or call its `finish`."
        )


class Ending:
    """Made while the program runs, and asked once it has ended."""

    def __init__(self) -> None:
        self._sees_all = _watch_every_exit()
        _asked.clear()
        self._frame = _outermost_frame()

    def error(self) -> BaseException | None:
        """What ended it, unless it ran to its last line."""
        uncaught = sys.exc_info()[1] or getattr(sys, "last_value", None)
        if uncaught or not self._frame or _last_operation(self._frame)[0].startswith("RETURN_"):
            return uncaught
        if not self._sees_all and _last_operation(self._frame) == ("RAISE_VARARGS", 1):
            return None if _raised_success(self._frame) else UnseenExit()
        return _asked[0] if _asked else UnseenExit()


@functools.cache
def watch_sys_exit() -> None:
    """Call it early, since `sys.exit(main())` finds its function before `main` runs."""
    if not _MONITORING:
        sys.exit = _watched(sys.exit)


@functools.cache
def _watch_every_exit() -> bool:
    """Gives whether a plain `raise` is seen too."""
    for tool in _TOOLS if _MONITORING else ():
        if _MONITORING.get_tool(tool) is None:
            _MONITORING.use_tool_id(tool, "critlab")
            _MONITORING.register_callback(tool, _MONITORING.events.PY_UNWIND, _on_unwind)
            _MONITORING.set_events(tool, _MONITORING.events.PY_UNWIND)
            return True
    watch_sys_exit()
    for name in {"exit", "quit"} & vars(builtins).keys():
        setattr(builtins, name, _watched(getattr(builtins, name)))
    return False


def _on_unwind(_code: CodeType, _offset: int, error: BaseException) -> None:
    if isinstance(error, SystemExit) and threading.current_thread() is threading.main_thread():
        _asked[:] = [SystemExit(error.code)]


class _Witness:
    """Lives as long as a SystemExit. If that goes while the script runs, it was caught."""

    def __init__(self, error: SystemExit) -> None:
        self._copy = SystemExit(error.code)
        _asked[:] = [self._copy]

    def __del__(self) -> None:
        if _asked and _asked[0] is self._copy and sys._getframe().f_back:
            _asked.clear()


def _watched(leave: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(leave)
    def watched(*status: Any, **named: Any) -> Any:
        try:
            return leave(*status, **named)
        except SystemExit as error:
            if threading.current_thread() is threading.main_thread():
                vars(error)["_critlab_witness"] = _Witness(error)
            raise

    return watched


def _outermost_frame() -> FrameType | None:
    """It is the script's, also under `python -m`. In a multiprocessing child, it is `run`'s."""
    frame = outermost = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__")
        if (module, frame.f_code.co_name) == ("multiprocessing.process", "_bootstrap"):
            break
        outermost = outermost if module == "runpy" else frame
    return outermost


def _last_operation(frame: FrameType) -> tuple[str, int]:
    operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return dis.opname[operation], argument


def _raised_success(frame: FrameType) -> bool:
    """Whether it raised SystemExit of 0, of nothing, or of a `main()` that can only give those."""
    done = " ".join(word for offset, word in _words(frame.f_code) if offset <= frame.f_lasti)
    found = re.search(r"=SystemExit (?:CALL |ZERO CALL |=(\w+) CALL CALL )?RAISE_VARARGS$", done)
    if not found or not found[1]:
        return bool(found)
    main = frame.f_locals.get(found[1])
    if not isinstance(main, FunctionType):
        return False
    body = " ".join(word for _, word in _words(main.__code__))
    return not re.search("(?<!ZERO )RETURN_|YIELD_", body)


def _words(code: CodeType) -> list[tuple[int, str]]:
    """Its bytecode by offset, spelt alike for Python 3.9 to 3.11. A `>` is where a jump lands."""
    words = []
    for each in dis.get_instructions(code):
        word = each.opname.replace("CALL_FUNCTION", "CALL")
        if word == "LOAD_NAME":
            word = f"={each.argval}"
        elif word == "LOAD_CONST" and repr(each.argval) in ("0", "None"):
            word = "ZERO"
        words += [(each.offset, ">")] * each.is_jump_target
        words += [(each.offset, word)] * (word not in ("PUSH_NULL", "PRECALL", "EXTENDED_ARG"))
    return words
