"""What the database knows of the artifact store."""

from sqlalchemy import exists, select

from critlab.store.database import Database
from critlab.store.tables import run_files, runs

SAMPLED_RUNS = 20  # of which any may have been tidied away by hand


def known_folders(database: Database) -> list[str]:
    """Some of the newest folders that the store should hold."""
    has_policies = (runs.c.status == "succeeded") & ~runs.c.external & ~runs.c.command
    has_files = exists().where(run_files.c.run_id == runs.c.id)
    query = select(runs.c.id).where(runs.c.checkpoint_step.is_not(None) | has_policies | has_files)
    with database.read() as connection:
        return list(connection.scalars(query.order_by(runs.c.number.desc()).limit(SAMPLED_RUNS)))
