"""The rows of runs."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, func, insert, select

from critlab.artifacts import File
from critlab.errors import NotFound
from critlab.records import RUN_FORMAT
from critlab.schemas.common import ACTIVE, Status
from critlab.schemas.runs import Stage
from critlab.spec.kinds import runs_code
from critlab.spec.resources import Needs
from critlab.spec.run import pack_key
from critlab.spec.tasks import needed_env, task_code
from critlab.store import settings, snapshots
from critlab.store.database import Now
from critlab.store.folding import folded, sort_key
from critlab.store.moves import Move, change, move
from critlab.store.tables import new_id, runs, studies, tags


class RunRecord(NamedTuple):
    """A run, without its log and its list of checkpoints. tables.py explains the columns."""

    number: int
    id: str
    study_id: str | None
    arm_id: str | None
    stage: Stage
    trial: int | None
    tuned: list[str]
    import_id: str | None
    owner: str
    external: bool
    method: str
    env: str
    seed: int
    name: str | None
    tags: list[str]
    spec: dict[str, Any]
    code: str | None
    task_code: str | None
    runs_code: bool
    needs_env: str | None
    format: int
    identity: str | None
    device: str
    status: Status
    step: int
    total_steps: int | None
    attempt: int
    worker: str | None
    building: str | None
    lease_seconds: float | None
    created_at: float
    started_at: float | None
    finished_at: float | None
    revision: int
    last_return: float | None
    steps_per_second: float | None
    error: str | None
    lost: bool
    excluded: str | None
    notices: list[str]
    metrics: list[str]
    unresumed: list[str]
    resolved: dict[str, Any]
    provenance: dict[str, Any]
    policies: dict[str, File]
    checkpoint_step: int | None
    notes: str
    priority: int
    archived: bool
    seconds: float
    running_since: float | None
    reused_from: str | None
    bytes: int
    checkpoint_bytes: int
    study: str | None  # its name
    now: float  # by the database's clock

    @property
    def elapsed(self) -> float:
        """The seconds for which it has run, in all its attempts."""
        return self.seconds + (self.now - self.running_since if self.running_since else 0)


IMPORTING = "importing"  # the status of rows that an import is still writing, which nobody sees
_COMPUTED = {"study": studies.c.name, "now": Now()}
_RECORDS: Select[*tuple[Any, ...]] = (
    select(*(_COMPUTED[name] if name in _COMPUTED else runs.c[name] for name in RunRecord._fields))
    .select_from(runs.outerjoin(studies))
    .where(runs.c.status != IMPORTING)
)
_BY_ID = _RECORDS.where(runs.c.id == bindparam("run"))
_BY_ID_LOCKED = _BY_ID.with_for_update(of=runs)


def columns_of(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that follow from the filled spec of a run that critlab trains."""
    spec = {name: value for name, value in spec.items() if name != "priority"}
    return {
        **{name: spec[name] for name in ("env", "seed", "tags", "total_steps")},
        **{name: spec.get(name) for name in ("name", "code")},
        **Needs.of(spec).columns(),
        "spec": spec,
        "pack_key": pack_key(spec),
        "command": "command" in spec,
        "task_code": task_code(spec),
        "runs_code": runs_code(spec),
        "needs_env": needed_env(spec),
    }


def add(connection: Connection, rows: Sequence[dict[str, Any]]) -> list[str]:
    rows = [row | {"id": new_id(), "format": RUN_FORMAT} for row in rows]
    keys = settings.keys_for(connection, rows)
    rows = [row | {"settings_key": key} for row, key in zip(rows, keys, strict=True)]
    # One statement takes only rows that have the same columns.
    for columns, alike in groupby(rows, key=set):
        now = {} if "created_at" in columns else {"created_at": Now()}
        connection.execute(insert(runs).values(**now), [row | _folded(row) for row in alike])
    _add_tags(connection, rows)
    return [row["id"] for row in rows]


def edit(connection: Connection, run: RunRecord, values: Mapping[str, Any]) -> None:
    """Change how it is filed."""
    row = run._asdict() | dict(values)
    change(connection, runs.c.id == run.id, **values, **_folded(row))
    connection.execute(delete(tags).where(tags.c.run_id == run.id))
    _add_tags(connection, [row])


def _folded(row: Mapping[str, Any]) -> dict[str, str]:
    texts = {name: row.get(name) for name in ("name", "method", "env")}
    words = folded(row["id"], *texts.values(), *row["tags"], row.get("notes"))
    return {f"folded_{name}": sort_key(text) for name, text in texts.items()} | {"words": words}


def _add_tags(connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    if tagged := [{"run_id": row["id"], "tag": tag} for row in rows for tag in set(row["tags"])]:
        connection.execute(insert(tags), tagged)


def find(connection: Connection, *which: ColumnElement[bool]) -> list[RunRecord]:
    """Oldest first."""
    rows = connection.execute(_RECORDS.where(*which).order_by(runs.c.number))
    return list(map(RunRecord._make, rows))


def of_study(connection: Connection, study: str) -> list[RunRecord]:
    return find(connection, runs.c.study_id == study)


def get(connection: Connection, run: str, lock: bool = False) -> RunRecord:
    """With `lock`, the row is held until the transaction ends."""
    for row in connection.execute(_BY_ID_LOCKED if lock else _BY_ID, {"run": run}):
        return RunRecord._make(row)
    raise _no_such(run)


def log_of(connection: Connection, run: str) -> str:
    log: str | None = connection.scalar(select(runs.c.log).where(runs.c.id == run))
    if log is None:
        raise _no_such(run)
    return log


def count(connection: Connection, which: ColumnElement[bool], at_most: int) -> int:
    return len(connection.execute(select(runs.c.id).where(which).limit(at_most)).all())


def having(column: str, value: str) -> ColumnElement[bool]:
    if column == "status":
        return runs.c.status == value
    return runs.c[f"folded_{column}"] == sort_key(value)


def census(connection: Connection) -> dict[tuple[str, str], int]:
    """How many runs there are of each status and device."""
    keys = (runs.c.status, runs.c.device)
    rows = connection.execute(select(*keys, func.count()).group_by(*keys))
    return {(status, device): count for status, device, count in rows}


def revisions(connection: Connection, which: ColumnElement[bool]) -> list[tuple[str, int]]:
    query = select(runs.c.id, runs.c.revision).where(which).order_by(runs.c.number)
    return [(run, revision) for run, revision in connection.execute(query)]


def cancel(connection: Connection, which: ColumnElement[bool]) -> None:
    """A run that is training gets a moment to save its checkpoint; the others end at once."""
    move(
        connection, Move.CANCEL, which & ((runs.c.status == "queued") | runs.c.external), error=None
    )
    asked = runs.c.status.in_(ACTIVE) & runs.c.cancel_requested_at.is_(None)
    change(connection, which & asked, cancel_requested_at=Now())


def lengthen(connection: Connection, run: RunRecord, total_steps: int, requeue: bool) -> None:
    """One that is training goes back to the queue when it reaches the total that it began with."""
    longer = columns_of(run.spec | {"total_steps": total_steps})
    columns = {name: longer[name] for name in ("spec", "total_steps", "pack_key")}
    if not (requeue and move(connection, Move.EXTEND, runs.c.id == run.id, **columns)):
        change(connection, runs.c.id == run.id, **columns)


def remove(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    """A worker that is training one of them finds its row gone, and stops."""
    snapshots.release(connection, which)
    return list(connection.scalars(delete(runs).where(which).returning(runs.c.id)))


def _no_such(run: str) -> NotFound:
    return NotFound(f"There is no run {run!r}.", "`critlab runs` lists them.")
