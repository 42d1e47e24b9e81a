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
    text,
)

from critlab.caller import ADMIN

metadata = MetaData()


def new_id() -> str:
    """Random, so that two databases that share an artifact store never share a folder."""
    return secrets.choice("abcdefghjk") + secrets.token_hex(6)[1:]


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def _run_id() -> Column[Any]:
    return Column("run_id", Text, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


def _arm_id() -> Column[Any]:
    return Column("arm_id", Text, ForeignKey("arms.id", ondelete="CASCADE"), primary_key=True)


def _filing() -> list[Column[Any]]:
    return [
        _required("notes", Text, ""),
        _required("priority", Integer, 0),
        _required("archived", Boolean, False),
        _required("folded_name", Text, ""),  # lists sort by these, and search `words`
        _required("words", Text, ""),
    ]


def _index_where(name: str, column: str, condition: str) -> Index:
    return Index(name, column, sqlite_where=text(condition), postgresql_where=text(condition))


studies = Table(
    "studies",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
    _required("owner", Text),
    _required("edition", Integer),  # of the defaults that fill whatever is added to it
    Column("spec", JSON(none_as_null=True)),  # the last that was submitted
    Column("settle", JSON(none_as_null=True)),
    Column("objective", JSON(none_as_null=True)),  # None is the default one
    Column("view", JSON(none_as_null=True)),  # its workspace's default
    _required("planning", Boolean, False),  # whether a planner may have more to add
    Column("planned_for", Text),  # a mark of the runs that had ended when they last looked
    _required("created_at", Double),
    *_filing(),
    _required("tags", JSON, []),
    _required("reuse", Boolean, False),
    _required("watched", Boolean, False),  # whether its end is still to be announced
    _required("failure_told", Boolean, False),
)

former_names = Table(
    "former_names",
    metadata,
    Column("name", Text, primary_key=True),
    Column("study_id", Text, ForeignKey("studies.id", ondelete="CASCADE"), nullable=False),
)

# What was done to a study that its verdicts must take into account.
history = Table(
    "history",
    metadata,
    Column("number", Integer, primary_key=True),
    Column(
        "study_id", Text, ForeignKey("studies.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    _required("event", JSON),
)

arms = Table(
    "arms",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column(
        "study_id", Text, ForeignKey("studies.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    _required("method", Text),
    _required("external", Boolean),
    _required("spec", JSON),
    _required("lengths", JSON),
    _required("cells", JSON),
    _required("deleted", JSON),
    _required("selection", JSON),
    Column("search", JSON(none_as_null=True)),
)

trials = Table(
    "trials",
    metadata,
    _arm_id(),
    Column("env", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("settings", JSON),
    _required("ended", Boolean),
    Column("score", Double),
    Column("objective", JSON(none_as_null=True)),  # that its score is by
)

looks = Table(
    "looks",
    metadata,
    _arm_id(),
    Column("baseline_arm_id", Text, primary_key=True),
    Column("env", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("result", JSON),
)

# The versions that an arm's requirements first resolved to, which its later runs get too.
pins = Table(
    "pins",
    metadata,
    _arm_id(),
    Column("request", Text, primary_key=True),
    _required("python", Text),
    _required("packages", JSON),
)

runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True),  # the order of the queue and of lists
    Column("id", Text, nullable=False, unique=True),
    Column("study_id", Text, ForeignKey("studies.id", ondelete="CASCADE"), index=True),
    Column("arm_id", Text),
    _required("stage", Text, "final"),
    Column("trial", Integer),
    _required("tuned", JSON, []),  # the fields of its spec that tuning has set
    Column("import_id", Text, index=True),
    _required("owner", Text, ADMIN),
    _required("external", Boolean, False),
    _required("method", Text),
    _required("env", Text),
    _required("seed", BigInteger),
    Column("name", Text),
    _required("tags", JSON),
    _required("spec", JSON),
    Column("code", Text),  # the hash of a user's snapshot
    _required("command", Boolean, False),
    Column("task_code", Text),  # the hash of the snapshot that holds its task
    _required("runs_code", Boolean, False),  # whether anything that it runs was submitted
    Column("needs_env", Text),  # the Gymnasium id that a worker must have
    _required("format", Integer),
    Column("identity", Text),  # of an imported run: what a study must not hold twice
    Column("pack_key", Text),  # equal for runs that differ only in seed
    _required("device", Text, "auto"),
    # Its `resources`, where 0 is no demand.
    *(_required(f"needs_{name}", Integer, 0) for name in ("cpus", "gpus", "mebibytes", "seconds")),
    _required("status", Text),
    _required("step", BigInteger, 0),
    Column("total_steps", BigInteger),
    _required("attempt", Integer, 0),
    _required("crashes", Integer, 0),  # since the last new checkpoint
    Column("worker", Text),
    Column("holder", Text),  # the worker's token that holds this attempt, if it came over HTTP
    Column("claim", Text),  # the key of the claim that took it, so that a repeat gets the same runs
    _required("reported", Integer, 0),  # the number of this attempt's last stored report
    Column("building", Text),  # what its worker is doing to build its environment
    Column("lease_seconds", Double),
    Column("lease_until", Double),
    Column("cancel_requested_at", Double),
    _required("created_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    _required("revision", BigInteger, 0),  # rises with every change that a page would show
    Column("last_return", Double),
    Column("steps_per_second", Double),
    Column("error", Text),  # of a queued run: why it cannot start yet
    _required("lost", Boolean, False),  # it failed through the machinery, not its method
    Column("excluded", Text),  # why someone has left it out of every score
    _required("notices", JSON, []),
    _required("metrics", JSON, []),
    _required("unresumed", JSON, []),  # metrics that a resumed outside run has not logged again yet
    _required("resolved", JSON, {}),
    _required("provenance", JSON, {}),
    _required("policies", JSON, {}),
    Column("checkpoint_step", BigInteger),
    _required("checkpoints", JSON, []),
    _required("log", Text, ""),
    *_filing(),
    _required("folded_method", Text, ""),
    _required("folded_env", Text, ""),
    Column("settings_key", Text),  # of its rows in `settings`
    _required("seconds", Double, 0),  # for which it ran, up to `running_since`
    Column("running_since", Double),
    Column("packages", Text),  # a digest of those that trained it
    Column("reused_from", Text),  # a run's id; the copy is still to be made while `step` is 0
    _required("bytes", BigInteger, 0),  # of its points, checkpoints and policies
    _required("checkpoint_bytes", BigInteger, 0),
    _required("unmeasured", Integer, 0),  # how often those have changed since they were measured
    Index("ix_runs_queue", "status", "number"),
    Index("ix_runs_pack", "pack_key", "status", "owner", "priority", "number"),
    Index("ix_runs_speed", "method", "env", "started_at"),
    _index_where("ix_runs_copies", "status", "reused_from IS NOT NULL"),
    _index_where("ix_runs_unmeasured", "number", "unmeasured > 0"),
    _index_where("ix_runs_code", "code", "code IS NOT NULL"),
    _index_where("ix_runs_task_code", "task_code", "task_code IS NOT NULL"),
    Index("ix_runs_arm", "arm_id", "env", "seed"),
    # Scripts that log their own runs have always been free to use a seed twice.
    Index(
        "ix_runs_cell",
        *("arm_id", "env", "seed"),
        unique=True,
        sqlite_where=text("NOT external AND trial IS NULL"),
        postgresql_where=text("NOT external AND trial IS NULL"),
    ),
)

Index("ix_runs_turn", runs.c.status, runs.c.owner, runs.c.priority.desc(), runs.c.number)
# Rows are wide, so lists are counted, sorted and searched in an index. Postgres limits the size of
# an entry, and would rewrite every index of a run whenever an indexed `step` moved.
_LISTED = (
    runs.c.number.desc(),
    *runs.c["status", "archived", "study_id", "seed", "priority"],
    *runs.c["folded_name", "folded_method", "folded_env", "settings_key"],
)
_SEARCHED = (*_LISTED, *runs.c["owner", "words", "step", "last_return"])
Index("ix_runs_listed", *_LISTED).ddl_if("postgresql")
Index("ix_runs_searched", *_SEARCHED).ddl_if("sqlite")

# One row for each setting. Runs with equal settings share their rows.
settings = Table(
    "settings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("number", Double),
    _required("text", Text),
    _required("used_at", Double),
    Index("ix_settings_name", "name", "number"),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("hash", Text, primary_key=True),
    _required("manifest", JSON),
    Column("owner", Text),  # who first sent it, if that is known
    _required("released", Boolean, False),  # a run of it was deleted, so it goes with the last one
    _required("created_at", Double),
)

imports = Table(
    "imports",
    metadata,
    Column("id", Text, primary_key=True),
    # None while the import is being written or undone.
    Column("study_id", Text, ForeignKey("studies.id", ondelete="SET NULL")),
    _required("made_study", Boolean, False),
    _required("created_at", Double),
    _required("touched_at", Double),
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

run_files = Table(
    "run_files",
    metadata,
    _run_id(),
    Column("path", Text, primary_key=True),
    _required("bytes", BigInteger),
    _required("stored", Text),  # its name in the run's folder of the artifact store
    _required("crc32", BigInteger),
    _required("attempt", Integer),
    _required("superseded", Boolean, False),  # the training that wrote it has begun again
)

videos = Table(
    "videos",
    metadata,
    _run_id(),
    _required("policy", Text),
    _required("status", Text),
    Column("lease_until", Double),
    Column("file", JSON(none_as_null=True)),
    Column("policy_step", BigInteger),
    Column("run_step", BigInteger),
    Column("error", Text),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    _required("host", Text),
    _required("version", Text),
    _required("versions", JSON, {}),  # of its packages
    _required("format", Integer),
    _required("slots", Integer),
    _required("gpus", JSON),
    _required("envs", JSON),
    _required("missing", JSON),
    _required("runs_code", Boolean, False),
    _required("idle_gpus", Integer, 0),  # GPU slots that are free now
    Column("gpu_problem", Text),
    Column("problem", Text),
    Column("holder", Text),  # the token that announced it
    _required("capacity", JSON, {}),  # the most that one job can have there
    Column("job", Text),  # the Slurm job that it runs in
    _required("has_claimed", Boolean, False),
    Column("waits_for", Text),  # a run for which it lets its slots fall free
    Column("launcher", JSON(none_as_null=True)),  # what `critlab slurm` says of waiting runs
    Column("started_at", Double),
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

# One row, which tells this critlab from another on the same host.
installation = Table("installation", metadata, Column("id", Text, primary_key=True))

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    _required("read_only", Boolean),
    _required("run_code", Boolean),
    _required("worker", Boolean, False),
    _required("created_at", Double),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("name", Text),
    _required("proof", Text),  # of the token that it was opened with
    _required("expires_at", Double),
)

notifications = Table(
    "notifications",
    metadata,
    Column("number", Integer, primary_key=True),
    _required("study_id", Text),
    _required("event", Text),
    _required("receiver", Text),  # a digest of its URL
    _required("tries", Integer, 0),
    _required("due_at", Double),
)
