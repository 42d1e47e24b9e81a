"""Reads the logs that a running script writes under its folder, as they grow."""

import dataclasses
import io
import logging
import math
import re
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from critlab import limits
from critlab.errors import InvalidInput
from critlab.importers import paths
from critlab.importers.account import Account, listing
from critlab.importers.assembly.files import whole_logs
from critlab.importers.assembly.merging import merge
from critlab.importers.cells import encodable
from critlab.importers.following.files import FollowedFiles, seed_of_log
from critlab.importers.log import Log, NotALog, Question, errors_about
from critlab.importers.mapping import AppliedMapping
from critlab.importers.readers.archives import Unpacker
from critlab.importers.readers.events import EventReader
from critlab.importers.readers.formats import read_logs
from critlab.series import RETURN, TRAIN_RETURN, Series
from critlab.spec.mapping import LogMapping

_LINES = re.compile(r"\.(csv|tsv|txt|log|out)$", re.IGNORECASE)  # the last may be half written
_SHARE_OF_A_CORE = 0.02
_SORTED_OUT = 40  # where logs contradict each other, this many are tried one by one
_NO_SCORE = "no metric has this name"


class Unsettled(NamedTuple):
    """A file that looks like a log but gave no score, and the options that may read it."""

    file: str
    reason: str
    options: dict[str, object]


class LogFollower:
    """All logs under the folder are one training. Those that are there at the start are not its."""

    def __init__(
        self,
        folder: Path,
        score: str | None,
        first_step: int = 0,
        rules: Sequence[Mapping[str, Any]] = (),
        wanted: Callable[[str], bool] = lambda path: True,
        seed: int | None = None,
    ) -> None:
        """`first_step` is where a resumed script goes on, which a new monitor file cannot say.

        Each of the `rules` has a `file` pattern and the fields of a `LogMapping`. With a `seed`,
        only the files and rows that name that seed are taken.
        """
        self.notices: list[str] = []
        self.replaced: set[str] = set()  # metrics that lost points: the last poll gave them whole
        self._first_step, self._seed = first_step, seed
        self._default = LogMapping(value_column=score)
        self._files = FollowedFiles(folder, rules, score, wanted, seed)
        self._versions = self._files.versions()
        self._old_files = set(self._versions)
        self._is_resumed = first_step > 0
        if any(name.endswith("monitor.csv") for name in self._versions):
            self._first_step = 0  # it holds the earlier episodes
        self._event_readers: dict[str, EventReader] = {}
        self._logs: dict[str, list[Log]] = {}
        self._unread: dict[str, InvalidInput] = {}
        self._refusal: InvalidInput | None = None
        self._reported: dict[str, Series] = {}
        self._next_poll = -math.inf
        self._has_succeeded = False

    @property
    def tags(self) -> set[str]:
        """As they were logged, which is how `score` names them."""
        return {name for logs in self._logs.values() for log in logs for name in log.metrics}

    @property
    def unsettled(self) -> list[Unsettled]:
        found = [_unsettled(name, error) for name, error in self._unread.items()]
        if self._refusal:
            file = self._refusal.problems[0].field or next(iter(self._logs), "")
            found.insert(0, _unsettled(file, self._refusal))
        if self._reported.keys() & {RETURN, TRAIN_RETURN}:
            return found[: bool(self._refusal)]
        for name, logs in self._logs.items():
            tags = [tag for log in logs for tag in log.metrics]
            if tags and all(each.file != name for each in found):
                likely = [tag for tag in tags if re.search("re[wt]|score|succ", tag.lower())]
                reason = f"None of {listing(tags)} is known as a return."
                found.append(Unsettled(name, reason, {"value_column": (likely or tags)[0]}))
        return found

    def poll(self, final: bool = False, succeeded: bool = False) -> dict[str, Series]:
        """The points that are new or have changed. Only a `final` poll is never put off.

        A last line with no end may be half written, so it counts only once the script `succeeded`.
        """
        self._has_succeeded = succeeded
        self.replaced = set()
        if not final and time.monotonic() < self._next_poll:
            return {}
        began = time.thread_time()
        files = self._files.versions()
        again = {name for name in {*self._logs, *self._unread} if final and _LINES.search(name)}
        changed = {n: v for n, v in files.items() if self._versions.get(n) != v or n in again}
        with np.errstate(all="ignore"):
            for name, version in sorted(changed.items(), key=lambda file: file[1][1]):
                if self._read(name, version[0], final):
                    self._versions[name] = version
            points = self._new_points(final) if changed or final else {}
        self._next_poll = time.monotonic() + (time.thread_time() - began) / _SHARE_OF_A_CORE
        return points

    def _read(self, name: str, size: int, final: bool) -> bool:
        """False if it must be read again, though it has not changed."""
        if name.endswith(".db") and not final:
            return False  # MLflow takes seconds to read it
        try:
            self._logs[name] = self._logs_in(name, size)
            self._unread.pop(name, None)
        except InvalidInput as error:
            is_a_log = self._files.is_surely_a_log(name) or name in self._logs
            if (
                isinstance(error, Question)
                or not isinstance(error, NotALog)
                or self._files.rule_for(name)
            ):
                self._unread[name] = error.with_traceback(None)
            if final and is_a_log and name in self._unread:
                self._add_notice(str(error))
        except OSError:
            return False  # the script is replacing it
        except Exception as error:  # no file that a script writes may end its training
            logging.getLogger(__name__).exception("%s could not be read", name)
            self._add_notice(f"{name} could not be read: {error!r}.")
        return True

    def _logs_in(self, name: str, size: int) -> list[Log]:
        rule = self._files.rule_for(name)
        given = rule.mapping if rule else self._default
        if self._is_resumed or name in self._old_files:
            given = given.model_copy(update={"resumed": True})
        mapping, path = AppliedMapping(given), self._files.folder / name
        if "tfevents" in path.name:
            reader = self._event_readers.get(name)
            if reader is None or size < reader.offset:
                reader = self._event_readers[name] = EventReader(name, mapping)
            with errors_about(name), path.open("rb") as file:
                reader.read(file)
                return reader.logs()
        if size > limits.UPLOAD_BYTES:
            raise NotALog("It is too large to be a log.", field=name)
        if _LINES.search(name) and not self._has_succeeded:
            data = path.read_bytes()
            return read_logs(name, io.BytesIO(data[: data.rfind(b"\n") + 1]), mapping)
        if name.endswith(".gz"):
            with tempfile.TemporaryDirectory() as folder:
                inner, *_ = Unpacker(Path(folder), Account()).files(name, path)
                with inner.open() as file:
                    return read_logs(inner.name, file, mapping)
        with path.open("rb") as file:
            return read_logs(name, file, mapping)

    def _new_points(self, final: bool) -> dict[str, Series]:
        account = Account()
        first = sorted(
            self._logs,
            key=lambda n: (not self._files.rule_for(n), not self._files.is_surely_a_log(n)),
        )
        logs = [log for name in first for log in self._logs[name] if log.kind != "settings"]
        logs = [log for log in whole_logs(logs, account) if log.metrics and self._is_its_own(log)]
        metrics = self._merged(logs, account)
        if final:  # until then, their counts would change with each poll
            for notice in [*account.notices(), *self._idle_rules()]:
                self._add_notice(notice)
        for name in metrics.keys() & self._reported.keys():
            if not np.isin(self._reported[name].steps, metrics[name].steps, True).all():
                self.replaced.add(name)
                del self._reported[name]
        new = {name: _changes(self._reported.get(name), each) for name, each in metrics.items()}
        self._reported |= metrics
        return {name: series for name, series in new.items() if len(series.steps)}

    def _is_its_own(self, log: Log) -> bool:
        if paths.is_spread("".join(paths.identifying_words(paths.stem_of(log.file))[-1:])):
            return False
        return self._seed is None or seed_of_log(log) == self._seed

    def _merged(self, logs: list[Log], account: Account) -> dict[str, Series]:
        """What an import would refuse is told, and then as much as is sound is taken."""
        self._refusal = None
        metrics: dict[str, Series] = {}
        try:
            merged = merge(logs, own := Account(), self._first_step)
            metrics = merged.metrics
            account.include(own)
            merged.check_steps()
        except InvalidInput as error:
            self._refusal = error.with_traceback(None)
            seeds = sorted({seed for log in logs if (seed := seed_of_log(log)) is not None})
            if len(seeds) > 1:
                cause = f"The script writes the logs of seeds {listing(seeds)}."
                self._refusal = InvalidInput(
                    cause, "To make each a run, give its command `{seeds}`."
                )
            file = self._refusal.problems[0].field
            asks_for_a_score = isinstance(error, Question) and "value_column" in error.answer
            # The script may log its score otherwise. If not, `unsettled` has the question.
            if not (asks_for_a_score and file and not self._files.is_surely_a_log(file)):
                self._add_notice(str(self._refusal))
        return metrics or self._as_far_as_sound(logs)

    def _as_far_as_sound(self, logs: list[Log]) -> dict[str, Series]:
        taken: list[Log] = []
        metrics: dict[str, Series] = {}
        for log in logs[:_SORTED_OUT]:
            for each in (log, _without_a_score(log)) if len(logs) == 1 or not taken else (log,):
                try:
                    metrics = merge([*taken, each], Account(), self._first_step).metrics
                except InvalidInput:
                    continue
                taken.append(each)
                break
        return metrics

    def _idle_rules(self) -> list[str]:
        """The script has ended, so a rule or a column that nothing matched never will be."""
        found = []
        for rule in self._files.rules:
            names = [
                name for name in {*self._logs, *self._unread} if self._files.rule_for(name) is rule
            ]
            logs = [log for name in names for log in self._logs.get(name, ())]
            if not names:
                found.append(f"The script wrote no file like {rule.pattern}.")
            for option, name in logs[0].mapping.unmatched() if logs else ():
                is_idle = all((option, name) in log.mapping.unmatched() for log in logs)
                if is_idle and name != getattr(self._default, option):
                    tags = (tag for log in logs for tag in log.metrics)
                    found.append(" ".join(logs[0].mapping.no_such_column(option, tags, name)))
        return found

    def _add_notice(self, notice: str) -> None:
        if (notice := _in_a_specs_words(notice)) not in self.notices:
            self.notices.append(notice)


def _without_a_score(log: Log) -> Log:
    """For a log in which it is unclear which metric is the score."""
    given = log.mapping.given.model_copy(update={"value_column": _NO_SCORE})
    return dataclasses.replace(log, mapping=AppliedMapping(given))


def _unsettled(file: str, error: InvalidInput) -> Unsettled:
    answer = error.answer if isinstance(error, Question) else {}
    return Unsettled(file, _in_a_specs_words(error.problems[0].cause), answer)


def _in_a_specs_words(text: str) -> str:
    text = text.replace("--value-column", "`score`").replace("--split-seeds", "`{seeds}`")
    return re.sub(
        r"(?<= )--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", f" {encodable(text)}"
    )[1:]


def _changes(old: Series | None, new: Series) -> Series:
    if old is None:
        return new
    index = np.searchsorted(old.steps, new.steps).clip(max=len(old.steps) - 1)
    same_bits = old.values[index].view(np.int64) == new.values.view(np.int64)
    return new.where((old.steps[index] != new.steps) | ~same_bits)
