"""A local folder that stands in for the artifact store, on a worker that cannot reach that.

A runner finds there what its runs begin from, and writes there as it would to the store. So it
holds no token, and never waits for the network. A record that names files is held back until they
have been sent, and a file is deleted here once it has been.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from critlab.artifacts import Artifacts, File
from critlab.code import storage
from critlab.code.archive import Snapshot
from critlab.errors import Conflict, CritlabError, Unavailable
from critlab.protocol import Coordinator, Lease, files_in, snapshots_in
from critlab.records import Assignment, Ended, Notice, Progress, Record, Saved, Started
from critlab.worker.reporter import Reporter

log = logging.getLogger(__name__)

RETRY_SECONDS = (0.5, 5)  # at first, and at most


class Stage:
    def __init__(
        self, folder: Path, runs: list[Assignment], coordinator: Coordinator, reporter: Reporter
    ) -> None:
        self._folder, self._coordinator, self._reporter = folder, coordinator, reporter
        self._runs = {each.run: each for each in runs}
        self._stored = {each.run: {file["path"] for file in files_in(each)} for each in runs}
        self._held: deque[Record] = deque()  # the first is being sent
        self._changed, self._closed = threading.Condition(), threading.Event()
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def fetch(self, is_wanted: Callable[[], bool]) -> None:
        """Bring the runs' code and checkpoints here, for as long as they are wanted."""
        first = next(iter(self._runs.values()))
        for code in snapshots_in(first.spec):
            data = self._coordinator.code(self._lease(first.run), code)
            storage.store(Artifacts(str(self._folder)), Snapshot.from_zip(data))
        for run, assignment in self._runs.items():
            (self._folder / run).mkdir()
            for path, file in {each["path"]: each for each in files_in(assignment)}.items():
                with (self._folder / run / path).open("wb") as target:
                    for block in self._coordinator.download(self._lease(run), file):
                        if not is_wanted():
                            return
                        target.write(block)

    def put(self, record: Record) -> None:
        """Points and notices need no file, and pass the records that are held."""
        if isinstance(record, Started):
            self._delete(record.run, {file["path"] for file in files_in(self._runs[record.run])})
        with self._changed:
            is_behind = any(each.run == record.run for each in self._held)
            if isinstance(record, Progress | Notice) or not (is_behind or self._unsent(record)):
                self._reporter.put(record)
                return
            if isinstance(record, Saved):
                self._drop_outdated(record)
            self._held.append(record)
            self._changed.notify()

    def close(self) -> set[str]:
        """Give up on what is still held. Gives the runs that it was of."""
        with self._changed:
            self._closed.set()
            self._changed.notify()
            return {record.run for record in self._held}

    def _drop_outdated(self, newest: Saved) -> None:
        """During an outage only the newest checkpoint waits, so that the disk does not fill."""
        waiting = list(self._held)[1:]
        outdated = [each for each in waiting if isinstance(each, Saved) and each.run == newest.run]
        for each in outdated:
            self._held.remove(each)
        needed = files_in([newest, *(each for each in self._held if each.run == newest.run)])
        unused = {file["path"] for file in files_in(outdated)} - {file["path"] for file in needed}
        self._delete(newest.run, unused)

    def _unsent(self, record: Record) -> list[File]:
        files = {file["path"]: file for file in files_in(record)}
        return [file for path, file in files.items() if path not in self._stored[record.run]]

    def _keep_sending(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._held or self._closed.is_set())
                if self._closed.is_set():
                    return
                record = self._held[0]
            try:
                is_sent = all(self._send(record.run, file) for file in self._unsent(record))
            except Conflict:  # the run is no longer ours
                is_sent = False
            except (CritlabError, OSError) as error:
                text = f"The worker could not send the run's files: {error}"
                is_sent, record = True, Ended(run=record.run, outcome="lost", error=text)
            with self._changed:
                if self._closed.is_set():
                    return
                self._held.popleft()
                if is_sent:
                    self._reporter.put(record)

    def _send(self, run: str, file: File) -> bool:
        """Through any outage. Gives whether it arrived before the run was given up."""
        (pause, longest), notice = RETRY_SECONDS, None
        while self._reporter.holds(run) and not self._closed.is_set():
            self._reporter.sending.add(run)
            try:
                with (self._folder / run / file["path"]).open("rb") as source:
                    self._coordinator.upload(self._lease(run), file, source)
            except Unavailable as error:
                if notice is None:
                    log.warning("Holding the files of %s for now. %s", run, error)
                    notice = Notice(run=run, text=f"Its newest files wait on the worker. {error}")
                    self._reporter.put(notice)
            else:
                if notice:
                    self._reporter.put(notice.model_copy(update={"withdrawn": True}))
                self._stored[run].add(file["path"])
                self._delete(run, {file["path"]})
                return True
            finally:
                self._reporter.sending.discard(run)
            self._closed.wait(pause)
            pause = min(2 * pause, longest)
        return False

    def _lease(self, run: str) -> Lease:
        return Lease(run=run, attempt=self._runs[run].attempt)

    def _delete(self, run: str, paths: set[str]) -> None:
        for path in paths:
            (self._folder / run / path).unlink(missing_ok=True)
