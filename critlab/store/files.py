"""What the database knows of the artifact store."""

from sqlalchemy import select

from critlab.store.database import Database
from critlab.store.tables import runs

SAMPLED_RUNS = 20  # of which any may have been tidied away by hand


def known_folders(database: Database) -> list[str]:
    """Some of the newest folders that the store should hold."""
    has_policies = (runs.c.status == "succeeded") & ~runs.c.external & ~runs.c.command
    query = select(runs.c.id).where(runs.c.checkpoint_step.is_not(None) | has_policies)
    with database.read() as connection:
        return list(connection.scalars(query.order_by(runs.c.number.desc()).limit(SAMPLED_RUNS)))
