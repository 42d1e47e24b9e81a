"""People, priorities and the other things that a lab needs. Columns are only added."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("workers", sa.Column("versions", sa.JSON, nullable=False, server_default="{}"))
