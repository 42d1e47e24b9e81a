"""Indexes from which a list of runs is sorted and searched, without reading their rows."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_KEYS = ("folded_name", "folded_method", "folded_env")


def upgrade() -> None:
    for key in _KEYS:
        op.execute(f"UPDATE runs SET {key} = substr({key}, 1, 200) WHERE length({key}) > 200")
    op.drop_index("ix_runs_listed", "runs")
    columns = ["status", "archived", "study_id", "seed", "priority", *_KEYS]
    if op.get_bind().dialect.name == "sqlite":
        columns += ["owner", "words", "step", "last_return"]
        op.create_index("ix_runs_searched", "runs", [sa.text("number DESC"), *columns])
    else:
        op.create_index("ix_runs_listed", "runs", [sa.text("number DESC"), *columns])
