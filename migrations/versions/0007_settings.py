"""Gives every stored run the rows of its settings, by which lists are searched and sorted."""

import sqlalchemy as sa
from alembic import op

from critlab.store.settings import keys_for

revision = "0007"
down_revision = "0006"

_BATCH = 1000


def upgrade() -> None:
    number = sa.column("number", sa.Integer)
    columns = number, sa.column("external", sa.Boolean), sa.column("spec", sa.JSON)
    runs, connection = sa.table("runs", *columns, sa.column("settings_key")), op.get_bind()
    following = sa.select(*columns).order_by(runs.c.number).limit(_BATCH)
    keyed = runs.update().where(runs.c.number == sa.bindparam("run"))
    last = 0
    while rows := connection.execute(following.where(runs.c.number > last)).all():
        keys = keys_for(connection, [row._asdict() for row in rows])
        both = zip(rows, keys, strict=True)
        connection.execute(keyed, [{"run": row.number, "settings_key": key} for row, key in both])
        last = rows[-1].number
