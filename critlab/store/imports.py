"""The rows of an import.

No write may hold the database for long, and an import counts whole or not at all. So its runs are
written a batch at a time while hidden, and then shown in one short transaction. Hidden runs whose
import has no row, since it failed or was undone, are swept away a batch at a time.
"""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, tuple_, update

from critlab.errors import Conflict, NotFound
from critlab.schemas.outside import ImportedRun
from critlab.store import external, metrics, runs
from critlab.store.database import Database, Now
from critlab.store.tables import chunks, imports, new_id, studies
from critlab.store.tables import runs as run_table

RUNS_PER_BATCH = 1000
CHUNKS_PER_BATCH = 5000
PAUSE_SECONDS = 0.11  # a little longer than a writer that waits for SQLite sleeps between its tries
ABANDONED_SECONDS = 600

Item = TypeVar("Item")


class ImportRecord(NamedTuple):
    id: str
    study_id: str
    study: str
    made_study: bool
    created_at: float
    runs: int


class HeldRun(NamedTuple):
    """What an import must know of a run that is already in its study."""

    id: str
    arm_id: str
    external: bool
    method: str
    env: str
    seed: int
    name: str | None
    status: str
    identity: str | None


_RUN_COUNT = select(func.count()).where(run_table.c.import_id == imports.c.id).scalar_subquery()
_RECORDS = select(
    *imports.c["id", "study_id"], studies.c.name, *imports.c["made_study", "created_at"], _RUN_COUNT
).join_from(imports, studies)


def get(connection: Connection, key: str) -> ImportRecord:
    for row in connection.execute(_RECORDS.where(imports.c.id == key)):
        return ImportRecord._make(row)
    raise NotFound(f"There is no import {key!r}.", "`critlab imports` lists them.")


def newest(connection: Connection, study: str | None, limit: int) -> list[ImportRecord]:
    query = _RECORDS.where(_RUN_COUNT > 0).order_by(imports.c.created_at.desc()).limit(limit)
    rows = connection.execute(query.where(imports.c.study_id == study) if study else query)
    return list(map(ImportRecord._make, rows))


def held_runs(connection: Connection, study: str) -> list[HeldRun]:
    query = select(*run_table.c[HeldRun._fields]).where(run_table.c.study_id == study)
    return list(map(HeldRun._make, connection.execute(query)))


def begin(connection: Connection) -> str:
    key = new_id()
    connection.execute(insert(imports).values(id=key, created_at=Now(), touched_at=Now()))
    return key


def write_hidden(database: Database, key: str, imported: Sequence[ImportedRun]) -> list[str]:
    ids: list[str] = []
    for rows in _batches(database, map(_columns_of, imported), RUNS_PER_BATCH):
        with database.write() as connection:
            _touch(connection, key)
            ids += runs.add(connection, [row | {"import_id": key} for row in rows])
    packed = (metrics.chunks_of(run, each.metrics) for run, each in zip(ids, imported, strict=True))
    for rows in _batches(database, itertools.chain.from_iterable(packed), CHUNKS_PER_BATCH):
        with database.write() as connection:
            _touch(connection, key)
            connection.execute(insert(chunks), rows)
    return ids


def show(
    connection: Connection, key: str, study: str, made_study: bool, placed: Sequence[dict[str, Any]]
) -> None:
    """`placed` has each run's id as `run`, with its arm, owner, seed and status."""
    _touch(connection, key, study_id=study, made_study=made_study)
    statement = update(run_table).where(run_table.c.id == bindparam("run"))
    if placed:
        connection.execute(
            statement.values(study_id=study, started_at=Now(), finished_at=Now()), placed
        )
    hidden = (run_table.c.import_id == key) & (run_table.c.status == runs.IMPORTING)
    connection.execute(update(run_table).where(hidden).values(import_id=None))


def withdraw(connection: Connection, key: str) -> None:
    """Hide its runs, if they were shown, and leave them to `sweep`."""
    hidden = {"status": runs.IMPORTING, "study_id": None, "arm_id": None}
    shown = (run_table.c.import_id == key) & run_table.c.study_id.is_not(None)
    connection.execute(update(run_table).where(shown).values(hidden))
    connection.execute(delete(imports).where(imports.c.id == key))


def hand_on_the_study(connection: Connection, study: str) -> None:
    """Of the imports into a study that one of them made, the last to be undone removes it."""
    connection.execute(update(imports).where(imports.c.study_id == study).values(made_study=True))


def sweep(database: Database) -> None:
    abandoned = imports.c.study_id.is_(None) & (imports.c.touched_at < Now() - ABANDONED_SECONDS)
    with database.write() as connection:
        connection.execute(delete(imports).where(abandoned))
    has_an_import = exists().where(imports.c.id == run_table.c.import_id)
    orphans = select(run_table.c.id).where(run_table.c.status == runs.IMPORTING, ~has_an_import)
    key = chunks.c["run_id", "name", "until"]
    their_chunks = select(*key).where(chunks.c.run_id.in_(orphans)).limit(CHUNKS_PER_BATCH)
    for statement, batch in (
        (delete(chunks).where(tuple_(*key).in_(their_chunks)), CHUNKS_PER_BATCH),
        (
            delete(run_table).where(run_table.c.id.in_(orphans.limit(RUNS_PER_BATCH))),
            RUNS_PER_BATCH,
        ),
    ):
        while True:
            with database.write() as connection:
                removed = connection.execute(statement).rowcount
            if removed < batch:
                break
            _let_others_write(database)


def _columns_of(imported: ImportedRun) -> dict[str, Any]:
    last_step = max(int(series.steps[-1]) for series in imported.metrics.values())
    return external.columns_of(imported.run) | {
        "status": runs.IMPORTING,
        "identity": imported.identity,
        "error": imported.end.error,
        "step": last_step,
        "metrics": sorted(imported.metrics),
        "last_return": metrics.last_return(imported.metrics),
    }


def _batches(database: Database, items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
        if len(batch) == size:
            _let_others_write(database)


def _let_others_write(database: Database) -> None:
    if database.is_sqlite:
        time.sleep(PAUSE_SECONDS)


def _touch(connection: Connection, key: str, **values: Any) -> None:
    touched = update(imports).where(imports.c.id == key).values(touched_at=Now(), **values)
    if not connection.execute(touched).rowcount:
        raise Conflict("The import stood still for so long that it was given up.", "Import again.")
