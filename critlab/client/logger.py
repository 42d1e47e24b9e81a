"""A script's handle on its run. No fault of the network reaches its training."""

from __future__ import annotations

import multiprocessing
import multiprocessing.util
import os
import sys
import traceback
import uuid
from collections.abc import Mapping
from types import TracebackType
from typing import Any, Literal, Self

from critlab import limits
from critlab.client.config import as_setting
from critlab.client.sender import Sender
from critlab.client.transport import Transport
from critlab.code.points import scalar, whole_step
from critlab.errors import Unavailable
from critlab.schemas.outside import ExternalRun, Finish
from critlab.series import TRAIN_RETURN
from critlab.spec.values import MetricName, parse

_REMEMBERED_STEPS = 1000  # at which a further episode may still end
_IMPORTING_PROCESS = os.getpid()
# So that a process has one for a run, however often it is sent.
_LOGGERS: dict[str, RunLogger] = {}


class RunLogger:
    """What `Client.start_run` returns. Child processes may use it, also from a pickle."""

    def __init__(self, sender: Sender, owner: int | None) -> None:
        self._sender = sender
        self._owner = owner  # the process whose end is the run's end
        self._process: int | None = None  # the one that `_sender` works in
        self._in_with_block = False
        self._names: dict[str, str] = {}
        self._latest: dict[str, tuple[int, float]] = {}
        self._episodes: dict[int, tuple[float, int]] = {}  # the sum of returns, and their count
        _LOGGERS[sender.key] = self

    @property
    def id(self) -> str | None:
        """None until the server has answered."""
        return self._sender.run

    @property
    def step(self) -> int:
        """The highest step so far, also of the jobs that this one resumes."""
        return max([self._sender.resumed_at, *(step for step, _ in self._latest.values())])

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._sender.copy(),)

    def __enter__(self) -> Self:
        self._in_with_block = True
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        exits_cleanly = isinstance(error, SystemExit) and not error.code
        if error is None or exits_cleanly or self._owner != os.getpid():
            self.finish()
        elif isinstance(error, KeyboardInterrupt):
            self.finish("cancelled")
        else:
            self.finish("failed", "".join(traceback.format_exception_only(error)).strip())

    def log(self, metrics: Mapping[str, Any], step: int) -> None:
        """Values are numbers, or NumPy or torch scalars. Others are skipped, with a warning."""
        self._enter_process()
        if self._sender.is_closed:
            return self._sender.warn("The run has finished, so nothing more is logged.")
        for name, value in metrics.items():
            try:
                self._add(self._name(name), whole_step(step), float(scalar(value)))
            except (TypeError, ValueError, RuntimeError, OverflowError) as error:
                self._sender.warn(f"{name!r} is skipped: {error}", about=repr(name))
        if self._may_end_unannounced:
            self._sender.send_now()
        return None

    def finish(
        self,
        status: Literal["succeeded", "failed", "cancelled"] = "succeeded",
        error: str | None = None,
        *,
        timeout: float = 120,
    ) -> None:
        """Send what is left. What the server has not taken in time is saved, to be imported.

        A child that was given the run can fail or cancel it. Its success is only of its own part.
        """
        end = Finish.model_construct(status=status, error=error and error[:10_000])
        self._enter_process()
        ends_the_run = self._owner == os.getpid() or status != "succeeded"
        self._sender.close(end if ends_the_run else None, timeout)
        self._exit_hook.cancel()
        _LOGGERS.pop(self._sender.key, None)
        if not ends_the_run:
            self._process = None  # a pool's worker may be given the run again

    def _enter_process(self) -> None:
        """A child has neither its parent's thread nor its exit hook."""
        if self._process == os.getpid():
            return
        self._process = os.getpid()
        if self._owner != os.getpid():
            self._sender = self._sender.copy()
        self._sender.start(heartbeat=self._owner == os.getpid())
        # Unlike atexit, this runs in multiprocessing's children, and in a parent after they end.
        self._exit_hook = multiprocessing.util.Finalize(None, self._at_exit, exitpriority=-1)

    def _at_exit(self) -> None:
        self.__exit__(None, sys.exception() or getattr(sys, "last_value", None), None)

    @property
    def _may_end_unannounced(self) -> bool:
        """A pool kills its workers, and a forked child often leaves by os._exit."""
        if self._owner != os.getpid():
            return True
        is_child = os.getpid() != _IMPORTING_PROCESS or multiprocessing.parent_process() is not None
        return is_child and not self._in_with_block

    def _add(self, name: str, step: int, value: float) -> None:
        last, last_value = self._latest.get(name, (self._sender.resumed_at, value))
        if name == TRAIN_RETURN:
            total, count = self._episodes.get(step, (0.0, 0))
            self._episodes[step] = total + value, count + 1
            if len(self._episodes) > _REMEMBERED_STEPS:
                del self._episodes[next(iter(self._episodes))]
            value = (total + value) / (count + 1)
        elif step == last and repr(value) != repr(last_value):
            self._sender.warn(f"{name} has two values at step {step:,}; the later stays.", "twice")
        if step < last:
            text = f"{name} goes back from step {last:,} to {step:,}."
            self._sender.warn(f"{text} A point replaces an earlier one at its step.", "back")
        else:
            self._latest[name] = step, value
        self._sender.add(name, step, value)

    def _name(self, name: str) -> str:
        if name not in self._names:
            limits.check_metric_names(len(self._names) + 1)
            self._names[name] = parse(MetricName, name).root
        return self._names[name]


def start_logger(api: Transport, run: dict[str, Any]) -> RunLogger:
    run["config"] = {str(name): as_setting(value) for name, value in run["config"].items()}
    sender = Sender(api, parse(ExternalRun, run | {"heartbeat": True}), uuid.uuid4().hex)
    try:
        sender.open()  # a wrong token is raised here, before any training is spent
    except Unavailable as error:
        sender.warn(f"{error} Points are kept until it answers.")
    logger = RunLogger(sender, os.getpid())
    logger._enter_process()
    return logger


def _unpickled(sender: Sender) -> RunLogger:
    return _LOGGERS.get(sender.key) or RunLogger(sender, owner=None)
