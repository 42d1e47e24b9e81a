"""A script's handle on its run. No fault of the network or the disk reaches its training."""

from __future__ import annotations

import base64
import multiprocessing
import multiprocessing.util
import os
import traceback
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal

from critlab.client.base import BaseClient
from critlab.client.config import run_request
from critlab.client.delivery import Warnings
from critlab.client.journal import FOLDER, Entry, Journal, folder
from critlab.client.sender import Sender
from critlab.client.transport import Transport
from critlab.code.secrets import masked
from critlab.errors import InvalidInput, Unavailable
from critlab.tracking.exits import Ending, UnseenExit
from critlab.tracking.values import is_averaged, sort_out

if TYPE_CHECKING:
    from typing import Self

Status = Literal["succeeded", "failed", "cancelled"]

_IMPORTING_PROCESS = os.getpid()
# So that a process has one for a run, however often it is sent.
_LOGGERS: dict[str, RunLogger] = {}


class Logging(BaseClient):
    def start_run(
        self,
        *,
        study: str,
        method: str,
        env: str,
        seed: int = 0,
        name: str | None = None,
        tags: Iterable[str] = (),
        config: Mapping[str, Any] | None = None,
        total_steps: int | None = None,
        resume: bool = False,
    ) -> RunLogger:
        """Log a run that trains in this process. Use it in a `with`.

        With `resume`, it goes on with the study's run of this method, config, task and seed, if
        there is one.
        """
        labels = {"study": study, "method": method, "env": env, "name": name}
        request = run_request(labels, seed, tags, config or {}, total_steps, resume)
        header = {"url": self.url, "key": uuid.uuid4().hex, "request": request, "is_part": False}
        logger = RunLogger(self._api, header, None, {})
        logger._start()
        return logger


class RunLogger:
    """What `Client.start_run` returns. Child processes may use it, also from a pickle."""

    def __init__(self, api: Transport, header: Entry, path: Path | None, opened: Entry) -> None:
        self._api, self._header, self._path, self._known = api, header, path, opened
        self._warn = Warnings()
        self._owner: int | None = None  # the process whose end is the run's end
        self._process: int | None = None  # the one that the journal and the sender are for
        self._journal: Journal | None = None
        self._sender: Sender | None = None  # a child that shares its parent's journal has none
        self._in_with_block = self._is_finished = False
        self._latest: dict[str, tuple[int, float]] = {}
        _LOGGERS[header["key"]] = self

    @property
    def id(self) -> str | None:
        """None until the server has answered."""
        return self._opened.get("run")

    @property
    def step(self) -> int:
        """The highest step so far, also of the jobs that this one resumes."""
        return max([self._opened.get("step", 0), *(step for step, _ in self._latest.values())])

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._api, self._header, self._path, self._opened)

    def __enter__(self) -> Self:
        self._in_with_block = True
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        exits_cleanly = isinstance(error, SystemExit) and error.code in (None, 0)
        if error is None or exits_cleanly or self._owner != os.getpid():
            self.finish()
        elif isinstance(error, KeyboardInterrupt):
            self.finish("cancelled")
        elif isinstance(error, UnseenExit):
            self._warn(str(error))
            self.finish("failed", str(error))
        else:
            self.finish("failed", "".join(traceback.format_exception_only(type(error), error)))

    def log(self, metrics: Mapping[str, Any], step: int) -> None:
        """Values are numbers, NumPy or torch scalars, `critlab.Image`s and `critlab.Video`s.

        The keys of nested dicts are joined with "/". Anything else is skipped, with a warning.
        """
        logged = sort_out(metrics, step, self._warn)
        for name, value in logged.numbers.items():
            self._watch_steps(name, logged.step, value)
        if logged.numbers:
            self._record({"step": logged.step, "values": logged.numbers})
        for name, media in logged.media.items():
            content = base64.b64encode(media.content).decode()
            self._record({"file": media.path(name, logged.step), "content": content})

    def save(self, file: str | os.PathLike[str], name: str | None = None) -> None:
        """Keep a file, such as a model, with the run. It is read when it is sent."""
        self._record({"file": name or Path(file).name, "source": os.path.abspath(file)})

    def finish(
        self, status: Status = "succeeded", error: str | None = None, *, timeout: float = 0
    ) -> None:
        """Send what is left. If the service is away for `timeout` seconds, that stays on disk.

        A child that was given the run can fail or cancel it. Its success is only of its own part.
        """
        if status not in ("succeeded", "failed", "cancelled"):
            raise InvalidInput(f"{status!r} is no status.", "Give succeeded, failed or cancelled.")
        if self._is_finished:
            return
        ends_the_run = self._owner == os.getpid() or status != "succeeded"
        if ends_the_run:
            text = error and masked(str(error).strip()[:9000])
            self._record({"end": {"status": status, "error": text}})
        if self._process == os.getpid() and self._sender:
            self._exit_hook.cancel()
            self._sender.close(timeout)
        elif self._process == os.getpid() and self._journal:
            self._journal.close()
        # Otherwise a pool's worker may be given the run again.
        self._is_finished, self._process = ends_the_run, None
        _LOGGERS.pop(self._header["key"], None)

    @property
    def _opened(self) -> Entry:
        return (self._sender and self._sender.delivery.opened) or self._known

    def _start(self) -> None:
        try:
            journal = Journal.create(self._header)
        except OSError as error:
            fix = f"Name a folder that can be written to in {FOLDER}."
            raise InvalidInput(f"Points cannot be kept on disk: {error}.", fix) from None
        self._owner = self._process = os.getpid()
        self._journal, self._header, self._path = journal, journal.header, journal.path
        if journal.path.parent != folder():
            self._warn(f"{folder()} cannot be written to, so points go by {journal.path}.")
        sender = Sender(self._api, journal, self._warn)
        try:
            sender.open()  # a wrong token is raised here, before any training is spent
        except Unavailable as error:
            self._warn(f"{error} {sender.kept()}", about=type(error).__name__)
        except BaseException:
            sender.abandon()
            raise
        self._send_with(sender)

    def _send_with(self, sender: Sender) -> None:
        self._sender, ending = sender, Ending()
        sender.start()
        # Unlike atexit, this runs in multiprocessing's children, and in a parent after they end.
        self._exit_hook = multiprocessing.util.Finalize(
            None, lambda: self.__exit__(None, ending.error(), None), exitpriority=-1
        )

    def _record(self, entry: Entry) -> None:
        if self._is_finished:
            return self._warn("The run has finished, so nothing more is logged.")
        try:
            journal = self._journal_of_this_process()
        except OSError as error:
            return self._warn(f"This process's points are lost: {error}")
        journal.append(entry)
        if journal.problem:
            self._warn(f"{journal.path} takes no more: {journal.problem}. A kill now loses points.")
        if not self._sender and (journal.problem or journal.is_removed()):
            self._path = self._process = None  # no one will read it, so this child sends its own
            return self._record(entry)
        if self._sender and self._may_end_unannounced:
            self._sender.send_now()
        return None

    def _journal_of_this_process(self) -> Journal:
        """A child writes to its parent's, if it can. On another machine it has one of its own."""
        if self._process != os.getpid() or not self._journal:
            self._known, self._sender = self._opened, None
            self._journal = Journal.join(self._path, self._header) if self._path else None
            if not self._journal:
                header = {**self._header, "is_part": True, "opened": self._known}
                self._journal = Journal.create(header)
                self._send_with(Sender(self._api, self._journal, self._warn))
            self._process = os.getpid()
        return self._journal

    @property
    def _may_end_unannounced(self) -> bool:
        """A pool kills its workers, and a forked child often leaves by os._exit."""
        if self._owner != os.getpid():
            return True
        is_child = os.getpid() != _IMPORTING_PROCESS or multiprocessing.parent_process() is not None
        return is_child and not self._in_with_block

    def _watch_steps(self, name: str, step: int, value: float) -> None:
        last, last_value = self._latest.get(name, (step, value))
        if name not in self._latest and step < (resumed := self._opened.get("step", 0)):
            text = f"{name} goes back from step {resumed:,} to {step:,}."
            self._warn(f"{text} The earlier job's points from there on are replaced.", "resumed")
        if step == last and repr(value) != repr(last_value) and not is_averaged(name):
            self._warn(f"{name} has two values at step {step:,}; the later stays.", "twice")
        if step < last:
            text = f"{name} goes back from step {last:,} to {step:,}."
            self._warn(f"{text} A point replaces an earlier one at its step.", "back")
        else:
            self._latest[name] = step, value


def _unpickled(api: Transport, header: Entry, path: Path | None, opened: Entry) -> RunLogger:
    return _LOGGERS.get(header["key"]) or RunLogger(api, header, path, opened)
