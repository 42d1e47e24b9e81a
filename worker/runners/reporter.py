"""How a runner speaks for the runs of its job that have not ended."""

import time

from critlab.records import Assignment, Emit, Ended, Job, Kept, Notice, Outcome, Record
from critlab.worker.masking import masked
from critlab.worker.runners.printed import without_colours

BEAT_SECONDS = 1


class Reporter:
    def __init__(self, job: Job, emit: Emit, stop: set[str]) -> None:
        self.runs: dict[str, Assignment] = {each.run: each for each in job.runs}
        self._emit, self._stop = emit, stop
        self._sent: set[tuple[str, str]] = set()
        self._last_beat = time.monotonic()

    @property
    def told_to_stop(self) -> list[str]:
        return [run for run in self.runs if run in self._stop]

    @property
    def all_told_to_stop(self) -> bool:
        return len(self.told_to_stop) == len(self.runs)

    def emit(self, record: Record) -> None:
        if record.run not in self.runs:
            return
        if isinstance(record, Notice):
            record = record.model_copy(update={"text": _plain(record.text)})
        if isinstance(record, Ended):
            record = record.model_copy(update={"error": record.error and _plain(record.error)})
            del self.runs[record.run]
        self._emit(record)

    def notify(self, text: str, run: str | None = None) -> None:
        """Once, to one run or to all."""
        for each in [run] if run else self.runs:
            if (each, text) not in self._sent:
                self._sent.add((each, text))
                self.emit(Notice(run=each, text=text))

    def withdraw(self, text: str, run: str | None = None) -> None:
        for each in [run] if run else self.runs:
            if (each, text) in self._sent:
                self._sent.remove((each, text))
                self.emit(Notice(run=each, text=text, withdrawn=True))

    def beat(self) -> None:
        """Say that files are being stored, so that the run is not taken to hang."""
        if time.monotonic() - self._last_beat > BEAT_SECONDS:
            self._last_beat = time.monotonic()
            for run in self.runs:
                self.emit(Kept(run=run))

    def end(self, outcome: Outcome, error: str | None = None, run: str | None = None) -> None:
        for each in [run] if run else list(self.runs):
            self.emit(Ended(run=each, outcome=outcome, error=error))


def _plain(text: str) -> str:
    return masked(without_colours(text))
