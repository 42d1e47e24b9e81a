"""The rows of arms. An arm is a method with its settings and its code, in one study."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from critlab.spec.arms import arm_key
from critlab.spec.search import Search
from critlab.store.tables import arms, new_id, runs

Cells = dict[str, list[int]]  # seeds, by task


def joined(cells: Cells, more: Cells) -> Cells:
    return cells | {env: list(dict.fromkeys([*cells.get(env, ()), *more[env]])) for env in more}


def without(cells: Cells, gone: Cells) -> Cells:
    sets = {env: set(seeds) for env, seeds in gone.items()}
    left = {env: [seed for seed in cells[env] if seed not in sets.get(env, ())] for env in cells}
    return {env: seeds for env, seeds in left.items() if seeds}


class ArmRecord(NamedTuple):
    id: str
    study_id: str
    method: str
    external: bool
    spec: dict[str, Any]  # of its next run, without task and seed; or an outside run's config
    lengths: list[int]  # each `total_steps` that it has been asked for, the first one first
    cells: Cells  # every run that it has been asked for
    deleted: Cells  # those of them that someone has deleted
    selection: Cells  # those of them on which the best of a grid was chosen
    search: Search | None  # what is tuned before the cells are trained

    @property
    def key(self) -> str:
        """Equal for arms that differ in nothing but `total_steps`."""
        search = json.dumps(self.search, sort_keys=True)
        return arm_key(self.method, self.spec, self.external) + search

    @property
    def tuned(self) -> list[str]:
        return list(self.search["space"]) if self.search else []

    def wanted(self) -> Cells:
        """The cells that should have a run. An arm with none has been removed."""
        return without(self.cells, self.deleted)

    def final_cells(self) -> Cells:
        """On each task where it is still compared, the seeds asked of it. Some may be deleted."""
        final = without(self.cells, self.selection)
        return {env: final[env] for env in without(final, self.deleted)}


_RECORDS = select(*arms.c[ArmRecord._fields])


def new(
    study: str,
    method: str,
    spec: dict[str, Any],
    external: bool = False,
    search: Search | None = None,
) -> ArmRecord:
    lengths = [] if external else [spec["total_steps"]]
    return ArmRecord(new_id(), study, method, external, spec, lengths, {}, {}, {}, search)


def of_study(connection: Connection, study: str) -> list[ArmRecord]:
    query = _RECORDS.where(arms.c.study_id == study).order_by(arms.c.number)
    return list(map(ArmRecord._make, connection.execute(query)))


def get(connection: Connection, arm: str) -> ArmRecord:
    return ArmRecord._make(connection.execute(_RECORDS.where(arms.c.id == arm)).one())


def cells_with_runs(connection: Connection, study: str) -> dict[str, Cells]:
    """Of each arm, the cells that have a run."""
    query = select(runs.c.arm_id, runs.c.env, runs.c.seed).where(runs.c.study_id == study)
    found: dict[str, Cells] = {}
    for arm, env, seed in connection.execute(query.order_by(runs.c.number)):
        found.setdefault(arm, {}).setdefault(env, []).append(seed)
    return found


def save(connection: Connection, before: Sequence[ArmRecord], after: Sequence[ArmRecord]) -> None:
    """Write those that are new or have changed. The caller holds the study's lock."""
    stored = {arm.id: arm for arm in before}
    if added := [arm._asdict() for arm in after if arm.id not in stored]:
        connection.execute(insert(arms), added)
    if changed := [
        arm._asdict() | {"arm": arm.id} for arm in after if stored.get(arm.id, arm) != arm
    ]:
        connection.execute(update(arms).where(arms.c.id == bindparam("arm")), changed)


def for_outside_runs(
    connection: Connection, study: str, configs: Sequence[tuple[str, dict[str, Any]]]
) -> list[str]:
    """The arm of each (method, config), made if it is new. The caller holds the study's lock."""
    before = of_study(connection, study)
    by_key = {arm.key: arm for arm in before if arm.external}
    wanted = [new(study, method, config, external=True) for method, config in configs]
    ids = [by_key.setdefault(arm.key, arm).id for arm in wanted]
    save(connection, before, list(by_key.values()))
    return ids


def drop_empty(connection: Connection, study: str, imported: Sequence[str] = ()) -> None:
    """Outside arms, and the `imported` ones: nobody asked for runs of these, so none is missed."""
    empty = ~exists().where(runs.c.arm_id == arms.c.id)
    unasked = arms.c.external | arms.c.id.in_(imported)
    connection.execute(delete(arms).where(arms.c.study_id == study, unasked, empty))
