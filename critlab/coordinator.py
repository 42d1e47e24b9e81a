"""The service's side of `critlab.protocol`: workers' calls, answered from the database and store.

A Celery worker holds a `DirectCoordinator` of its own. The API holds one for each worker's token,
which is the `holder` of the runs that it claims, and reaches no others.
"""

import contextlib
import copy
import functools
import logging
import math
import re
import time
import uuid
import zlib
from collections.abc import Iterator
from typing import IO, Any

from sqlalchemy import ColumnElement, Connection, Row, true
from sqlalchemy.exc import DataError, SQLAlchemyError

from critlab import migrations
from critlab.agents.memory import run_bytes
from critlab.artifacts import BLOCK_BYTES, Artifacts, DamagedFile, File
from critlab.code import storage
from critlab.errors import AccessDenied, Conflict, InvalidInput, NotFound, Unavailable
from critlab.protocol import (
    Capacity,
    Demand,
    Description,
    Inquiry,
    Lease,
    Offer,
    PackLimits,
    Receipt,
    Report,
    VideoRequest,
    Welcome,
    files_in,
    snapshots_in,
)
from critlab.records import Assignment, Ended, Record
from critlab.settings import VERSION, Settings
from critlab.spec.resources import Needs
from critlab.spec.run import pack_key
from critlab.spec.tasks import definition_of
from critlab.store import attempts, demand, files, queue, tokens, videos, workers
from critlab.store.database import Database, reason_for
from critlab.store.tables import runs

log = logging.getLogger(__name__)

READY_SECONDS = 1  # for which a look at the schema and the store holds
_PLAIN_NAME = re.compile(r"[0-9A-Za-z][0-9A-Za-z._-]{0,200}")


@contextlib.contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except SQLAlchemyError as error:
        raise Unavailable(f"The database does not answer: {reason_for(error)}") from error


@contextlib.contextmanager
def _logging_cleanup_errors(run: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each store has errors of its own, and none is worth a run
        log.warning("Old files of run %s stay for now: %s", run, error)


class _Readiness:
    """What every worker is told: why no run may be given out, and whether videos are wanted."""

    def __init__(self, database: Database, artifacts: Artifacts) -> None:
        self._database, self._artifacts = database, artifacts
        self._last: tuple[float, str | None] = (-math.inf, None)
        self._has_tables = False
        self.videos_wait = False

    def problem(self, within_seconds: float = READY_SECONDS) -> str | None:
        if time.monotonic() - self._last[0] >= within_seconds:
            self._last = time.monotonic(), self._schema_problem() or self._store_problem()
        return self._last[1]

    def _schema_problem(self) -> str | None:
        if not self._has_tables:
            migrations.upgrade(self._database, only_if_empty=True)
            self._has_tables = True
        with self._database.read() as connection:
            problem = migrations.mismatch(connection)
            self.videos_wait = not problem and videos.any_wanted(connection)
        return problem

    def _store_problem(self) -> str | None:
        try:
            if not self._artifacts.require_root(lambda: files.known_folders(self._database)):
                self._artifacts.mark()
        except Unavailable as error:
            return str(error)
        return None


class DirectCoordinator:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self.shared_store: str | None = settings.artifact_root
        self._artifacts = Artifacts(settings.artifact_root, marked=True)
        self._readiness = _Readiness(database, self._artifacts)
        self._holder: str | None = None

    def for_token(self, name: str) -> "DirectCoordinator":
        other = copy.copy(self)
        other._holder = name
        return other

    @_as_unavailable()
    def check(self, version: str) -> Welcome:
        problem = self._readiness.problem()
        if version != VERSION:
            problem = (
                f"It has critlab {version}, and the service {VERSION}. Install the same on both."
            )
        seconds, videos_wait = self._settings.lease_seconds, self._readiness.videos_wait
        return Welcome(lease_seconds=seconds, problem=problem, videos_wait=videos_wait)

    @_as_unavailable()
    def announce(self, description: Description) -> Welcome:
        problem = (welcome := self.check(description.version)).problem
        values = description.model_dump(mode="json", exclude={"stopped"})
        values |= {"problem": problem, "holder": self._holder}
        values |= {"idle_gpus": 0} if problem else {}
        alive = 0 if description.stopped else max(welcome.lease_seconds, 2)
        try:
            with self._database.write() as connection:
                if not workers.announce(connection, values, alive):
                    raise Conflict(f"Another token has a live worker named {description.name}.")
        except SQLAlchemyError:
            if not problem:  # an older schema has no place for the announcement
                raise
        return welcome

    @_as_unavailable()
    def claim(self, offer: Offer) -> list[Assignment]:
        with self._database.read() as connection:
            worker = self._announced(connection, offer.worker)
            if taken := queue.taken_before(connection, offer.worker, offer.key):
                return taken
            if worker.problem or not queue.anything(
                connection, _offered(connection, worker, offer)
            ):
                return []
        if self._readiness.problem(within_seconds=0):
            return []
        while True:
            with self._database.write() as connection:
                taken = self._take(connection, worker, offer)
            if (ready := [each for each in taken if not self._must_wait(each)]) or not taken:
                return ready

    def _take(self, connection: Connection, worker: Row[Any], offer: Offer) -> list[Assignment]:
        queue.lock(connection)
        if taken := queue.taken_before(connection, offer.worker, offer.key):
            return taken
        which = _offered(connection, worker, offer)
        if (first := queue.next_run(connection, which)) is None:
            return []
        if offer.free.lacks(Needs.of(first.spec)):
            # Smaller runs would take each slot as it fell free, and this one would never start.
            workers.change(connection, offer.worker, waits_for=first.id)
            return []
        if worker.job:
            workers.change(connection, offer.worker, has_claimed=True)
        size, seconds = functools.partial(pack_size, offer.packs), self._settings.lease_seconds
        return queue.take(
            connection, first, offer.worker, which, seconds, size, self._holder, offer.key
        )

    def _must_wait(self, assignment: Assignment) -> bool:
        """Hands back a run whose files are out of reach, before a process is started for it."""
        try:
            if assignment.checkpoints:
                self._artifacts.require(assignment.run)
            for code in snapshots_in(assignment.spec):
                self._artifacts.require(storage.folder_of(code))
        except Unavailable as error:
            self._store(
                assignment, [Ended(run=assignment.run, outcome="waiting", error=str(error))]
            )
            return True
        return False

    @_as_unavailable()
    def report(self, reports: list[Report]) -> list[Receipt]:
        return list(map(self._report, reports))

    def _report(self, report: Report) -> Receipt:
        spec = {"total_steps": report.total_steps}
        attempt = Assignment(run=report.run, attempt=report.attempt, spec=spec)
        try:
            for file in files_in(report.records):
                _require_plain(file)
            stored = self._store(attempt, report.records, report.output, report.number)
        except (InvalidInput, DataError, OverflowError) as error:
            text = f"What the run reported cannot be stored: {reason_for(error)}"
            stored = self._store(attempt, [Ended(run=report.run, outcome="lost", error=text)])
        if stored is None:
            return Receipt(stop=True, over=True)
        if stored.cancel_requested and report.is_sending:
            with self._database.write() as connection:
                attempts.put_off_cancel(connection, report.run)
        with _logging_cleanup_errors(report.run):
            self._artifacts.remove(report.run, stored.dropped_paths)
        if stored.ended and self._holder:
            self.sweep(report)
        return Receipt(stop=stored.cancel_requested or stored.ended, over=stored.ended)

    def _store(
        self, attempt: Assignment, records: list[Record], log: str = "", number: int | None = None
    ) -> attempts.Receipt | None:
        with self._database.write() as connection:
            return attempts.report(
                connection, attempt, records, log, self._settings, number, self._holder
            )

    def download(self, lease: Lease, file: File) -> Iterator[bytes]:
        _require_plain(file)
        self._held(lease)
        with contextlib.suppress(DamagedFile):
            yield from self._artifacts.blocks(lease.run, file)

    def code(self, lease: Lease, code: str) -> bytes:
        return self._snapshot(self._held(lease).spec, code)

    def _snapshot(self, spec: dict[str, Any], code: str) -> bytes:
        if code not in snapshots_in(spec):
            raise AccessDenied("That is not the code of this run.")
        try:
            return storage.fetch(self._artifacts, code)
        except DamagedFile as error:
            fix = "Submit the same code again, which mends it, and retry."
            raise NotFound(f"The snapshot {error}.", fix) from None

    def check_upload(self, lease: Lease, file: File) -> Row[Any]:
        """Raise unless the attempt may write this file, which can be told before it arrives."""
        _require_plain(file)
        if not file["path"].startswith(f"{lease.attempt}-"):
            raise AccessDenied(f"The files of attempt {lease.attempt} begin with its number.")
        return self._held(lease)

    @_as_unavailable()
    def upload(self, lease: Lease, file: File, source: IO[bytes]) -> None:
        checksum = 0
        while block := source.read(BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
        if checksum != file["crc32"]:
            raise InvalidInput(f"{file['path']} does not have its checksum.")
        if self.check_upload(lease, file).checkpoints:
            self._artifacts.require(lease.run)
        if file["path"] in (self._published(lease.run) or ()):  # a repeat that came late
            return
        source.seek(0)
        self._artifacts.upload(lease.run, file["path"], source)
        if self._published(lease.run) is None:  # it was deleted meanwhile
            self._artifacts.remove_run(lease.run)

    def sweep(self, lease: Lease) -> None:
        with _logging_cleanup_errors(lease.run):
            if (kept := self._published(lease.run)) is None:
                self._artifacts.remove_run(lease.run)
                return
            earlier = tuple(f"{attempt}-" for attempt in range(1, lease.attempt + 1))
            written = {
                path for path in self._artifacts.paths(lease.run) if path.startswith(earlier)
            }
            self._artifacts.remove(lease.run, written - kept)

    def _published(self, run: str) -> set[str] | None:
        with self._database.write() as connection:
            return attempts.published_paths(connection, run)

    @_as_unavailable()
    def claim_video(self, worker: str) -> VideoRequest | None:
        with self._database.read() as connection:
            row = self._announced(connection, worker)
            wanted = None if row.problem else videos.wanted(connection, row.envs, row.runs_code)
        if wanted is None:
            return None
        with self._database.write() as connection:
            if (lease := videos.claim(connection, wanted.run_id)) is None:
                return None
        task = definition_of(wanted.spec)
        return VideoRequest(run=wanted.run_id, lease=lease, run_step=wanted.step, task=task)

    def video_policy(self, request: VideoRequest) -> bytes:
        row = self._held_video(request)
        try:
            return self._artifacts.read(request.run, row.policies[row.policy])
        except (DamagedFile, KeyError) as error:
            raise NotFound(f"The policy cannot be read: {error}.") from None

    def video_code(self, request: VideoRequest, code: str) -> bytes:
        return self._snapshot(self._held_video(request).spec, code)

    @_as_unavailable()
    def finish_video(self, request: VideoRequest, video: bytes | str) -> None:
        before = self._held_video(request).file
        result: videos.Recording | str
        if isinstance(video, str):
            result = video
        else:
            file = self._artifacts.write(request.run, f"video-{uuid.uuid4().hex}.mp4", video)
            result = videos.Recording(file, request.policy_step, request.run_step)
        with self._database.write() as connection:
            stored = videos.finish(connection, request.run, request.lease, result)
        written = None if isinstance(result, str) else result.file
        if unused := before if stored else written:
            self._artifacts.remove(request.run, [unused["path"]])

    @_as_unavailable()
    def demand(self, inquiry: Inquiry) -> Demand:
        """A long queue takes a while to read, so claims wait only if one came in between."""
        with self._database.read() as connection:
            before = workers.jobs_that_have_claimed(connection, self._holder)
            if (found := self._demand(connection, inquiry)).claimed_jobs == list(before):
                return found
        with self._database.write() as connection:
            queue.lock(connection)
            return self._demand(connection, inquiry)

    def _demand(self, connection: Connection, inquiry: Inquiry) -> Demand:
        worker = self._announced(connection, inquiry.worker)
        which = queue.servable(worker.envs, True, worker.runs_code)
        packs = demand.packs(connection, which, inquiry.most_packs, inquiry.pack_sizes)
        jobs = workers.jobs_that_have_claimed(connection, self._holder)
        site = zlib.crc32(f"{tokens.installation_id(connection)} {self._holder}".encode())
        return Demand(
            site=f"{site:08x}", packs=packs, claimed_jobs=list(jobs), live_jobs=sum(jobs.values())
        )

    def _announced(self, connection: Connection, name: str) -> Row[Any]:
        if (worker := workers.named(connection, name, self._holder)) is None:
            raise Unavailable(f"The service has not heard from a worker {name} with this token.")
        return worker

    @_as_unavailable()
    def _held(self, lease: Lease) -> Row[Any]:
        with self._database.read() as connection:
            row = attempts.held(connection, lease.run, lease.attempt, self._holder)
        if row is None:
            raise Conflict(f"This worker does not hold run {lease.run}.")
        return row

    @_as_unavailable()
    def _held_video(self, request: VideoRequest) -> Row[Any]:
        with self._database.read() as connection:
            row = videos.held(connection, request.run, request.lease)
        if row is None:
            raise Conflict(f"This worker is not recording run {request.run}.")
        return row


def pack_size(limits: PackLimits, spec: dict[str, Any]) -> int:
    """As many seeds as are wanted, if they fit the slot's memory."""
    size = limits.size
    if size > 1 and limits.memory_bytes is not None and (needed := run_bytes(spec)):
        size = min(size, limits.memory_bytes // needed)
    return max(1, min(size, limits.halved.get(pack_key(spec), size)))


def _require_plain(file: File) -> None:
    if not _PLAIN_NAME.fullmatch(file["path"]):
        raise InvalidInput(f"{file['path'][:80]!r} is no name for a file of a run.")


def _offered(connection: Connection, worker: Row[Any], offer: Offer) -> ColumnElement[bool]:
    idle_gpus = workers.with_idle_gpus(connection) if offer.yields_to_gpus else ()
    is_busy = offer.free != offer.total
    return _condition(
        tuple(worker.envs),
        worker.runs_code,
        offer.devices,
        offer.total,
        offer.only,
        idle_gpus,
        awaited := workers.awaited_by_others(connection, worker.name) if is_busy else (),
        offer.free if awaited else None,
    )


@functools.lru_cache(maxsize=128)
def _condition(
    envs: tuple[str, ...],
    runs_code: bool,
    devices: tuple[str, ...],
    total: Capacity,
    only: Needs | None,
    idle_gpus: tuple[workers.IdleGpus, ...],
    awaited: tuple[str, ...],
    free: Capacity | None,
) -> ColumnElement[bool]:
    """The same object for the same offer, since the queue keeps its queries by it."""
    which = queue.servable(envs, True, runs_code) & runs.c.device.in_(devices) & queue.fits(total)
    for name, value in only.columns().items() if only else ():
        which &= runs.c[name] == value
    for other in idle_gpus:
        # A run that has been waiting for its files goes to whoever can reach them.
        theirs = (runs.c.device == "auto") & runs.c.error.is_(None) & queue.fits(other.capacity)
        which &= (theirs & queue.servable(other.envs, True, other.runs_code)).is_not(true())
    if free:  # one worker at a time holds its slots for a large run
        which &= queue.fits(free) | runs.c.id.not_in(awaited)
    return which
