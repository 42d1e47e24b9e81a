"""Reads the logs that a running script writes under its folder, as they grow."""

import io
import math
import os
import re
import time
from pathlib import Path

import numpy as np

from critlab.errors import InvalidInput
from critlab.importers.assembly.merging import merge
from critlab.importers.log import Log, NotALog
from critlab.importers.readers.events import EventReader
from critlab.importers.readers.formats import errors_about, read_logs
from critlab.schemas.outside import ImportOptions
from critlab.series import Series

_FOLLOWED = re.compile(r"tfevents|(monitor\.csv|progress\.(csv|txt|json)|evaluations\.npz)$")
_SHARE_OF_A_CORE = 0.02


class LogFollower:
    """All logs under the folder are one training. Those that are there at the start are not its."""

    def __init__(self, folder: Path, score: str | None, first_step: int = 0) -> None:
        """`first_step` is where a resumed script goes on, which a new monitor file cannot say."""
        self.notices: list[str] = []
        self.replaced: set[str] = set()  # metrics that lost points: the last poll gave them whole
        self._folder, self._first_step = folder, first_step
        self._options = ImportOptions(study="followed", value_column=score)
        self._versions = self._list_files()
        if any(name.endswith("monitor.csv") for name in self._versions):
            self._first_step = 0  # it holds the earlier episodes
        self._event_readers: dict[str, EventReader] = {}
        self._logs: dict[str, list[Log]] = {}
        self._reported: dict[str, Series] = {}
        self._next_poll = -math.inf

    @property
    def tags(self) -> set[str]:
        """As they were logged, which is how `score` names them."""
        return {name for logs in self._logs.values() for log in logs for name in log.metrics}

    def poll(self, final: bool = False) -> dict[str, Series]:
        """The points that are new or have changed. Only a `final` poll is never put off."""
        self.replaced = set()
        if not final and time.monotonic() < self._next_poll:
            return {}
        began = time.thread_time()
        changed = {n: v for n, v in self._list_files().items() if self._versions.get(n) != v}
        for name, version in sorted(changed.items(), key=lambda file: file[1][1]):
            if self._read(name, version[0], final):
                self._versions[name] = version
        points = self._new_points(final) if changed or final else {}
        self._next_poll = time.monotonic() + (time.thread_time() - began) / _SHARE_OF_A_CORE
        return points

    def _list_files(self) -> dict[str, tuple[int, int]]:
        """The size and time of each."""
        found = {}
        for folder, _, names in os.walk(self._folder):
            for path in (Path(folder, name) for name in names if _FOLLOWED.search(name)):
                try:
                    if path.is_file():
                        status = path.stat()
                        name = path.relative_to(self._folder).as_posix()
                        found[name] = status.st_size, status.st_mtime_ns
                except OSError:
                    continue  # the script has just removed it
        return found

    def _read(self, name: str, size: int, final: bool) -> bool:
        """False if it must be read again, as a file that is half written."""
        path = self._folder / name
        try:
            with errors_about(name):
                if "tfevents" in path.name:
                    self._logs[name] = self._read_events(name, size)
                    return True
                data = path.read_bytes()
                if path.suffix != ".npz":
                    data = data[: data.rfind(b"\n") + 1]
                self._logs[name] = read_logs(name, io.BytesIO(data), self._options)
        except NotALog:
            pass  # it has only its header so far
        except (InvalidInput, OSError) as error:
            if final:
                self._add_notice(str(error))
            return False
        return True

    def _read_events(self, name: str, size: int) -> list[Log]:
        reader = self._event_readers.get(name)
        if reader is None or size < reader.offset:
            reader = self._event_readers[name] = EventReader(name)
        with (self._folder / name).open("rb") as file:
            reader.read(file)
        return reader.logs()

    def _new_points(self, final: bool) -> dict[str, Series]:
        logs = [log for each in self._logs.values() for log in each]
        notices = [f"{log.file}: {notice}" for log in logs for notice in log.notices]
        metrics = self._merged(logs, notices)
        if final:  # until then, their counts would change with each poll
            for notice in notices:
                self._add_notice(notice)
        for name in metrics.keys() & self._reported.keys():
            if not np.isin(self._reported[name].steps, metrics[name].steps, True).all():
                self.replaced.add(name)
                del self._reported[name]
        new = {name: _changes(self._reported.get(name), each) for name, each in metrics.items()}
        self._reported |= metrics
        return {name: series for name, series in new.items() if len(series.steps)}

    def _merged(self, logs: list[Log], notices: list[str]) -> dict[str, Series]:
        """What an import would refuse is told, and then as much as is sound is taken."""
        unscored = self._options.model_copy(update={"value_column": "no metric has this name"})
        attempts = [(logs[:count], self._options) for count in range(len(logs), 0, -1)]
        attempts.append((logs, unscored))  # where it is unclear which metric is the score
        for number, (some, options) in enumerate(attempts):
            try:
                return merge(some, options, notices, self._first_step).metrics
            except InvalidInput as error:
                if number == 0:
                    self._add_notice(str(error))
        return {}

    def _add_notice(self, notice: str) -> None:
        notice = notice.replace("--value-column", "`score`")
        if notice not in self.notices:
            self.notices.append(notice)


def _changes(old: Series | None, new: Series) -> Series:
    if old is None:
        return new
    index = np.searchsorted(old.steps, new.steps).clip(max=len(old.steps) - 1)
    same_bits = old.values[index].view(np.int64) == new.values.view(np.int64)
    return new.where((old.steps[index] != new.steps) | ~same_bits)
