"""Finds finished runs that are identical to new ones, and copies them in place of training.

A copy is queued like any run, with its source's id, and workers pass it by. It then gets points and
files of its own. If the source has gone or changed by then, it is trained after all.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, insert, literal, select

from critlab.artifacts import Artifacts, StoreAway
from critlab.errors import Unavailable
from critlab.records import Checkpoint, files_of
from critlab.store import packages, run_files, runs, workers
from critlab.store.database import Database, Now
from critlab.store.moves import Move, move
from critlab.store.queue import NOT_BACKING_OFF, TO_BE_COPIED
from critlab.store.tables import chunks
from critlab.store.tables import runs as table

LEASE_SECONDS = 600
WAITING_SECONDS = 10
POLL_SECONDS = 0.02
_ADOPTED_COLUMNS = (
    *("step", "attempt", "last_return", "metrics", "notices", "resolved", "provenance", "log"),
    *("packages", "policies", "checkpoints", "checkpoint_step"),
)

RunRow = Row[*tuple[Any, ...]]


def sources_for(connection: Connection, specs: Sequence[Mapping[str, Any]]) -> list[str | None]:
    """For each, the newest succeeded run with its spec and seed, and the packages of a worker."""
    known_workers = sorted(workers.known(connection), key=lambda worker: -worker.seen_at)
    present = [worker for worker in known_workers if worker.alive] or known_workers[:1]
    keys = [runs.columns_of(spec)["pack_key"] for spec in specs]
    query = select(*table.c["pack_key", "seed", "packages", "id"], table.c.spec["keep"])
    query = query.where(table.c.pack_key.in_(set(keys)), table.c.status == "succeeded")
    # Those that can still be extended come last, and so win.
    query = query.order_by(table.c.checkpoint_step.is_not(None), table.c.number)
    rows: list[tuple[Any, Any, Any, Any, Any]] = [*map(tuple, connection.execute(query))]
    found = {(key, seed, used, repr(keep)): run for key, seed, used, run, keep in rows if used}
    sources = []
    for key, spec in zip(keys, specs, strict=True):
        digests = [packages.digest(each.versions, spec) for each in present]
        keeps = (repr(spec.get("keep")), repr(None))  # it must have kept all that is wanted now
        cells = ((key, spec["seed"], used, keep) for used in digests for keep in keeps)
        sources.append(next((found[cell] for cell in cells if cell in found), None))
    return sources


def copy_due(database: Database, artifacts: Artifacts, seconds: float) -> None:
    """For about this long. Any number of processes may call this at once, and any may die in it."""
    due = select(table).where(TO_BE_COPIED, table.c.status == "queued", NOT_BACKING_OFF).limit(1)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with database.read() as connection:
            if not (copy := connection.execute(due).first()):
                return
        _copy(database, artifacts, copy)


def finish_copies(database: Database, artifacts: Artifacts, study: str, seconds: float) -> None:
    """As `copy_due`, and in the same time wait for the study's copies that others are making."""
    end = time.monotonic() + seconds
    copy_due(database, artifacts, seconds)
    under_way = TO_BE_COPIED & (table.c.status == "running") & (table.c.study_id == study)
    while time.monotonic() < end:
        with database.read() as connection:
            if not runs.count(connection, under_way, 1):
                return
        time.sleep(POLL_SECONDS)


def _copy(database: Database, artifacts: Artifacts, copy: RunRow) -> None:
    lease = {"lease_seconds": LEASE_SECONDS, "lease_until": Now() + LEASE_SECONDS}
    with database.write() as connection:
        which = (table.c.id == copy.id) & (table.c.attempt == copy.attempt)
        claimed = {"attempt": copy.attempt + 1, "started_at": Now(), "cancel_requested_at": None}
        if not move(connection, Move.CLAIM, which, **lease, **claimed):
            return
        source = _source(connection, copy)
        kept = run_files.of_run(connection, source.id) if source else []
    mine = (table.c.id == copy.id) & (table.c.attempt == copy.attempt + 1)
    problem = None
    try:
        if source:
            checkpoints = map(Checkpoint.model_validate, source.checkpoints)
            stored = files_of(checkpoints, source.policies).values()
            for file in [*stored, *map(run_files.file_of, kept)]:
                artifacts.copy(source.id, file, copy.id)
    except Unavailable as error:
        problem = error
    with database.write() as connection:
        now = _source(connection, copy)
        has_changed = source and now and now.checkpoints != source.checkpoints
        if has_changed or (
            now and run_files.of_run(connection, now.id) != kept
        ):  # some were dropped
            move(connection, Move.HAND_BACK, mine)
        elif now and isinstance(problem, StoreAway):
            retry_at = Now() + WAITING_SECONDS
            move(connection, Move.HAND_BACK, mine, error=str(problem), lease_until=retry_at)
        elif source and now and not problem:
            _adopt(connection, mine, copy, now)
        else:
            why = problem if now else "It has been deleted or extended."
            notices = [f"Run {copy.reused_from} could not be reused, so this one trains. {why}"]
            move(connection, Move.HAND_BACK, mine, reused_from=None, notices=notices)
        deleted = not runs.count(connection, table.c.id == copy.id, 1)
    if deleted:
        artifacts.remove_run(copy.id)


def _source(connection: Connection, copy: RunRow) -> RunRow | None:
    """If it is still the same run. It cannot change until the transaction ends."""
    same = (table.c.pack_key == copy.pack_key) & (table.c.status == "succeeded")
    query = select(table).where(table.c.id == copy.reused_from, same)
    return connection.execute(query.with_for_update(read=True)).first()


def _adopt(connection: Connection, mine: ColumnElement[bool], copy: RunRow, source: RunRow) -> None:
    values = {name: getattr(source, name) for name in _ADOPTED_COLUMNS}
    values["attempt"] = max(source.attempt, copy.attempt + 1)  # the names of its files hold that
    if move(connection, Move.SUCCEED, mine, **values):
        points = select(literal(copy.id), *chunks.c["name", "until", "points"])
        points = points.where(chunks.c.run_id == source.id)
        connection.execute(insert(chunks).from_select(chunks.c.keys(), points))
        run_files.copy(connection, source.id, copy.id)
