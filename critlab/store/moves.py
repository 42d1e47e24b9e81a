"""Every way in which a run's status may change, once an import no longer hides it."""

from enum import Enum
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, update

from critlab.store.database import Now
from critlab.store.tables import runs


class Move(Enum):
    """The statuses that it starts from, and the one that it leads to."""

    CLAIM = ("queued",), "running"
    HAND_BACK = ("running",), "queued"
    SUCCEED = ("running",), "succeeded"
    FAIL = ("running",), "failed"
    CANCEL = ("queued", "running"), "cancelled"
    RETRY = ("failed", "cancelled"), "queued"
    EXTEND = ("succeeded", "failed", "cancelled"), "queued"
    REVIVE = ("failed",), "running"  # an outside run that had gone silent reports again

    def __init__(self, sources: tuple[str, ...], target: str) -> None:
        self.sources, self.target = sources, target


ENDINGS = {"succeeded": Move.SUCCEED, "failed": Move.FAIL, "cancelled": Move.CANCEL}
_REOPENED = {"error": None, "lost": False, "finished_at": None}
# A run whose lease has expired stopped running by then.
_STOPPED_AT = case((runs.c.lease_until < Now(), runs.c.lease_until), else_=Now())
_STOPPING = {
    "seconds": runs.c.seconds + func.coalesce(_STOPPED_AT - runs.c.running_since, 0),
    "running_since": None,
    "unmeasured": runs.c.unmeasured + 1,
}


def move(connection: Connection, how: Move, which: ColumnElement[bool], **values: Any) -> int:
    """Move those of the runs that may make this move, and return how many did."""
    implied: dict[str, Any] = {"finished_at": Now()} if how.target in ENDINGS else dict(_REOPENED)
    if how.target == "running":
        implied["running_since"] = Now()
    elif "running" in how.sources:
        implied |= _STOPPING
    else:
        implied["crashes"] = 0
    allowed = which & runs.c.status.in_(how.sources)
    return _update(connection, allowed, implied | values | {"status": how.target})


def change(connection: Connection, which: ColumnElement[bool], **values: Any) -> int:
    """Change anything but the status."""
    assert "status" not in values
    return _update(connection, which, values)


_CHANGE_ONE = update(runs).where(runs.c.id == bindparam("run")).values(revision=runs.c.revision + 1)


def change_one(connection: Connection, run: str, values: dict[str, Any]) -> None:
    """As `change`, for plain values. A report comes every second, and builds no new statement."""
    assert "status" not in values
    connection.execute(_CHANGE_ONE, values | {"run": run})


def _update(connection: Connection, which: ColumnElement[bool], values: dict[str, Any]) -> int:
    statement = update(runs).where(which).values(revision=runs.c.revision + 1, **values)
    return connection.execute(statement).rowcount
