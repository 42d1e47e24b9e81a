"""The schema. Times are seconds since 1970 on the database's own clock, so zones cannot matter."""

import secrets
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()


def new_id() -> str:
    """Random, so that two databases that share an artifact store never share a folder."""
    return secrets.choice("abcdefghjk") + secrets.token_hex(6)[1:]


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def _run_id() -> Column[Any]:
    return Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


studies = Table(
    "studies",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
    Column("spec", JSON(none_as_null=True)),
    _required("created_at", Double),
)

runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True),  # the order of the queue and of lists
    Column("id", Text, nullable=False, unique=True),
    Column("study_id", Text, ForeignKey("studies.id", ondelete="CASCADE"), index=True),
    _required("external", Boolean, False),
    _required("method", Text),
    _required("env", Text),
    _required("seed", BigInteger),
    Column("name", Text),
    _required("tags", JSON),
    _required("spec", JSON),
    _required("format", Integer),
    Column("identity", Text),  # what a study must not hold twice
    Column("pack_key", Text),  # equal for runs that differ only in seed
    _required("device", Text, "auto"),
    _required("status", Text),
    _required("step", BigInteger, 0),
    Column("total_steps", BigInteger),
    _required("attempt", Integer, 0),
    _required("crashes", Integer, 0),  # since the last new checkpoint
    Column("worker", Text),
    Column("lease_seconds", Double),
    Column("lease_until", Double),
    Column("cancel_requested_at", Double),
    _required("created_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    _required("revision", BigInteger, 0),  # rises with every change that a page would show
    Column("last_return", Double),
    Column("steps_per_second", Double),
    Column("error", Text),
    _required("notices", JSON, []),
    _required("metrics", JSON, []),
    _required("resolved", JSON, {}),
    _required("provenance", JSON, {}),
    _required("policies", JSON, {}),
    Column("checkpoint_step", BigInteger),
    _required("checkpoints", JSON, []),
    _required("log", Text, ""),
    Index("ix_runs_queue", "status", "number"),
)

tags = Table("tags", metadata, _run_id(), Column("tag", Text, primary_key=True, index=True))

chunks = Table(
    "chunks",
    metadata,
    _run_id(),
    Column("name", Text, primary_key=True),
    Column("until", BigInteger, primary_key=True),
    _required("points", LargeBinary),
)

videos = Table(
    "videos",
    metadata,
    _run_id(),
    _required("policy", Text),
    _required("status", Text),
    Column("lease_until", Double),
    Column("file", JSON(none_as_null=True)),
    Column("error", Text),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    _required("host", Text),
    _required("version", Text),
    _required("format", Integer),
    _required("slots", Integer),
    _required("gpus", JSON),
    _required("envs", JSON),
    _required("missing", JSON),
    Column("problem", Text),
    _required("seen_at", Double),
    _required("alive_until", Double),
)

requests = Table(
    "requests",
    metadata,
    Column("key", Text, primary_key=True),
    _required("digest", Text),
    Column("response", JSON),
    Column("created_at", Double, nullable=False, index=True),
)
