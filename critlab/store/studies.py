"""Studies: named sets of runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, update

from critlab import limits
from critlab.errors import NotFound
from critlab.schemas.common import Status
from critlab.spec import RunSpec, StudySpec
from critlab.store import runs
from critlab.store.database import Now, upsert
from critlab.store.tables import new_id, studies
from critlab.store.tables import runs as run_table

StudyRow = Row[*tuple[Any, ...]]


def find(connection: Connection, key: str, lock: bool = False) -> StudyRow | None:
    """By id or by name."""
    query = select(studies).where((studies.c.id == key) | (studies.c.name == key))
    query = query.order_by((studies.c.id == key).desc())
    return connection.execute(query.with_for_update(key_share=True) if lock else query).first()


def get(connection: Connection, key: str, lock: bool = False) -> StudyRow:
    if row := find(connection, key, lock):
        return row
    raise NotFound(f"There is no study {key!r}.", "`critlab studies` lists them.")


def obtain(connection: Connection, key: str) -> StudyRow:
    """The study, locked; made if it is new."""
    if row := find(connection, key, lock=True):
        return row
    statement = upsert(connection, studies).values(id=new_id(), name=key, created_at=Now())
    connection.execute(statement.on_conflict_do_nothing())
    return get(connection, key, lock=True)


def newest(connection: Connection, limit: int, before: int | None) -> Sequence[StudyRow]:
    query = select(studies).order_by(studies.c.number.desc()).limit(limit)
    return connection.execute(query.where(studies.c.number < before) if before else query).all()


def members(study: str) -> ColumnElement[bool]:
    return run_table.c.study_id == study


def counts(connection: Connection, ids: Sequence[str]) -> dict[str, dict[Status, int]]:
    keys = (run_table.c.study_id, run_table.c.status)
    query = select(*keys, func.count()).where(keys[0].in_(ids)).group_by(*keys)
    found: dict[str, dict[Status, int]] = defaultdict(dict)
    for study, status, count in connection.execute(query):
        found[study][status] = count
    return found


def identities(connection: Connection, study: str) -> list[str | None]:
    return list(connection.scalars(select(run_table.c.identity).where(members(study))))


def missing(held: Sequence[str | None], specs: Sequence[RunSpec]) -> list[RunSpec]:
    seen = set(held)
    new = list({key: s for s in specs if (key := runs.identity(s)) not in seen}.values())
    check_size(len(held) + len(new))
    return new


def check_size(size: int) -> None:
    limits.check(size, limits.RUNS_PER_STUDY, "runs in a study", "Start another study.")


def submit(
    connection: Connection, spec: StudySpec, specs: Sequence[RunSpec]
) -> tuple[str, list[RunSpec]]:
    """Queue the runs that the study does not have yet. Returns its id, and those."""
    study = obtain(connection, spec.name).id
    new = missing(identities(connection, study), specs)
    runs.create(connection, new, study)
    connection.execute(update(studies).where(studies.c.id == study).values(spec=spec.model_dump()))
    return study, new


def remove(connection: Connection, study: str) -> list[str]:
    removed = runs.remove(connection, members(study))
    connection.execute(delete(studies).where(studies.c.id == study))
    return removed
