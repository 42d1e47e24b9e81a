"""The rows of an import.

No write may hold the database for long, and an import counts whole or not at all. So its runs are
written a batch at a time while hidden, and then shown in one short transaction. Hidden runs whose
import has no row, since it failed or was undone, are swept away a batch at a time.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, func, insert, select, tuple_, update

from critlab.errors import Conflict, NotFound
from critlab.series import Series
from critlab.store import metrics, runs
from critlab.store.database import Database, Now
from critlab.store.tables import chunks, imports, new_id, studies
from critlab.store.tables import runs as run_table

RUNS_PER_BATCH = 1000
CHUNKS_PER_BATCH = 5000
PAUSE_SECONDS = 0.11  # a little longer than a writer that waits for SQLite sleeps between its tries
ABANDONED_SECONDS = 600

HiddenRun = tuple[dict[str, Any], Mapping[str, Series]]  # its columns, and its points


class ImportRecord(NamedTuple):
    id: str
    study_id: str
    study: str
    made_study: bool
    created_at: float
    runs: int


class ExistingRun(NamedTuple):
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


def existing_runs(connection: Connection, study: str) -> list[ExistingRun]:
    query = select(*run_table.c[ExistingRun._fields]).where(run_table.c.study_id == study)
    return list(map(ExistingRun._make, connection.execute(query)))


def tasks_of(connection: Connection, study: str) -> list[str]:
    query = select(run_table.c.env).where(run_table.c.study_id == study).distinct()
    return sorted(connection.scalars(query))


def begin(connection: Connection) -> str:
    key = new_id()
    connection.execute(insert(imports).values(id=key, created_at=Now(), touched_at=Now()))
    return key


def write_hidden(database: Database, key: str, imported: Iterable[HiddenRun]) -> list[str]:
    """Runs are taken as they are needed, so only a batch of them is ever held."""
    ids: list[str] = []
    for batch in _batches_of_runs(imported):
        rows = [columns | _of_points(points) | {"import_id": key} for columns, points in batch]
        with database.write() as connection:
            _touch(connection, key)
            new = runs.add(connection, rows)
        ids += new
        each = zip(new, batch, strict=True)
        packed = (row for run, (_, points) in each for row in metrics.chunks_of(run, points))
        while rows := list(itertools.islice(packed, CHUNKS_PER_BATCH)):
            with database.write() as connection:
                _touch(connection, key)
                connection.execute(insert(chunks), rows)
            if len(rows) == CHUNKS_PER_BATCH or len(batch) == RUNS_PER_BATCH:
                _let_others_write(database)
    return ids


def show(
    connection: Connection,
    key: str,
    study: str,
    made_study: bool,
    placed: Mapping[str, Mapping[str, Any]],
) -> None:
    """`placed` has, by run, its arm, owner and status, and any other column that is to change."""
    _touch(connection, key, study_id=study, made_study=made_study)
    alike = defaultdict(list)  # a statement for each run would hold the database for seconds
    for run, values in placed.items():
        alike[tuple(values.items())].append(run)
    for changes, ids in alike.items():
        statement = update(run_table).where(run_table.c.id.in_(ids))
        connection.execute(statement.values(study_id=study, **dict(changes)))
    hidden = (run_table.c.import_id == key) & (run_table.c.status == runs.IMPORTING)
    connection.execute(update(run_table).where(hidden).values(import_id=None))


def arms_of(connection: Connection, key: str) -> list[str]:
    query = select(run_table.c.arm_id).where(run_table.c.import_id == key).distinct()
    return list(connection.scalars(query))


def withdraw(connection: Connection, key: str) -> None:
    """Hide its runs, if they were shown, and leave them to `sweep`."""
    hidden = {"status": runs.IMPORTING, "study_id": None, "arm_id": None}
    shown = (run_table.c.import_id == key) & run_table.c.study_id.is_not(None)
    connection.execute(update(run_table).where(shown).values(hidden))
    connection.execute(delete(imports).where(imports.c.id == key))


def inherit_made_study(connection: Connection, study: str) -> None:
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


def _of_points(points: Mapping[str, Series]) -> dict[str, Any]:
    columns = {"metrics": sorted(points), "last_return": metrics.last_return(points)}
    return columns | {"status": runs.IMPORTING, "unmeasured": 1}


def _batches_of_runs(imported: Iterable[HiddenRun]) -> Iterator[list[HiddenRun]]:
    batch, points = [], 0
    for run in imported:
        batch.append(run)
        points += sum(len(series.steps) for series in run[1].values())
        if len(batch) == RUNS_PER_BATCH or points >= CHUNKS_PER_BATCH * metrics.CHUNK:
            yield batch
            batch, points = [], 0
    if batch:
        yield batch


def _let_others_write(database: Database) -> None:
    if database.is_sqlite:
        time.sleep(PAUSE_SECONDS)


def _touch(connection: Connection, key: str, **values: Any) -> None:
    touched = update(imports).where(imports.c.id == key).values(touched_at=Now(), **values)
    if not connection.execute(touched).rowcount:
        raise Conflict("The import stood still for so long that it was given up.", "Import again.")
