"""Requests to record a run's policy, and their results. A run has at most one."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, select, update

from critlab.artifacts import File
from critlab.spec.tasks import is_submitted
from critlab.store.database import Now, storable, upsert
from critlab.store.queue import has_task
from critlab.store.tables import runs, videos

LEASE_SECONDS = 600


class Recording(NamedTuple):
    file: File
    policy_step: int  # at which the policy was saved
    run_step: int  # that the run had reached, so that training on can be told


def get(connection: Connection, run: str) -> Row[Any] | None:
    return connection.execute(select(videos).where(videos.c.run_id == run)).first()


def request(connection: Connection, run: str, policy: str) -> None:
    values = {"policy": policy, "status": "queued", "error": None, "lease_until": None}
    statement = upsert(connection, videos).values(run_id=run, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["run_id"], set_=values))


_WITH_RUN = select(videos, *runs.c["policies", "step", "spec"]).join(runs)


def wanted(
    connection: Connection, envs: Collection[str], runs_code: bool = False
) -> Row[Any] | None:
    """A task that is submitted code goes only to a worker that runs code."""
    rows = connection.execute(_WITH_RUN.where(_claimable(), has_task(envs))).all()
    return next((row for row in rows if runs_code or not is_submitted(row.spec)), None)


def any_wanted(connection: Connection) -> bool:
    return connection.scalar(select(videos.c.run_id).where(_claimable()).limit(1)) is not None


def held(connection: Connection, run: str, lease: float) -> Row[Any] | None:
    mine = (videos.c.run_id == run) & (videos.c.lease_until == lease)
    return connection.execute(_WITH_RUN.where(mine, videos.c.status == "recording")).first()


def claim(connection: Connection, run: str) -> float | None:
    """The end of the lease, which also tells this claim from any later one."""
    statement = update(videos).where(videos.c.run_id == run, _claimable())
    statement = statement.values(status="recording", lease_until=Now() + LEASE_SECONDS)
    lease: float | None = connection.scalar(statement.returning(videos.c.lease_until))
    return lease


def finish(connection: Connection, run: str, lease: float, result: Recording | str) -> bool:
    """Store the file or the error. Returns whether the claim still held."""
    statement = update(videos).where(videos.c.run_id == run, videos.c.lease_until == lease)
    if isinstance(result, str):
        statement = statement.values(status="failed", error=storable(result), file=None)
    else:
        statement = statement.values(status="ready", **result._asdict())
    return bool(connection.execute(statement).rowcount)


def _claimable() -> ColumnElement[bool]:
    abandoned = (videos.c.status == "recording") & (videos.c.lease_until < Now())
    return (videos.c.status == "queued") | abandoned
