"""Runs that train elsewhere, and send their points here."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from critlab.errors import Conflict
from critlab.schemas.outside import ExternalRun, Finish, ImportedRun
from critlab.series import Series
from critlab.store import arms, attempts, metrics, runs, studies
from critlab.store.database import Now, storable
from critlab.store.moves import ENDINGS, Move, change, move
from critlab.store.tables import runs as table

SILENT_SECONDS = 3600.0  # the lease of a run that promised no heartbeat
VANISHED = "The script stopped reporting. The run goes on if it reports again."


def create(
    connection: Connection, study: str, run: ExternalRun, lease: float, identity: str | None = None
) -> str:
    row = run.model_dump(include={"method", "env", "seed", "name", "tags", "total_steps"})
    row |= {"study_id": study, "external": True, "spec": run.config, "identity": identity}
    (row["arm_id"],) = arms.for_outside_runs(connection, study, [(run.method, run.config)])
    (created,) = runs.add(connection, [row | {"status": "running", "attempt": 1}])
    times = {"started_at": Now(), "lease_seconds": lease, "lease_until": Now() + lease}
    change(connection, table.c.id == created, **times)
    return created


def log(connection: Connection, run: str, points: Mapping[str, Series]) -> None:
    row = _lock(connection, run)
    if not _open(row):
        raise Conflict(f"Run {run} has ended as {row.status}.", "Start a new run.")
    changes: dict[str, Any] = metrics.write(connection, run, row.metrics, points)
    if row.status != "running":
        move(connection, Move.REVIVE, table.c.id == run)
    if changes:
        step = max([row.step, *(int(s.steps[-1]) for s in points.values() if len(s.steps))])
        changes |= {"step": step, "revision": table.c.revision + 1}
    renewed = table.update().where(table.c.id == run).values(lease_until=Now() + row.lease_seconds)
    connection.execute(renewed.values(changes))


def finish(connection: Connection, run: str, end: Finish) -> None:
    row = _lock(connection, run)
    if _open(row):
        error = end.error and storable(end.error)
        move(connection, Move.REVIVE, table.c.id == run)
        move(connection, ENDINGS[end.status], table.c.id == run, error=error)
    elif row.status != end.status:
        raise Conflict(f"Run {run} has already ended as {row.status}.")


def add_imported(
    connection: Connection, study_key: str, imported: Sequence[ImportedRun]
) -> tuple[str, dict[str, ImportedRun]]:
    """The study's id, and by id the runs that it did not have yet."""
    study = studies.obtain(connection, study_key).id
    held = runs.find(connection, studies.members(study))
    known = {row.identity for row in held}
    new = [each for each in imported if each.identity not in known]
    studies.check_size(len(held) + len(new))
    seeded: list[runs.RunRecord | ExternalRun] = [
        *held,
        *(each.run for each in new if each.has_seed),
    ]
    taken = {(run.method, run.env, run.seed) for run in seeded}
    added = {}
    for each in new:
        run = each.run
        while not each.has_seed and (run.method, run.env, run.seed) in taken:
            run = run.model_copy(update={"seed": run.seed + 1})
        taken.add((run.method, run.env, run.seed))
        created = create(connection, study, run, SILENT_SECONDS, each.identity)
        log(connection, created, each.metrics)
        finish(connection, created, each.end)
        added[created] = each
    return study, added


def fail_vanished(connection: Connection) -> None:
    move(connection, Move.FAIL, table.c.external & attempts.EXPIRED, error=VANISHED, lost=True)


def _lock(connection: Connection, run: str) -> runs.RunRecord:
    row = runs.get(connection, run, lock=True)
    if not row.external:
        raise Conflict(f"critlab trains run {run} itself.", "Make a run with POST /runs/external.")
    return row


def _open(row: runs.RunRecord) -> bool:
    return row.status == "running" or row.error == VANISHED
