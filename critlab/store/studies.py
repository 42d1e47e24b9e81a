"""The rows of studies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from critlab import limits
from critlab.caller import ADMIN
from critlab.errors import Conflict, NotFound
from critlab.methods import EDITION
from critlab.schemas.common import Status
from critlab.store import runs
from critlab.store.database import Now, upsert
from critlab.store.folding import folded
from critlab.store.tables import former_names, new_id, studies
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
    notes: str
    tags: list[str]
    priority: int
    archived: bool
    reuse: bool
    objective: dict[str, Any] | None
    view: dict[str, str] | None


class Progress(NamedTuple):
    active: int
    mark: str  # changes whenever a run ends, or is deleted


_RECORDS = select(*studies.c[StudyRecord._fields])
_KEY = bindparam("key", type_=Text)
_BY_KEY = _RECORDS.where((studies.c.id == _KEY) | (studies.c.name == _KEY))
_BY_KEY = _BY_KEY.order_by((studies.c.id == _KEY).desc())
_BY_KEY_LOCKED = _BY_KEY.with_for_update(key_share=True)
_BY_FORMER_NAME = _RECORDS.join(former_names).where(former_names.c.name == _KEY)


def find(connection: Connection, key: str, lock: bool = False) -> StudyRecord | None:
    """By its id, or by the name that it has now."""
    row = connection.execute(_BY_KEY_LOCKED if lock else _BY_KEY, {"key": key}).first()
    return None if row is None else StudyRecord._make(row)


def once_named(connection: Connection, name: str) -> StudyRecord | None:
    row = connection.execute(_BY_FORMER_NAME, {"key": name}).first()
    return None if row is None else StudyRecord._make(row)


def get(connection: Connection, key: str, lock: bool = False) -> StudyRecord:
    """A name that a study has given up only reads: it never gives the lock that a change takes."""
    if row := find(connection, key, lock):
        return row
    if not (row := once_named(connection, key)):
        raise NotFound(f"There is no study {key!r}.", "`critlab studies` lists them.")
    if lock:
        cause = f"The study {key!r} is now named {row.name!r}, and its old name only reads."
        raise Conflict(cause, "To change it, use the new one.")
    return row


def obtain(connection: Connection, key: str, owner: str = ADMIN) -> StudyRecord:
    """The study, locked; made for this owner if no study has this name now."""
    if row := find(connection, key, lock=True):
        return row
    values = {"id": new_id(), "name": key, "owner": owner, "edition": EDITION, "created_at": Now()}
    values |= _folded(key, [], "")
    connection.execute(delete(former_names).where(former_names.c.name == key))
    connection.execute(upsert(connection, studies).values(values).on_conflict_do_nothing())
    return get(connection, key, lock=True)


def change(connection: Connection, study: str, **values: Any) -> None:
    connection.execute(update(studies).where(studies.c.id == study).values(values))


def watch(connection: Connection, study: str | None) -> None:
    """It has runs to train, so its end will be news."""
    connection.execute(update(studies).where(studies.c.id == study).values(watched=True))


def edit(connection: Connection, study: StudyRecord, values: Mapping[str, Any]) -> None:
    """Change how it is filed. A name that it gives up still finds it, until another takes it."""
    new = study._replace(**values)
    if new.name != study.name:
        connection.execute(delete(former_names).where(former_names.c.name == new.name))
        connection.execute(insert(former_names).values(name=study.name, study_id=study.id))
        values = {**values, "spec": study.spec and study.spec | {"name": new.name}}
    change(connection, study.id, **values, **_folded(new.name, new.tags, new.notes))


def _folded(name: str, tags: Sequence[str], notes: str) -> dict[str, str]:
    return {"folded_name": folded(name), "words": folded(name, *tags, notes)}


def matching(connection: Connection, which: ColumnElement[bool]) -> list[StudyRecord]:
    """Oldest first."""
    rows = connection.execute(_RECORDS.where(which).order_by(studies.c.number))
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


def disk_use(connection: Connection, study: str) -> dict[str, int]:
    """Only the checkpoints of succeeded runs can be dropped."""
    droppable = func.sum(run_table.c.checkpoint_bytes).filter(run_table.c.status == "succeeded")
    query = select(func.sum(run_table.c.bytes), droppable).where(members(study))
    total, checkpoints = connection.execute(query).one()
    return {"bytes": int(total or 0), "checkpoint_bytes": int(checkpoints or 0)}


def check_size(size: int) -> None:
    limits.check(size, limits.RUNS_PER_STUDY, "runs in a study", "Start another study.")


def remove(connection: Connection, study: str) -> list[str]:
    removed = runs.remove(connection, members(study))
    connection.execute(delete(studies).where(studies.c.id == study))
    return removed
