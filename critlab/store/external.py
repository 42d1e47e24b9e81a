"""The rows of runs that train elsewhere, and send their points here."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, update

from critlab.schemas.outside import ExternalRun, Finish
from critlab.series import EMPTY, Series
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
    values: dict[str, Any] = {
        "attempt": row.attempt + 1,
        "total_steps": run.total_steps or row.total_steps,
    }
    values["unresumed"] = row.metrics
    change(
        connection, which, import_id=None, lease_seconds=lease, lease_until=Now() + lease, **values
    )


def is_open(row: RunRecord) -> bool:
    return row.status == "running" or row.error == VANISHED


def add_points(connection: Connection, row: RunRecord, points: Mapping[str, Series]) -> None:
    if changes := _store(connection, row, points):
        change(connection, table.c.id == row.id, **changes)


def fill_gaps(connection: Connection, row: RunRecord, points: Mapping[str, Series]) -> None:
    """Add an earlier attempt's points, up to the step at which a later attempt took over."""
    stored = metrics.read_run(connection, row.id, list(points))
    before = {}
    for name, series in points.items():
        steps = stored.get(name, EMPTY).steps
        later = steps[steps >= series.steps[0]] if len(series.steps) else []
        before[name] = series.where(series.steps < later[0]) if len(later) else series
    add_points(connection, row._replace(unresumed=[]), before)


def report(connection: Connection, row: RunRecord, points: Mapping[str, Series]) -> None:
    """Store the points of a script that is alive, and renew its lease."""
    if row.status != "running":
        move(connection, Move.REVIVE, table.c.id == row.id)
    changes = _store(connection, row, points)
    connection.execute(_RENEW, changes | {"run": row.id, "changed": int(bool(changes))})


def _store(connection: Connection, row: RunRecord, points: Mapping[str, Series]) -> dict[str, Any]:
    """Returns what changes in the run's row."""
    rewound = metrics.rewind(connection, row.id, row.unresumed, points)
    changes = rewound | metrics.write(connection, row.id, row.metrics, points)
    ends = metrics.read_run(connection, row.id) if rewound else points
    steps = [int(series.steps[-1]) for series in ends.values() if len(series.steps)]
    return changes and changes | {"step": max(steps if rewound else [row.step, *steps])}


def end(connection: Connection, row: RunRecord, how: Finish) -> None:
    which = table.c.id == row.id
    move(connection, Move.REVIVE, which)
    move(connection, ENDINGS[how.status], which, error=how.error and storable(how.error))


def vanish(connection: Connection, row: RunRecord) -> None:
    move(connection, Move.FAIL, table.c.id == row.id, error=VANISHED, lost=True)


def fail_vanished(connection: Connection) -> None:
    move(connection, Move.FAIL, table.c.external & attempts.EXPIRED, error=VANISHED, lost=True)
