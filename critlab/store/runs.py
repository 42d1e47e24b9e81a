"""Runs, as users create, list, cancel, retry, extend and delete them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, or_, select, update

from critlab.errors import Conflict, InvalidInput, NotFound
from critlab.records import RUN_FORMAT
from critlab.schemas.common import ACTIVE
from critlab.spec import RunSpec
from critlab.spec.run import BOOKKEEPING, fingerprint
from critlab.spec.values import parse
from critlab.store.database import Now
from critlab.store.tables import new_id, runs, studies, tags

RunRow = Row[*tuple[Any, ...]]

_LIGHT = [column for column in runs.c if column.name not in ("log", "checkpoints")]
_QUEUED_AGAIN = {"status": "queued", "crashes": 0, "error": None, "finished_at": None}


def identity(spec: RunSpec) -> str:
    return fingerprint(spec.model_dump(), ignoring=BOOKKEEPING)


def create(connection: Connection, specs: Sequence[RunSpec], study: str | None = None) -> list[str]:
    shared = {"study_id": study, "status": "queued"}
    return add(connection, [shared | _columns_of(s) | {"identity": identity(s)} for s in specs])


def add(connection: Connection, rows: Sequence[dict[str, Any]]) -> list[str]:
    rows = [row | {"id": new_id(), "format": RUN_FORMAT} for row in rows]
    if rows:
        connection.execute(insert(runs).values(created_at=Now()), rows)
    if tagged := [{"run_id": row["id"], "tag": tag} for row in rows for tag in set(row["tags"])]:
        connection.execute(insert(tags), tagged)
    return [row["id"] for row in rows]


def find(
    connection: Connection, *which: ColumnElement[bool], newest: int | None = None
) -> Sequence[RunRow]:
    """In queue order; or the `newest` few, newest first."""
    query = select(*_LIGHT, studies.c.name.label("study"), Now().label("now"))
    query = query.select_from(runs.outerjoin(studies)).where(*which).limit(newest)
    return connection.execute(
        query.order_by(runs.c.number.desc() if newest else runs.c.number)
    ).all()


def get(connection: Connection, run: str) -> RunRow:
    for row in find(connection, runs.c.id == run):
        return row
    raise _no_such(run)


def lock(connection: Connection, run: str) -> RunRow:
    """The whole row, held until the transaction ends."""
    for row in connection.execute(select(runs).where(runs.c.id == run).with_for_update()):
        return row
    raise _no_such(run)


def log_of(connection: Connection, run: str) -> str:
    log: str | None = connection.scalar(select(runs.c.log).where(runs.c.id == run))
    if log is None:
        raise _no_such(run)
    return log


def having(column: str, value: str) -> ColumnElement[bool]:
    if column == "status":
        return runs.c.status == value
    return func.lower(runs.c[column]) == func.lower(value)


def census(connection: Connection) -> dict[tuple[str, str], int]:
    """How many runs there are of each status and device."""
    query = select(runs.c.status, runs.c.device, func.count()).group_by(
        runs.c.status, runs.c.device
    )
    return {(status, device): count for status, device, count in connection.execute(query)}


def with_tag(tag: str) -> ColumnElement[bool]:
    return runs.c.id.in_(select(tags.c.run_id).where(tags.c.tag == tag))


def mentioning(word: str) -> ColumnElement[bool]:
    columns = (runs.c.id, runs.c.name, runs.c.method, runs.c.env, studies.c.name)
    return or_(with_tag(word), *(column.icontains(word, autoescape=True) for column in columns))


def revisions(connection: Connection, which: ColumnElement[bool]) -> list[tuple[str, int]]:
    query = select(runs.c.id, runs.c.revision).where(which).order_by(runs.c.number)
    return [(run, revision) for run, revision in connection.execute(query)]


def change(connection: Connection, which: ColumnElement[bool], **values: Any) -> int:
    statement = update(runs).where(which).values(revision=runs.c.revision + 1, **values)
    return connection.execute(statement).rowcount


def cancel(connection: Connection, which: ColumnElement[bool]) -> None:
    """A run that is training gets a moment to save its checkpoint; the others end at once."""
    active = which & runs.c.status.in_(ACTIVE)
    at_once = (runs.c.status == "queued") | runs.c.external
    change(connection, active & at_once, status="cancelled", finished_at=Now())
    change(connection, active & runs.c.cancel_requested_at.is_(None), cancel_requested_at=Now())


def requeue(connection: Connection, which: ColumnElement[bool]) -> int:
    return change(connection, which & ~runs.c.external, **_QUEUED_AGAIN)


def retry(connection: Connection, run: str) -> None:
    row = _own_finished_run(connection, run, "retried")
    if row.status == "succeeded":
        raise Conflict(f"Run {run} succeeded.", "Extend it to train for longer.")
    requeue(connection, runs.c.id == run)


def extend(connection: Connection, run: str, total_steps: int) -> None:
    row = _own_finished_run(connection, run, "extended")
    if total_steps <= row.total_steps:
        cause = f"The run already has {row.total_steps:,} steps."
        raise InvalidInput(cause, "Give more, or retry it to reach that.", field="total_steps")
    if not row.checkpoints:
        raise Conflict(f"Run {run} has no checkpoint to go on from.", "Submit a longer run.")
    spec = parse(RunSpec, row.spec | {"total_steps": total_steps})
    change(connection, runs.c.id == run, **_QUEUED_AGAIN, **_columns_of(spec))


def remove(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    """A worker that is training one of them finds its row gone, and stops."""
    return list(connection.scalars(delete(runs).where(which).returning(runs.c.id)))


def _own_finished_run(connection: Connection, run: str, verb: str) -> RunRow:
    row = lock(connection, run)
    if row.external:
        raise Conflict(f"Run {run} was trained elsewhere, and cannot be {verb} here.")
    if row.status in ACTIVE:
        raise Conflict(f"Run {run} is {row.status}.", f"It can be {verb} once it has ended.")
    return row


def _columns_of(spec: RunSpec) -> dict[str, Any]:
    stored = spec.model_dump()
    names = ("method", "env", "seed", "name", "tags", "device", "total_steps")
    pack_key = fingerprint(stored, ignoring=("seed", "name", "tags", "preset"))
    return {name: getattr(spec, name) for name in names} | {"spec": stored, "pack_key": pack_key}


def _no_such(run: str) -> NotFound:
    return NotFound(f"There is no run {run!r}.", "`critlab runs` lists them.")
