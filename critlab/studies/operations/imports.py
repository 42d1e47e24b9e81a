"""Operations on imports: preview, store, list and undo.

Storing and undoing take the database, since each is many short transactions.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict
from critlab.importers.account import listing
from critlab.schemas.common import Page
from critlab.schemas.outside import (
    UNSENT_FILE,
    Import,
    Imported,
    ImportedRun,
    ImportPreview,
    Origin,
    PreviewedRun,
    ReadFiles,
)
from critlab.series import RETURN, TRAIN_RETURN, Series
from critlab.store import arms, external, history, imports, runs, studies
from critlab.store.database import Database, Now
from critlab.store.imports import ExistingRun
from critlab.studies.permissions import owned_study


class Plan(NamedTuple):
    """What becomes of the runs of an import, by their index in it."""

    seeds: dict[int, int]  # of those that are new
    continued: dict[int, str]  # unsent points, with the run that they belong to
    notices: list[str]


def tasks_of(connection: Connection, study: str) -> list[str]:
    found = studies.find(connection, study)
    return imports.tasks_of(connection, found.id) if found else []


def preview(connection: Connection, caller: Caller, read: ReadFiles) -> ImportPreview:
    plan = _plan(connection, caller, read.runs)
    shown = [
        previewed(
            each.run.model_dump(include={"name", "method", "config", "env"}),
            plan.seeds.get(index, each.run.seed),
            each.metrics,
            each.origin,
            already_there=index not in plan.seeds and index not in plan.continued,
        )
        for index, each in enumerate(read.runs)
    ]
    return ImportPreview(runs=shown, notices=read.notices + plan.notices, account=read.account)


def previewed(
    labels: Mapping[str, Any],
    seed: int,
    points: Mapping[str, Series],
    origin: Origin,
    already_there: bool,
) -> PreviewedRun:
    score = next((name for name in (RETURN, TRAIN_RETURN) if name in points), None)
    curves = [points[score]] if score else points.values()
    return PreviewedRun(
        **labels,
        **dict(origin),
        seed=seed,
        score=score,
        first_step=min((series.steps[0] for series in curves), default=0),
        last_step=max((series.steps[-1] for series in curves), default=0),
        points=sum(len(series.steps) for series in points.values()),
        already_there=already_there,
    )


@contextlib.contextmanager
def importing(database: Database) -> Iterator[str]:
    """Gives the id of a new import, of which nothing stays if it fails."""
    with database.write() as connection:
        key = imports.begin(connection)
    try:
        yield key
    except Exception:
        with database.write() as connection:
            imports.withdraw(connection, key)
        raise
    finally:
        imports.sweep(database)


def store(database: Database, caller: Caller, read: ReadFiles) -> Imported:
    found = read.runs
    with database.read() as connection:
        seeds = _plan(connection, caller, found).seeds
    with importing(database) as key:
        rows = (_hidden(found[index], seed) for index, seed in seeds.items())
        written = dict(zip(seeds, imports.write_hidden(database, key, rows), strict=True))
        with database.write() as connection:
            return _show(connection, caller, key, read, written, seeds)


def _hidden(imported: ImportedRun, seed: int) -> imports.HiddenRun:
    last_step = max(int(series.steps[-1]) for series in imported.metrics.values())
    more = {"identity": imported.identity, "error": imported.end.error, "step": last_step}
    more |= {"seed": seed, "excluded": imported.excluded}
    return external.columns_of(imported.run) | more, imported.metrics


def _show(
    connection: Connection,
    caller: Caller,
    key: str,
    read: ReadFiles,
    written: dict[int, str],
    written_seeds: dict[int, int],
) -> Imported:
    found = read.runs
    is_new_study = studies.find(connection, found[0].run.study) is None
    study = studies.obtain(connection, found[0].run.study, caller.name)
    plan = _plan(connection, caller, found)  # again, now that nobody else can change the study
    if not plan.seeds.keys() <= written.keys():
        raise Conflict("Runs were deleted from the study during the import.", "Import again.")
    configs = {index: (found[index].run.method, found[index].run.config) for index in plan.seeds}
    distinct = {repr(config): config for config in configs.values()}
    made = arms.for_outside_runs(connection, study.id, list(distinct.values()))
    arm_of = dict(zip(distinct, made, strict=True))
    shared = {"owner": study.owner, "started_at": Now(), "finished_at": Now()}
    placed = {
        written[index]: shared
        | {"arm_id": arm_of[repr(configs[index])], "status": found[index].end.status}
        | ({} if seed == written_seeds[index] else {"seed": seed})
        for index, seed in plan.seeds.items()
    }
    imports.show(connection, key, study.id, is_new_study, placed)
    for index, run in plan.continued.items():
        row = runs.get(connection, run, lock=True)
        external.add_points(connection, row, found[index].metrics)
        if external.is_open(row) and found[index].end.status != "cancelled":
            external.end(connection, row, found[index].end)
    if not placed:
        imports.withdraw(connection, key)
    taken = [*plan.seeds, *plan.continued]
    return Imported(
        id=key if placed else None,
        study_id=study.id,
        run_ids=[
            *(written[index] for index in plan.seeds),
            *dict.fromkeys(plan.continued.values()),
        ],
        already_there=len(found) - len(taken),
        points=sum(found[index].points for index in taken),
        notices=read.notices + plan.notices,
        account=read.account,
    )


def _plan(connection: Connection, caller: Caller, found: Sequence[ImportedRun]) -> Plan:
    existing: list[ExistingRun] = []
    if study := studies.find(connection, found[0].run.study):
        caller.require_owner(study.owner, f"The study {study.name!r}")
        existing = imports.existing_runs(connection, study.id)
    logged = {row.id for row in existing if row.external}
    continued = {
        index: each.run.name
        for index, each in enumerate(found)
        if each.run.name in logged and UNSENT_FILE in each.origin.files[0]
    }
    known = {row.identity for row in existing}
    new = {
        i: each for i, each in enumerate(found) if each.identity not in known and i not in continued
    }
    studies.check_size(len(existing) + len(new))
    notices = [f"Unsent points join run {run}, for good." for run in set(continued.values())]
    if study:
        outside_arms = {
            arm.id: arm.key for arm in arms.of_study(connection, study.id) if arm.external
        }
        notices += _check_for_repeats(list(new.values()), existing, outside_arms)
    return Plan(_seeds(new, existing), continued, notices)


def _check_for_repeats(
    new: Sequence[ImportedRun], existing: Sequence[ExistingRun], arm_keys: dict[str, str]
) -> list[str]:
    """A log that has grown since it was imported must not become a second seed."""
    counted = [
        row for row in existing if row.external and row.status not in ("failed", "cancelled")
    ]
    by_seed = {(arm_keys[row.arm_id], row.env, row.seed): row for row in counted}
    names = {(row.method, row.env, row.name) for row in counted}
    namesakes = []
    for each in new if counted else ():
        run = each.run
        its_arm = arms.new("", run.method, run.config, external=True)
        row = by_seed.get((its_arm.key, run.env, run.seed))
        if row and each.has_seed:
            cause = (
                f"{run.name} and run {row.id} are both seed {run.seed} of {run.method}, {run.env}."
            )
            fix = "Delete that run or undo its import; or give another --method or --seed."
            raise Conflict(cause, fix)
        if not each.has_seed and (run.method, run.env, run.name) in names:
            namesakes.append(run.name)
    if not namesakes:
        return []
    return [
        f"The study already has runs named {listing(namesakes, 3)}, with other points. "
        "If those are the same trainings, undo one of the imports, or they count twice."
    ]


def _seeds(new: dict[int, ImportedRun], existing: Sequence[ExistingRun]) -> dict[int, int]:
    """A run with no stated seed gets the first that is free, from the number in its name."""
    stated = [each.run for each in new.values() if each.has_seed]
    taken = {(row.method, row.env, row.seed) for row in existing}
    taken |= {(run.method, run.env, run.seed) for run in stated}
    seeds = {index: each.run.seed for index, each in new.items()}
    unseeded = [index for index, each in new.items() if not each.has_seed]
    next_free: dict[tuple[str, str], int] = {}
    for index in sorted(unseeded, key=seeds.__getitem__):
        group = new[index].run.method, new[index].run.env
        seed = max(seeds[index], next_free.get(group, 0))
        while (*group, seed) in taken:
            seed += 1
        seeds[index], next_free[group] = seed, seed + 1
    return seeds


def list_imports(connection: Connection, study: str | None, limit: int) -> Page[Import]:
    rows = imports.newest(connection, study and studies.get(connection, study).id, limit)
    return Page[Import](items=[Import(**row._asdict()) for row in rows])


def undo(database: Database, caller: Caller, key: str) -> None:
    with database.write() as connection:
        imported = imports.get(connection, key)
        study = owned_study(connection, caller, imported.study_id)
        its_arms = imports.arms_of(connection, key)
        imports.withdraw(connection, key)
        history.forget_import(connection, study.id, key)
        arms.drop_empty(connection, study.id, its_arms)
        if imported.made_study and arms.of_study(connection, study.id):
            imports.inherit_made_study(connection, study.id)
        elif imported.made_study:
            studies.remove(connection, study.id)
    imports.sweep(database)
