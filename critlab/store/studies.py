"""The rows of studies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from critlab import limits
from critlab.caller import ADMIN
from critlab.errors import NotFound
from critlab.methods import EDITION
from critlab.schemas.common import Status
from critlab.store import runs
from critlab.store.database import Now, upsert
from critlab.store.tables import new_id, studies
from critlab.store.tables import runs as run_table


class StudyRecord(NamedTuple):
    number: int
    id: str
    name: str
    owner: str
    edition: int
    spec: dict[str, Any] | None
    settle: dict[str, Any] | None
    planning: bool
    planned_for: str | None
    created_at: float


class Progress(NamedTuple):
    active: int
    mark: str  # changes whenever a run ends, or is deleted


_RECORDS = select(*studies.c[StudyRecord._fields])


def find(connection: Connection, key: str, lock: bool = False) -> StudyRecord | None:
    """By id or by name."""
    query = _RECORDS.where((studies.c.id == key) | (studies.c.name == key))
    query = query.order_by((studies.c.id == key).desc())
    row = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    return None if row is None else StudyRecord._make(row)


def get(connection: Connection, key: str, lock: bool = False) -> StudyRecord:
    if row := find(connection, key, lock):
        return row
    raise NotFound(f"There is no study {key!r}.", "`critlab studies` lists them.")


def obtain(connection: Connection, key: str, owner: str = ADMIN) -> StudyRecord:
    """The study, locked; made for this owner if it is new."""
    if row := find(connection, key, lock=True):
        return row
    values = {"id": new_id(), "name": key, "owner": owner, "edition": EDITION, "created_at": Now()}
    connection.execute(upsert(connection, studies).values(values).on_conflict_do_nothing())
    return get(connection, key, lock=True)


def change(connection: Connection, study: str, **values: Any) -> None:
    connection.execute(update(studies).where(studies.c.id == study).values(values))


def newest(connection: Connection, limit: int, before: int | None) -> list[StudyRecord]:
    query = _RECORDS.order_by(studies.c.number.desc()).limit(limit)
    rows = connection.execute(query.where(studies.c.number < before) if before else query)
    return list(map(StudyRecord._make, rows))


def members(study: str) -> ColumnElement[bool]:
    return run_table.c.study_id == study


def counts(connection: Connection, ids: Sequence[str]) -> dict[str, dict[Status, int]]:
    keys = (run_table.c.study_id, run_table.c.status)
    query = select(*keys, func.count()).where(keys[0].in_(ids)).group_by(*keys)
    found: dict[str, dict[Status, int]] = defaultdict(dict)
    for study, status, count in connection.execute(query):
        found[study][status] = count
    return found


def progress(connection: Connection, study: str) -> Progress:
    ended = run_table.c.finished_at
    query = select(func.count(), func.count(ended), func.max(ended)).where(members(study))
    total, count, latest = connection.execute(query).one()
    return Progress(total - count, f"{total} {count} {latest}")


def due_for_planning(connection: Connection, only: str | None = None) -> list[str]:
    """The studies whose planners have not yet seen the last run that ended."""
    query = select(studies.c.id, studies.c.planned_for).where(studies.c.planning)
    rows = connection.execute(query.where(studies.c.id == only) if only else query).all()
    return [study for study, seen in rows if progress(connection, study).mark != seen]


def check_size(size: int) -> None:
    limits.check(size, limits.RUNS_PER_STUDY, "runs in a study", "Start another study.")


def remove(connection: Connection, study: str) -> list[str]:
    removed = runs.remove(connection, members(study))
    connection.execute(delete(studies).where(studies.c.id == study))
    return removed
