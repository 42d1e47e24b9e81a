"""The queue: which run a free slot takes next."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, func, select

from critlab.records import RUN_FORMAT, Assignment
from critlab.store.database import Now
from critlab.store.moves import Move, move
from critlab.store.tables import runs


def servable(envs: Collection[str], has_gpu: bool, runs_code: bool = False) -> ColumnElement[bool]:
    """A command brings its own task. A run that waits for its files rests until `lease_until`."""
    which = (runs.c.status == "queued") & (runs.c.format <= RUN_FORMAT)
    which &= runs.c.error.is_(None) | (runs.c.lease_until < Now())
    which &= runs.c.env.in_(envs) | runs.c.command
    if not runs_code:
        which &= runs.c.code.is_(None) & ~runs.c.command
    return which if has_gpu else which & (runs.c.device != "cuda")


def newest_devices(connection: Connection, count: int = 64) -> list[str]:
    """What the runs that were queued last ask for. Workers wake themselves for any others."""
    queued = select(runs.c.device).where(runs.c.status == "queued")
    return list(connection.scalars(queued.order_by(runs.c.number.desc()).limit(count)))


def claim(
    connection: Connection,
    worker: str,
    which: ColumnElement[bool],
    lease_seconds: float,
    pack_sizes: dict[str, int],
) -> list[Assignment]:
    """The oldest run, and the seeds that can join it, up to the pack size for its `device`."""
    free = select(runs).where(which).order_by(runs.c.number).with_for_update(skip_locked=True)
    rows = list(connection.execute(free.limit(1)))
    if not rows:
        return []
    first = rows[0]
    # A run that keeps crashing trains alone, so that it cannot take its pack down with it.
    if pack_sizes[first.device] > 1 and first.crashes < 2 and not (first.code or first.command):
        alike = free.where(runs.c.pack_key == first.pack_key, runs.c.id != first.id)
        in_step = runs.c.checkpoint_step.is_not_distinct_from(first.checkpoint_step)
        others = alike.where(in_step, runs.c.crashes < 2).limit(pack_sizes[first.device] - 1)
        rows += connection.execute(others)
    move(
        connection,
        Move.CLAIM,
        runs.c.id.in_([row.id for row in rows]),
        attempt=runs.c.attempt + 1,
        format=RUN_FORMAT,
        worker=worker,
        lease_seconds=lease_seconds,
        lease_until=Now() + lease_seconds,
        cancel_requested_at=None,
        steps_per_second=None,
        started_at=func.coalesce(runs.c.started_at, Now()),
    )
    return [
        Assignment(
            run=row.id,
            attempt=row.attempt + 1,
            spec=row.spec,
            checkpoints=row.checkpoints,
            step=row.step,
            metrics=row.metrics,
        )
        for row in rows
    ]
