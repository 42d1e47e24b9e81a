"""Alembic's migrations, and the check that a database has had them.

Every process makes that check as it starts, so it does without Alembic, which is slow to load.
"""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.exc import DBAPIError

from critlab.errors import Conflict, Unavailable
from critlab.store.database import Database

if TYPE_CHECKING:
    from alembic.config import Config

_UPGRADE_LOCK = 0x637269746C6162


def config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    # The connection is handed over, not its URL, in which Alembic would misread a `%`.
    result = Config(attributes={"connection": connection})
    result.set_main_option("script_location", "critlab:migrations")
    return result


@functools.cache
def revisions() -> list[str]:
    """Newest first. Each begins the name of its file."""
    files = Path(__file__).with_name("versions").glob("[0-9]*.py")
    return sorted((file.name.partition("_")[0] for file in files), reverse=True)


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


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
            database.use_write_ahead_log()
        with database.write() as connection:
            if not database.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_UPGRADE_LOCK)))
            found = revision_of(connection)
            if found == revisions()[0] or (found and only_if_empty):
                return
            if found and found not in revisions():
                raise Conflict(str(mismatch(connection)))
            from alembic import command

            command.upgrade(config(connection), "head")
    except DBAPIError as error:
        cause = f"The database at {database} cannot be used: {str(error.orig).strip()}"
        raise Unavailable(cause, "Check CRITLAB_DATABASE_URL.") from None


def require_current(database: Database) -> None:
    upgrade(database, only_if_empty=True)
    with database.read() as connection:
        if problem := mismatch(connection):
            raise Conflict(problem)
