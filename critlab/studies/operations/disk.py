"""What runs take on disk, and the operations that free it."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Row, exists, func, select, text, tuple_, update
from sqlalchemy.exc import OperationalError

from critlab.artifacts import Artifacts
from critlab.caller import Caller
from critlab.errors import Unavailable
from critlab.records import some_of
from critlab.schemas.filing import Dropped
from critlab.store import room, runs, studies
from critlab.store.attempts import kept_paths
from critlab.store.database import Database
from critlab.store.moves import change
from critlab.store.run_files import IN_CHECKPOINT_FOLDER
from critlab.store.tables import chunks, run_files
from critlab.store.tables import runs as table
from critlab.studies.operations.files import ARCHIVE
from critlab.studies.permissions import owned_study

BATCH = 200
_SHED_CHUNKS = 32  # in one transaction, which then fits the smallest reserve
_OF_THE_RUN = run_files.c.run_id == table.c.id
# What a script saved in {checkpoint_dir} and nowhere else is its model, and no mere checkpoint.
_IS_ONLY_COPY = table.c.command & ~exists().where(_OF_THE_RUN, IN_CHECKPOINT_FOLDER)
_FILES = select(
    *table.c["id", "checkpoints", "policies", "unmeasured"], _IS_ONLY_COPY.label("is_only_copy")
)
_DROPPED = (
    "They can no longer be extended. Their points, policies, videos and files stay, and so do the "
    "checkpoints of runs that have not succeeded."
)
_SPARED = (
    "The checkpoints of {runs} stay, since they are the only copy of what the script saved. "
    "`critlab files RUN {archive} --delete` drops one."
)

Result = TypeVar("Result")


def measure_due(database: Database, artifacts: Artifacts) -> None:
    """The newest of the runs whose points or files have changed, once their store is in reach."""
    due = _FILES.where(text("unmeasured > 0"), table.c.status != runs.IMPORTING)
    with database.read() as connection:
        rows = connection.execute(due.order_by(table.c.number.desc()).limit(BATCH)).all()
    measured = {}
    for row in rows:
        with contextlib.suppress(Unavailable):
            policies, checkpoints = _file_bytes(artifacts, row)
            droppable = 0 if row.is_only_copy else checkpoints
            measured[row.id, row.unmeasured] = policies + checkpoints, droppable
    if not measured:
        return
    points = select(func.coalesce(func.sum(func.length(chunks.c.points)), 0))
    point_bytes = points.where(chunks.c.run_id == table.c.id).scalar_subquery()
    kept = (
        select(func.coalesce(func.sum(run_files.c.bytes), 0)).where(_OF_THE_RUN).scalar_subquery()
    )
    for (run, seen), (stored, droppable) in measured.items():
        unchanged = update(table).where(table.c.id == run, table.c.unmeasured == seen)
        sizes = {"bytes": point_bytes + kept + stored, "checkpoint_bytes": droppable}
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

    def drop() -> Sequence[Row[*tuple[Any, ...]]]:
        with database.write() as connection:
            which = droppable(owned_study(connection, caller, study).id) & table.c.id.in_(sizes)
            rows = connection.execute(_FILES.where(which).with_for_update()).all()
            left = {"bytes": table.c.bytes - table.c.checkpoint_bytes, "checkpoint_bytes": 0}
            left["unmeasured"] = table.c.unmeasured + 1
            change(connection, which, checkpoints=[], checkpoint_step=None, **left)
        return rows

    with database.write() as connection:
        study = owned_study(connection, caller, key).id
        found = connection.execute(_FILES.where(droppable(study))).all()
    spared = [row.id for row in found if row.is_only_copy]
    sizes = {row.id: _file_bytes(artifacts, row)[1] for row in found if not row.is_only_copy}
    rows = room.freeing(database, drop)
    for row in rows:
        artifacts.remove(row.id, _paths(row)[1])
    notices = [_DROPPED] if rows else [] if spared else ["No succeeded run has a checkpoint."]
    notices += [_SPARED.format(runs=some_of(spared), archive=ARCHIVE)] if spared else []
    freed = sum(sizes[row.id] for row in rows)
    return Dropped(runs=len(rows), bytes=freed, notice=" ".join(notices))


def deleting_study(
    database: Database, artifacts: Artifacts, caller: Caller, key: str, delete: Callable[[], Result]
) -> Result:
    """Call `delete`. If the disk is too full for so large a transaction, go piece by piece."""
    try:
        return room.freeing(database, delete)
    except OperationalError as error:
        if not room.is_full(error):
            raise
    with database.write() as connection:
        members = studies.members(owned_study(connection, caller, key).id)
        ids = connection.scalars(select(table.c.id).where(members)).all()
    for run in ids:
        artifacts.remove_run(run)
    for run in ids:
        while room.freeing(database, functools.partial(_shed_points, database, run)):
            pass
    return room.freeing(database, delete)


def _shed_points(database: Database, run: str) -> int:
    key = tuple_(chunks.c.name, chunks.c.until)
    some = select(chunks.c.name, chunks.c.until).where(chunks.c.run_id == run).limit(_SHED_CHUNKS)
    with database.write() as connection:
        return connection.execute(
            chunks.delete().where(chunks.c.run_id == run, key.in_(some.correlate(None)))
        ).rowcount
