"""What is known of each snapshot of a user's code. Its files are in the artifact store."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, exists, func, select, update

from critlab.caller import ADMIN
from critlab.errors import InvalidInput, NotFound
from critlab.schemas.common import ACTIVE
from critlab.spec.own import HASH
from critlab.store.database import Now, upsert
from critlab.store.tables import arms, runs, snapshots


class SnapshotRecord(NamedTuple):
    hash: str
    manifest: dict[str, Any]
    created_at: float
    owner: str | None  # who first sent it, if that is known


def add(connection: Connection, code: str, manifest: dict[str, Any], owner: str = ADMIN) -> bool:
    """Gives whether it is new. One that is sent again is about to be used, so it stays."""
    wanted_again = update(snapshots).where(snapshots.c.hash == code).values(released=False)
    if connection.execute(wanted_again).rowcount:
        return False
    row = {"hash": code, "manifest": manifest, "created_at": Now(), "owner": owner}
    connection.execute(upsert(connection, snapshots).values(row).on_conflict_do_nothing())
    return True


def get(connection: Connection, code: str, lock: bool = False) -> SnapshotRecord:
    """By its hash, or by the start of that."""
    if not HASH.fullmatch(code):
        cause = f"{code[:60]!r} is no hash, and the service never opens a path."
        fix = "Use `critlab submit`, which packs the folder, or send it to POST /code."
        raise InvalidInput(cause, fix, field="code")
    query = select(*snapshots.c[SnapshotRecord._fields]).where(snapshots.c.hash.startswith(code))
    match connection.execute((query.with_for_update() if lock else query).limit(2)).all():
        case [row]:
            return SnapshotRecord._make(row)
        case []:
            fix = "Submit its folder with `critlab submit`."
            raise NotFound(f"There is no code {code}.", fix, field="code")
    raise InvalidInput(f"Several hashes start with {code}.", "Give more of it.", field="code")


def owners(connection: Connection, snapshot: SnapshotRecord) -> set[str]:
    """Whoever first sent it, and whoever has a run of it."""
    found = set(connection.scalars(select(runs.c.owner).where(_uses(snapshot.hash)).distinct()))
    return found | {snapshot.owner} if snapshot.owner else found or {ADMIN}


def active_runs(connection: Connection, code: str) -> int:
    query = select(func.count()).where(_uses(code), runs.c.status.in_(ACTIVE))
    return connection.scalar(query) or 0


def is_named(connection: Connection, code: str) -> bool:
    """Whether a run, or an arm that may get more runs, could still ask for it."""
    in_an_arm = exists().where(cast(arms.c.spec, Text).contains(code))
    return bool(connection.scalar(select(exists().where(_uses(code)) | in_an_arm)))


def release(connection: Connection, which: ColumnElement[bool]) -> None:
    """Note the snapshots of runs that are about to be deleted."""
    for column in (runs.c.code, runs.c.task_code):
        theirs = snapshots.c.hash.in_(select(column).where(which))
        connection.execute(update(snapshots).where(theirs).values(released=True))


def take_unused(connection: Connection) -> list[str]:
    """Those that have lost their last run. One that has never had a run is not among them."""
    unused = snapshots.c.released & ~exists().where(_uses(snapshots.c.hash))
    return list(connection.scalars(select(snapshots.c.hash).where(unused).with_for_update()))


def remove(connection: Connection, code: str) -> None:
    connection.execute(delete(snapshots).where(snapshots.c.hash == code))


def _uses(code: str | ColumnElement[str]) -> ColumnElement[bool]:
    return (runs.c.code == code) | (runs.c.task_code == code)
