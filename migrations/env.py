"""Alembic runs this, with the connection that `critlab.migrations.upgrade` holds."""

from alembic import context

from critlab.store.tables import metadata

context.configure(context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()
