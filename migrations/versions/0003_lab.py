"""People, priorities and the other things that a lab needs. Columns are only added."""

import secrets
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_BATCH = 1000


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _fill_studies()
    _fill_runs()
    op.create_index("ix_runs_turn", "runs", ["status", "owner", sa.text("priority DESC"), "number"])
    op.create_index("ix_runs_pack", "runs", ["pack_key", "status", "owner", "priority", "number"])
    op.create_index("ix_runs_listed", "runs", ["study_id", "archived", "status"])
    op.create_index("ix_runs_speed", "runs", ["method", "env", "started_at"])
    _index_where("ix_runs_copies", "status", "reused_from IS NOT NULL")
    _index_where("ix_runs_unmeasured", "number", "unmeasured > 0")


def _index_where(name: str, column: str, condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, "runs", [column], sqlite_where=where, postgresql_where=where)


def _required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _add_columns() -> None:
    def filing() -> list[sa.Column[Any]]:
        return [
            _required("notes", sa.Text, ""),
            _required("priority", sa.Integer, "0"),
            _required("archived", sa.Boolean, sa.false()),
            _required("folded_name", sa.Text, ""),
            _required("words", sa.Text, ""),
        ]

    added = {
        "studies": [
            *filing(),
            _required("tags", sa.JSON, "[]"),
            *(_required(n, sa.Boolean, sa.false()) for n in ("reuse", "watched", "failure_told")),
        ],
        "runs": [
            *filing(),
            _required("folded_method", sa.Text, ""),
            _required("folded_env", sa.Text, ""),
            _required("seconds", sa.Double, "0"),
            sa.Column("running_since", sa.Double),
            sa.Column("packages", sa.Text),
            sa.Column("reused_from", sa.Text),
            _required("bytes", sa.BigInteger, "0"),
            _required("checkpoint_bytes", sa.BigInteger, "0"),
            _required("unmeasured", sa.Integer, "1"),
        ],
        "videos": [sa.Column(name, sa.BigInteger) for name in ("policy_step", "run_step")],
        "workers": [
            _required("versions", sa.JSON, "{}"),
            _required("idle_gpus", sa.Integer, "0"),
            sa.Column("gpu_problem", sa.Text),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _add_tables() -> None:
    installation = op.create_table("installation", sa.Column("id", sa.Text, primary_key=True))
    op.bulk_insert(installation, [{"id": secrets.token_hex(4)}])
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        _required("read_only", sa.Boolean),
        _required("run_code", sa.Boolean),
        _required("created_at", sa.Double),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        _required("name", sa.Text),
        _required("proof", sa.Text),
        _required("expires_at", sa.Double),
    )
    study = sa.ForeignKey("studies.id", ondelete="CASCADE")
    op.create_table(
        "former_names",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("study_id", sa.Text, study, nullable=False),
    )
    op.create_table(
        "notifications",
        sa.Column("number", sa.Integer, primary_key=True),
        _required("study_id", sa.Text),
        _required("event", sa.Text),
        _required("receiver", sa.Text),
        _required("tries", sa.Integer),
        _required("due_at", sa.Double),
    )


def _folded(*texts: str | None) -> str:
    return unicodedata.normalize("NFKD", "\n".join(filter(None, texts))).casefold()


def _fill_studies() -> None:
    connection = op.get_bind()
    studies = sa.table("studies", *map(sa.column, ("id", "name", "folded_name", "words")))
    for key, name in connection.execute(sa.select(studies.c.id, studies.c.name)).all():
        values = {"folded_name": _folded(name), "words": _folded(name)}
        connection.execute(studies.update().where(studies.c.id == key).values(values))
    having = "EXISTS (SELECT 1 FROM runs WHERE study_id = studies.id AND NOT external AND {})"
    active, failed = "status IN ('queued', 'running')", "status = 'failed'"
    op.execute(
        f"UPDATE studies SET watched = {having.format(active)}, "
        f"failure_told = {having.format(failed)}"
    )


def _fill_runs() -> None:
    op.execute("UPDATE runs SET running_since = started_at WHERE status = 'running'")
    op.execute("UPDATE runs SET seconds = finished_at - started_at WHERE finished_at > started_at")
    connection = op.get_bind()
    given = ("id", "name", "method", "env")
    filled = ("folded_name", "folded_method", "folded_env", "words")
    runs = sa.table("runs", *map(sa.column, given + filled), sa.column("tags", sa.JSON))
    rows = connection.execute(sa.select(*runs.c[*given, "tags"])).all()
    for start in range(0, len(rows), _BATCH):
        values = [
            {"run": key, "words": _folded(key, name, method, env, *tags)}
            | dict(zip(filled, map(_folded, (name, method, env)), strict=False))
            for key, name, method, env, tags in rows[start : start + _BATCH]
        ]
        connection.execute(runs.update().where(runs.c.id == sa.bindparam("run")), values)
