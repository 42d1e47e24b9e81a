"""Arms, editions, plans, owners and users' code.

Columns are only added. SQLite would have to rebuild a table for anything more, and dropping the
old one would delete every point with it. This file imports nothing of critlab, which moves on.
"""

import hashlib
import json
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Row = sa.Row[*tuple[Any, ...]]

_FILING = ("name", "tags", "preset", "device")
_NOT_OUTSIDE_SETTINGS = ("env", "seed", "name", "tags", "device")
_LOST = re.compile(
    r"That is crash \d+ with no new checkpoint|^The script stopped reporting|^The artifact store"
)


def upgrade() -> None:
    _add_columns()
    arms = _add_tables()
    _add_plans()
    _fill_arms(arms)
    op.create_index("ix_runs_import_id", "runs", ["import_id"])
    op.create_index("ix_runs_arm", "runs", ["arm_id", "env", "seed"])
    trained = sa.text("NOT external AND trial IS NULL")
    cell = ["arm_id", "env", "seed"]
    op.create_index(
        "ix_runs_cell", "runs", cell, unique=True, sqlite_where=trained, postgresql_where=trained
    )


def _required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _add_columns() -> None:
    added = {
        "studies": [
            _required("owner", sa.Text, "admin"),
            _required("edition", sa.Integer, "1"),
            sa.Column("settle", sa.JSON),
            _required("planning", sa.Boolean, sa.false()),
            sa.Column("planned_for", sa.Text),
        ],
        "runs": [
            sa.Column("arm_id", sa.Text),
            _required("stage", sa.Text, "final"),
            sa.Column("trial", sa.Integer),
            _required("tuned", sa.JSON, "[]"),
            sa.Column("import_id", sa.Text),
            _required("owner", sa.Text, "admin"),
            sa.Column("code", sa.Text),
            _required("command", sa.Boolean, sa.false()),
            _required("lost", sa.Boolean, sa.false()),
        ],
        "workers": [_required("runs_code", sa.Boolean, sa.false())],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _add_tables() -> sa.Table:
    op.create_table(
        "snapshots",
        sa.Column("hash", sa.Text, primary_key=True),
        _required("manifest", sa.JSON),
        _required("created_at", sa.Double),
    )
    op.create_table(
        "imports",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("study_id", sa.Text, sa.ForeignKey("studies.id", ondelete="SET NULL")),
        _required("made_study", sa.Boolean),
        _required("created_at", sa.Double),
        _required("touched_at", sa.Double),
    )
    study = sa.ForeignKey("studies.id", ondelete="CASCADE")
    return op.create_table(
        "arms",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("study_id", sa.Text, study, nullable=False, index=True),
        _required("method", sa.Text),
        _required("external", sa.Boolean),
        *(
            _required(name, sa.JSON)
            for name in ("spec", "lengths", "cells", "deleted", "selection")
        ),
        sa.Column("search", sa.JSON),
    )


def _add_plans() -> None:
    def keys(*more: sa.Column[Any]) -> list[sa.Column[Any]]:
        arm = sa.ForeignKey("arms.id", ondelete="CASCADE")
        return [
            sa.Column("arm_id", sa.Text, arm, primary_key=True),
            *more,
            sa.Column("env", sa.Text, primary_key=True),
            sa.Column("number", sa.Integer, primary_key=True),
        ]

    result = [_required("settings", sa.JSON), _required("ended", sa.Boolean)]
    op.create_table("trials", *keys(), *result, sa.Column("score", sa.Double))
    baseline = sa.Column("baseline_arm_id", sa.Text, primary_key=True)
    op.create_table("looks", *keys(baseline), _required("result", sa.JSON))


def _fill_arms(arms: sa.Table) -> None:
    connection = op.get_bind()
    studies = sa.table("studies", sa.column("id"), sa.column("spec", sa.JSON))
    plain = ("number", "id", "study_id", "method", "env", "seed", "identity", "error", "arm_id")
    flags = (sa.column(name, sa.Boolean) for name in ("external", "lost"))
    runs = sa.table("runs", *map(sa.column, plain), *flags, sa.column("spec", sa.JSON))
    one_run = runs.update().where(runs.c.id == sa.bindparam("run"))
    for study in connection.execute(sa.select(studies)).all():
        query = sa.select(runs).where(runs.c.study_id == study.id).order_by(runs.c.number)
        for length, members in _grouped(connection.execute(query).all(), study.spec):
            arm = _arm(length, members, study.spec)
            connection.execute(arms.insert(), arm)
            connection.execute(one_run, [{"run": run.id, "arm_id": arm["id"]} for run in members])
    failed = connection.execute(sa.select(runs.c.id, runs.c.error).where(runs.c.error.is_not(None)))
    if lost := [{"run": run, "lost": True} for run, error in failed if _LOST.search(error)]:
        connection.execute(one_run, lost)


def _without(spec: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in spec.items() if name not in names}


def _grouped(runs: Sequence[Row], spec: dict[str, Any] | None) -> Iterator[tuple[Any, list[Row]]]:
    """The runs of each arm, with the `total_steps` that they were submitted with."""
    lengths = {run.spec["total_steps"] for run in runs if not run.external} | _lengths_in(spec)
    groups: dict[tuple[str, bool, str, int | None, int], list[Row]] = defaultdict(list)
    copies: dict[object, int] = defaultdict(int)
    for run in runs:
        ignored = (
            _NOT_OUTSIDE_SETTINGS if run.external else ("env", "seed", "total_steps", *_FILING)
        )
        settings = json.dumps(_without(run.spec, *ignored), sort_keys=True)
        length = None if run.external else _submitted_length(run, lengths)
        key = (run.method, run.external, settings, length)
        # An extended run whose origin is unknown can meet a twin. Each then has its own arm.
        groups[*key, copies[key, run.env, run.seed]].append(run)
        copies[key, run.env, run.seed] += not run.external
    return ((key[3], members) for key, members in groups.items())


def _lengths_in(spec: dict[str, Any] | None) -> set[int]:
    """Each `total_steps` of a study's spec, which holds them as they were typed."""
    if spec is None:
        return set()
    parts = [spec["base"], *(method for method in spec["methods"] if isinstance(method, dict))]
    typed = [part.get("total_steps", 10**6) for part in parts] + spec["grid"].get("total_steps", [])
    texts = (re.sub(r",(?=\d{3}\b)", "", str(value)).replace(",", ".") for value in typed)
    return {
        round(float(text))
        for text in texts
        if re.fullmatch(r"\s*\+?\d[\d_]*\.?\d*([eE]\+?\d\d?)?\s*", text)
    }


def _submitted_length(run: Row, candidates: set[int]) -> int:
    """`identity` is the hash of the spec that was submitted, and no extension changed it."""
    now: int = run.spec["total_steps"]
    for length in [now, *candidates]:
        spec = _without(run.spec, *_FILING) | {"total_steps": length}
        digest = hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()
        if digest[:32] == run.identity:
            return length
    return now


def _arm(length: int | None, runs: list[Row], spec: dict[str, Any] | None) -> dict[str, Any]:
    first = runs[0]
    arm = {"id": f"a{secrets.token_hex(6)[1:]}", "study_id": first.study_id, "method": first.method}
    arm |= {
        "external": first.external,
        "spec": first.spec,
        "lengths": [],
        "cells": {},
        "deleted": {},
        "selection": {},
    }
    if first.external:
        return arm
    totals = sorted({run.spec["total_steps"] for run in runs})
    arm["spec"] = _without(runs[-1].spec, "env", "seed") | {"total_steps": totals[0]}
    arm["lengths"] = list(dict.fromkeys([length, *totals]))
    cells: dict[str, list[int]] = defaultdict(list)
    for run in runs:
        cells[run.env].append(run.seed)
    deleted = _deleted(first.method, cells, spec) if spec else {}
    for env, seeds in deleted.items():
        cells[env] += seeds
    return arm | {"cells": dict(cells), "deleted": deleted}


def _deleted(
    method: str, cells: dict[str, list[int]], spec: dict[str, Any]
) -> dict[str, list[int]]:
    """The last spec queued all its cells, so those that an arm of it lacks were deleted."""
    named = [each["method"] if isinstance(each, dict) else each for each in spec["methods"]]
    held = {env: set(cells.get(env, ())) for env in spec["envs"]}
    if method not in named or not any(seeds.intersection(spec["seeds"]) for seeds in held.values()):
        return {}
    wanted = dict.fromkeys(spec["seeds"])
    lacking = {env: [seed for seed in wanted if seed not in seeds] for env, seeds in held.items()}
    return {env: seeds for env, seeds in lacking.items() if seeds}
