"""The rows of runs that train elsewhere, and send their points here."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, update

from critlab.schemas.outside import ExternalRun, Finish
from critlab.series import Series
from critlab.store import attempts, metrics, runs
from critlab.store.database import Now, storable
from critlab.store.moves import ENDINGS, Move, change, move
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs as table

SILENT_SECONDS = 3600.0  # the lease of a run that promised no heartbeat
VANISHED = "The script stopped reporting. The run goes on if it reports again."
_RENEW = (
    update(table)
    .where(table.c.id == bindparam("run"))
    .values(
        lease_until=Now() + table.c.lease_seconds, revision=table.c.revision + bindparam("changed")
    )
)


def columns_of(run: ExternalRun) -> dict[str, Any]:
    row = run.model_dump(include={"method", "env", "seed", "name", "tags", "total_steps"})
    return row | {"external": True, "spec": run.config, "attempt": 1, "unmeasured": 1}


def create(
    connection: Connection, study: StudyRecord, arm: str, run: ExternalRun, lease: float
) -> str:
    place = {"study_id": study.id, "arm_id": arm, "owner": study.owner, "status": "running"}
    (created,) = runs.add(connection, [columns_of(run) | place])
    times: dict[str, Any] = {"started_at": Now(), "running_since": Now()}
    times |= {"lease_seconds": lease, "lease_until": Now() + lease}
    change(connection, table.c.id == created, **times)
    return created


def resume(connection: Connection, row: RunRecord, run: ExternalRun, lease: float) -> None:
    """However it had ended. If it was imported, it is now more than undoing that should remove."""
    which = table.c.id == row.id
    move(connection, Move.EXTEND, which)
    move(connection, Move.CLAIM, which)
    values = {"attempt": row.attempt + 1, "total_steps": run.total_steps or row.total_steps}
    change(
        connection, which, import_id=None, lease_seconds=lease, lease_until=Now() + lease, **values
    )


def is_open(row: RunRecord) -> bool:
    return row.status == "running" or row.error == VANISHED


def add_points(connection: Connection, row: RunRecord, points: Mapping[str, Series]) -> None:
    if changes := _store(connection, row, points):
        change(connection, table.c.id == row.id, **changes)


def report(connection: Connection, row: RunRecord, points: Mapping[str, Series]) -> None:
    """Store the points of a script that is alive, and renew its lease."""
    if row.status != "running":
        move(connection, Move.REVIVE, table.c.id == row.id)
    changes = _store(connection, row, points)
    connection.execute(_RENEW, changes | {"run": row.id, "changed": int(bool(changes))})


def _store(connection: Connection, row: RunRecord, points: Mapping[str, Series]) -> dict[str, Any]:
    """Returns what changes in the run's row."""
    changes = metrics.write(connection, row.id, row.metrics, points)
    step = max([row.step, *(int(s.steps[-1]) for s in points.values() if len(s.steps))])
    return changes and changes | {"step": step}


def end(connection: Connection, row: RunRecord, how: Finish) -> None:
    which = table.c.id == row.id
    move(connection, Move.REVIVE, which)
    move(connection, ENDINGS[how.status], which, error=how.error and storable(how.error))


def fail_vanished(connection: Connection) -> None:
    move(connection, Move.FAIL, table.c.external & attempts.EXPIRED, error=VANISHED, lost=True)
