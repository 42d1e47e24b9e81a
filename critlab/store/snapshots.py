"""What is known of each snapshot of a user's code. Its files are in the artifact store."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from critlab.errors import InvalidInput, NotFound
from critlab.spec.own import HASH
from critlab.store.database import Now, upsert
from critlab.store.tables import snapshots


class SnapshotRecord(NamedTuple):
    hash: str
    manifest: dict[str, Any]
    created_at: float


def add(connection: Connection, code: str, manifest: dict[str, Any]) -> None:
    """A repeat changes nothing."""
    statement = upsert(connection, snapshots).values(hash=code, manifest=manifest, created_at=Now())
    connection.execute(statement.on_conflict_do_nothing())


def get(connection: Connection, code: str) -> SnapshotRecord:
    """By its hash, or by the start of that."""
    if not HASH.fullmatch(code):
        cause = f"{code[:60]!r} is no hash, and the service never opens a path."
        fix = "Use `critlab submit`, which packs the folder, or send it to POST /code."
        raise InvalidInput(cause, fix, field="code")
    query = select(snapshots.c[SnapshotRecord._fields]).where(snapshots.c.hash.startswith(code))
    match connection.execute(query.limit(2)).all():
        case [row]:
            return SnapshotRecord._make(row)
        case []:
            fix = "Submit its folder with `critlab submit`."
            raise NotFound(f"There is no code {code}.", fix, field="code")
    raise InvalidInput(f"Several hashes start with {code}.", "Give more of it.", field="code")
