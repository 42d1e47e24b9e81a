"""What runs take on disk, and the operation that frees most of it."""

import contextlib
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select, text, update

from critlab.artifacts import Artifacts
from critlab.caller import Caller
from critlab.errors import Unavailable
from critlab.schemas.filing import Dropped
from critlab.store import runs, studies
from critlab.store.attempts import kept_paths
from critlab.store.database import Database
from critlab.store.moves import change
from critlab.store.tables import chunks
from critlab.store.tables import runs as table
from critlab.studies.permissions import owned_study

BATCH = 200
_FILES = select(*table.c["id", "checkpoints", "policies", "unmeasured"])
_DROPPED = (
    "They can no longer be extended. Their points, policies and videos stay, and so do the "
    "checkpoints of runs that have not succeeded."
)


def measure_due(database: Database, artifacts: Artifacts) -> None:
    """The newest of the runs whose points or files have changed, once their store is in reach."""
    due = _FILES.where(text("unmeasured > 0"), table.c.status != runs.IMPORTING)
    with database.read() as connection:
        rows = connection.execute(due.order_by(table.c.number.desc()).limit(BATCH)).all()
    measured = {}
    for row in rows:
        with contextlib.suppress(Unavailable):
            measured[row.id, row.unmeasured] = _file_bytes(artifacts, row)
    if not measured:
        return
    points = select(func.coalesce(func.sum(func.length(chunks.c.points)), 0))
    point_bytes = points.where(chunks.c.run_id == table.c.id).scalar_subquery()
    for (run, seen), (policies, checkpoints) in measured.items():
        unchanged = update(table).where(table.c.id == run, table.c.unmeasured == seen)
        sizes = {"bytes": point_bytes + policies + checkpoints, "checkpoint_bytes": checkpoints}
        with database.write() as connection:
            connection.execute(unchanged.values(unmeasured=0, **sizes))


def _file_bytes(artifacts: Artifacts, row: Row[*tuple[Any, ...]]) -> tuple[int, int]:
    """Of its policies, and of all else that its checkpoints hold."""
    policies, others = _paths(row)
    sizes = artifacts.sizes(row.id) if policies or others else {}
    return sum(sizes.get(path, 0) for path in policies), sum(sizes.get(p, 0) for p in others)


def _paths(row: Row[*tuple[Any, ...]]) -> tuple[set[str], set[str]]:
    policies = {file["path"] for file in row.policies.values()}
    return policies, kept_paths(row._asdict()) - policies


def drop_checkpoints(database: Database, artifacts: Artifacts, caller: Caller, key: str) -> Dropped:
    """The store is asked first, so that one that is away changes nothing."""

    def droppable(study: str) -> ColumnElement[bool]:
        succeeded = (table.c.status == "succeeded") & table.c.checkpoint_step.is_not(None)
        return studies.members(study) & succeeded

    with database.write() as connection:
        study = owned_study(connection, caller, key).id
        rows = connection.execute(_FILES.where(droppable(study))).all()
    sizes = {row.id: _file_bytes(artifacts, row)[1] for row in rows}
    with database.write() as connection:
        which = droppable(owned_study(connection, caller, study).id) & table.c.id.in_(sizes)
        rows = connection.execute(_FILES.where(which).with_for_update()).all()
        left = {"bytes": table.c.bytes - table.c.checkpoint_bytes, "checkpoint_bytes": 0}
        left["unmeasured"] = table.c.unmeasured + 1
        change(connection, which, checkpoints=[], checkpoint_step=None, **left)
    for row in rows:
        artifacts.remove(row.id, _paths(row)[1])
    notice = _DROPPED if rows else "No succeeded run has a checkpoint."
    return Dropped(runs=len(rows), bytes=sum(sizes[row.id] for row in rows), notice=notice)
