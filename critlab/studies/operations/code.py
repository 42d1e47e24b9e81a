"""Operations that store and delete snapshots of users' code."""

from sqlalchemy import Connection

from critlab.artifacts import Artifacts
from critlab.caller import ADMIN, Caller
from critlab.code import storage
from critlab.code.archive import Snapshot
from critlab.code.manifest import describe
from critlab.errors import AccessDenied, Conflict
from critlab.store import snapshots
from critlab.store.database import Database
from critlab.wording import plural


def add(database: Database, artifacts: Artifacts, caller: Caller, snapshot: Snapshot) -> str:
    """Gives its hash."""
    manifest, code = describe(snapshot), storage.store(artifacts, snapshot)
    with database.write() as connection:
        is_new = snapshots.add(connection, code, manifest, caller.name)
    if is_new:  # a deletion may have come between the files and the row
        storage.store(artifacts, snapshot)
    return code


def delete(connection: Connection, artifacts: Artifacts, caller: Caller, code: str) -> None:
    """Runs that have ended keep their points, but cannot train again until it is sent anew."""
    found = snapshots.get(connection, code, lock=True)
    if caller.name != ADMIN and (others := snapshots.owners(connection, found) - {caller.name}):
        cause = f"The code {found.hash[:12]} belongs to {', '.join(sorted(others))}."
        raise AccessDenied(cause, "Ask the holder of CRITLAB_TOKEN to delete it.")
    if active := snapshots.active_runs(connection, found.hash):
        cause = f"The code is needed by {plural(active, 'unfinished run')}."
        raise Conflict(cause, "Cancel them first.")
    _remove(connection, artifacts, found.hash)


def delete_unused(database: Database, artifacts: Artifacts) -> None:
    """Delete the snapshots whose last run has been deleted."""
    with database.write() as connection:
        for code in snapshots.take_unused(connection):
            _remove(connection, artifacts, code)


def _remove(connection: Connection, artifacts: Artifacts, code: str) -> None:
    """The files go while the row is locked, so that a failure leaves it to be deleted again."""
    snapshots.remove(connection, code)
    storage.delete(artifacts, code, leave_note=snapshots.is_named(connection, code))
