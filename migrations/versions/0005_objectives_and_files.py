"""A run's files and resources, workers over HTTP, and objectives. Nothing stored is dropped."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _list_by_settings()
    op.execute("UPDATE runs SET needs_env = env WHERE NOT command AND NOT external")
    op.execute("UPDATE runs SET runs_code = TRUE WHERE code IS NOT NULL OR command")
    for column in ("code", "task_code"):
        given = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"ix_runs_{column}", "runs", [column], sqlite_where=given, postgresql_where=given
        )


def _required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _part_of(table: str, name: str) -> sa.Column[Any]:
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Text, parent, primary_key=True)


def _add_columns() -> None:
    needs = ("cpus", "gpus", "mebibytes", "seconds")
    added: dict[str, list[sa.Column[Any]]] = {
        "studies": [sa.Column(name, sa.JSON(none_as_null=True)) for name in ("objective", "view")],
        "trials": [sa.Column("objective", sa.JSON(none_as_null=True))],
        "runs": [
            sa.Column("excluded", sa.Text),
            sa.Column("settings_key", sa.Text),
            sa.Column("task_code", sa.Text),
            _required("runs_code", sa.Boolean, sa.false()),
            sa.Column("needs_env", sa.Text),
            sa.Column("holder", sa.Text),
            sa.Column("claim", sa.Text),
            _required("reported", sa.Integer, "0"),
            *(_required(f"needs_{name}", sa.Integer, "0") for name in needs),
            sa.Column("building", sa.Text),
            _required("unresumed", sa.JSON, "[]"),
        ],
        "snapshots": [sa.Column("owner", sa.Text), _required("released", sa.Boolean, sa.false())],
        "tokens": [_required("worker", sa.Boolean, sa.false())],
        "workers": [
            sa.Column("holder", sa.Text),
            sa.Column("started_at", sa.Double),
            _required("capacity", sa.JSON, "{}"),
            sa.Column("job", sa.Text),
            _required("has_claimed", sa.Boolean, sa.false()),
            sa.Column("waits_for", sa.Text),
            sa.Column("launcher", sa.JSON(none_as_null=True)),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _add_tables() -> None:
    op.create_table(
        "run_files",
        _part_of("runs", "run_id"),
        sa.Column("path", sa.Text, primary_key=True),
        _required("bytes", sa.BigInteger),
        _required("stored", sa.Text),
        _required("crc32", sa.BigInteger),
        _required("attempt", sa.Integer),
        _required("superseded", sa.Boolean),
    )
    op.create_table(
        "pins",
        _part_of("arms", "arm_id"),
        sa.Column("request", sa.Text, primary_key=True),
        _required("python", sa.Text),
        _required("packages", sa.JSON),
    )
    study = sa.ForeignKey("studies.id", ondelete="CASCADE")
    op.create_table(
        "history",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("study_id", sa.Text, study, nullable=False, index=True),
        _required("event", sa.JSON),
    )
    op.create_table(
        "settings",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("number", sa.Double),
        _required("text", sa.Text),
        _required("used_at", sa.Double),
        sa.Index("ix_settings_name", "name", "number"),
    )


def _list_by_settings() -> None:
    """Make the index that lists are read from again, with `settings_key` in it."""
    name = "ix_runs_listed"
    columns = ["status", "archived", "study_id", "seed", "priority"]
    columns += ["folded_name", "folded_method", "folded_env", "settings_key"]
    if op.get_bind().dialect.name == "sqlite":
        name = "ix_runs_searched"
        columns += ["owner", "words", "step", "last_return"]
    op.drop_index(name, "runs")
    op.create_index(name, "runs", [sa.text("number DESC"), *columns])
