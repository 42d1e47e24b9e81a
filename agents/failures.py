"""Why a run failed, in words for its owner, and whether the method or the machinery is to blame."""

import errno
import logging
import re
import sys
import traceback
from concurrent.futures import BrokenExecutor
from pathlib import Path

from critlab.agents.envs.task import TaskError
from critlab.artifacts import StoreAway
from critlab.errors import Conflict, CritlabError, Unavailable
from critlab.faults import machinery_fault
from critlab.records import Ended, Outcome

log = logging.getLogger(__name__)

TRACEBACK_CHARACTERS = 6000
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)


class Diverged(Exception):
    def __init__(self, step: int, what: str) -> None:
        super().__init__(step, what)

    def __str__(self) -> str:
        step, what = self.args
        return f"diverged at step {step}: {what} is not finite. Lower the learning rates."


def explain_failure(error: BaseException, own_code: bool) -> tuple[Outcome, str]:
    """A run is `lost` where it might have succeeded on another machine, or another day."""
    if away := next((each for each in _chain(error) if isinstance(each, StoreAway)), None):
        return "waiting", str(away)
    blame: Outcome = "lost" if any(_is_machinery(x, own_code) for x in _chain(error)) else "failed"
    if isinstance(error, TaskError):  # the task's fault, which says nothing of the method
        cause = error.__cause__
        return "lost", f"{error}\n\n{_traceback(cause)}" if cause else str(error)
    if isinstance(error, CritlabError | Diverged):
        return blame, str(error)
    text = f"{type(error).__name__}: {error}"
    if own_code:
        details = f"\n\n{_traceback(error)}"
    else:
        log.error("Training failed.", exc_info=error)
        details = ""
    if out_of_memory(error):
        return "lost", f"out of memory ({text}). Lower buffer_size, batch_size or hidden.{details}"
    if isinstance(error, ModuleNotFoundError):
        return "lost", f"{text}. Install it for the Python that trains, {sys.executable}.{details}"
    return blame, text[:1000] + details


def _chain(error: BaseException) -> list[BaseException]:
    """The error, and those that it was raised from: libraries and users' code wrap a fault."""
    chain = [error]
    while (cause := chain[-1].__cause__) and cause not in chain:
        chain.append(cause)
    return chain


def _is_machinery(error: BaseException, own_code: bool) -> bool:
    if isinstance(error, Unavailable | Conflict | BrokenExecutor):
        return True
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return True
    # A user's code can cause an illegal access itself. A built-in method's settings cannot.
    on_the_card = not own_code and re.search("CUDA error|CUBLAS_STATUS|cuDNN error", str(error))
    return bool(on_the_card or machinery_fault(str(error)))


def ended_by(run: str, error: BaseException, own_code: bool) -> Ended:
    outcome, reason = explain_failure(error, own_code)
    return Ended(run=run, outcome=outcome, error=reason, out_of_memory=out_of_memory(error))


def out_of_memory(error: BaseException) -> bool:
    signs = "out of memory|can't allocate memory|CUBLAS_STATUS_ALLOC_FAILED"
    return isinstance(error, MemoryError) or bool(re.search(signs, str(error)))


def _traceback(error: BaseException) -> str:
    """From the first line of the user's that ran, with their files named as they name them."""
    described = traceback.TracebackException.from_exception(error)
    folder, ours = f"{Path.cwd()}/", (str(Path(__file__).parents[1]), "<frozen")
    frames = described.stack
    theirs = [
        number
        for number, frame in enumerate(frames)
        if frame.filename.startswith(folder) and not frame.filename.startswith(ours)
    ]
    del frames[: min(theirs, default=0)]
    return "".join(described.format()).replace(f'File "{folder}', 'File "')[-TRACEBACK_CHARACTERS:]
