"""Alembic's migrations, and the check that a database has had them."""

import functools

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from critlab.errors import Conflict, Unavailable
from critlab.store.database import Database

_UPGRADE_LOCK = 0x637269746C6162


def config(connection: Connection | None = None) -> Config:
    # The connection is handed over, not its URL, in which Alembic would misread a `%`.
    result = Config(attributes={"connection": connection})
    result.set_main_option("script_location", "critlab:migrations")
    return result


@functools.cache
def revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(config()).walk_revisions()]


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def mismatch(connection: Connection) -> str | None:
    """Why this critlab cannot use the database, if it cannot."""
    found, wanted = revision_of(connection), revisions()[0]
    if found == wanted:
        return None
    if found is None or found in revisions():
        return f"The database's schema ({found}) is older than {wanted}. Run `critlab db upgrade`."
    return f"The database's schema ({found}) is newer than this critlab's. Upgrade critlab."


def upgrade(database: Database, only_if_empty: bool = False) -> None:
    try:
        if database.is_sqlite:
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with database.write() as connection:
            if not database.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_UPGRADE_LOCK)))
            found = revision_of(connection)
            if found and only_if_empty:
                return
            if found and found not in revisions():
                raise Conflict(str(mismatch(connection)))
            command.upgrade(config(connection), "head")
    except DBAPIError as error:
        cause = f"The database at {database} cannot be used: {str(error.orig).strip()}"
        raise Unavailable(cause, "Check CRITLAB_DATABASE_URL.") from None


def require_current(database: Database) -> None:
    upgrade(database, only_if_empty=True)
    with database.read() as connection:
        if problem := mismatch(connection):
            raise Conflict(problem)
