"""Operations that describe a study for a bundle, and make a study from one."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from sqlalchemy import Connection

from critlab.artifacts import Artifacts
from critlab.caller import Caller
from critlab.code.secrets import masked
from critlab.errors import Conflict
from critlab.importers.bundle import Bundle, points_path
from critlab.schemas.bundle import FORMAT, BundledArm, BundledRun, Manifest
from critlab.schemas.common import ACTIVE
from critlab.schemas.history import Event
from critlab.schemas.outside import Imported, ImportPreview, Origin, PreviewedRun
from critlab.spec.values import parse
from critlab.store import arms, history, imports, plans, runs, studies
from critlab.store.database import Database
from critlab.store.tables import new_id
from critlab.studies.operations import code
from critlab.studies.operations.imports import importing, previewed
from critlab.studies.views import moment

_IDENTIFYING = ("host", "python")  # a supplement may have to be anonymous
# An absolute path. It may hold spaces if it is in quotes, or before one of its slashes.
_ROOT = r"(?:file://)?/(?=[\w.-]+/)|[A-Za-z]:\\"
_LOCAL_PATH = re.compile(
    rf"""(?<=["'])(?:{_ROOT})[^"'\n]*"""
    rf"""|(?<![\w/.:}})\]>~-])(?:{_ROOT})(?:[^\s"']| (?=[A-Z]\w*[/\\]))*[\w/]"""
)
_COPIED_FIELDS = {"stage", "trial", "env", "seed", "name", "tags", "notes", "spec", "step"}
_COPIED_FIELDS |= {"total_steps", "error", "lost", "notices", "resolved", "provenance", "excluded"}


def describe(connection: Connection, key: str) -> Manifest:
    study = studies.get(connection, key)
    if not (existing := runs.of_study(connection, study.id)):
        raise Conflict("The study has no runs to put in a bundle.")
    kept = {run.arm_id for run in existing}
    described: dict[str, dict[str, Any]] = {
        arm.id: arm._asdict() | {"trials": {}, "looks": []}
        for arm in arms.of_study(connection, study.id)
        if arm.id in kept
    }
    for (arm, env), trials in plans.trials_of(connection, study.id).items():
        if arm in kept:
            described[arm]["trials"][env] = trials
    for (_, arm, baseline), result in plans.last_looks(connection, study.id).items():
        if arm in kept and baseline in kept:
            described[arm]["looks"].append({"baseline_arm": baseline, "result": result})
    rows = [
        run._asdict()
        | {"created_at": moment(run.created_at), "finished_at": moment(run.finished_at)}
        | {"provenance": {k: v for k, v in run.provenance.items() if k not in _IDENTIFYING}}
        | {"arm": run.arm_id, "resolved": _without_paths(run.resolved)}
        | {"error": run.error and _anonymous(run.error)}
        | {"notices": list(map(_anonymous, run.notices))}
        for run in existing
    ]
    whole = {"format": FORMAT, "version": version("critlab"), "arms": list(described.values())}
    events = [event.model_dump(mode="json") for event in history.of_study(connection, study.id)]
    whole |= {"runs": rows, "objective": study.objective or {}, "history": events}
    manifest = parse(Manifest, study._asdict() | whole)
    # An earlier release stored commands and errors without looking for keys in them.
    return parse(Manifest, masked(manifest.model_dump(mode="json")))


def _without_paths(resolved: dict[str, Any]) -> dict[str, Any]:
    """An earlier release stored a command with the path of its worker's Python."""
    return {k: v for k, v in resolved.items() if not (k == "command" and str(v).startswith("/"))}


def _anonymous(text: str) -> str:
    """A message names the worker's Python and its folders. Only a source file's name stays."""

    def shortened(path: re.Match[str]) -> str:
        source = re.search(r"[\w-]+\.py(:\d+)?$", path[0])
        return f"[path]/{source[0]}" if source else "[path]"

    return _LOCAL_PATH.sub(shortened, text)


def preview(connection: Connection, caller: Caller, bundle: Bundle, name: str) -> ImportPreview:
    already_there = _is_imported_already(connection, bundle, name)
    method = {arm.id: arm.method for arm in bundle.manifest.arms}
    shown: list[PreviewedRun] = []
    for run in bundle.manifest.runs:
        points = bundle.points(run.id)
        origin = Origin(files=[points_path(run.id)], score_column="values", step_column="steps")
        labels = {"name": run.name or run.id, "method": method[run.arm], "env": run.env}
        shown.append(previewed(labels, run.seed, points, origin, already_there))
    return ImportPreview(runs=shown, notices=_notices(caller, bundle.manifest))


def restore(
    database: Database, artifacts: Artifacts, caller: Caller, bundle: Bundle, name: str
) -> Imported:
    """Nothing is queued, and no planner is started."""
    manifest, counts = bundle.manifest, []
    with database.read() as connection:
        if _is_imported_already(connection, bundle, name):
            study, size = studies.get(connection, name).id, len(manifest.runs)
            nothing: dict[str, Any] = {"id": None, "run_ids": [], "points": 0, "notices": []}
            return Imported(**nothing, study_id=study, already_there=size)
    specs, arm_of = bundle.specs(), {arm.id: arm for arm in manifest.arms}
    for snapshot in bundle.snapshots() if caller.run_code else ():
        code.add(database, artifacts, caller, snapshot)

    def rows() -> Iterator[imports.HiddenRun]:
        for run in manifest.runs:
            points = bundle.points(run.id)
            counts.append(sum(len(series.steps) for series in points.values()))
            yield _columns_of(run, arm_of[run.arm]) | {"identity": bundle.digest}, points

    with importing(database) as key:
        ids = imports.write_hidden(database, key, rows())
        with database.write() as connection:
            made = studies.obtain(connection, name, caller.name)
            if arms.of_study(connection, made.id):
                raise _name_taken(name)
            studies.edit(connection, made, {"notes": manifest.notes, "tags": manifest.tags})
            spec = specs[-1].model_dump(exclude_none=True) | {"name": name} if specs else None
            settle = manifest.settle and manifest.settle.model_dump()
            planned = {
                "settle": settle,
                "objective": manifest.objective.model_dump(exclude_none=True),
            }
            studies.change(connection, made.id, edition=manifest.edition, spec=spec, **planned)
            new_ids = _add_arms(connection, made.id, manifest)
            renamed = new_ids | dict(zip((run.id for run in manifest.runs), ids, strict=True))
            for event in manifest.history:
                history.add(connection, made.id, _with_ids(event, renamed, key))
            placed = {
                new: {"arm_id": new_ids[run.arm], "owner": made.owner}
                | {"status": "cancelled" if run.status in ACTIVE else run.status}
                for new, run in zip(ids, manifest.runs, strict=True)
            }
            imports.show(connection, key, made.id, True, placed)
    totals = {"already_there": 0, "points": sum(counts), "notices": _notices(caller, manifest)}
    return parse(Imported, totals | {"id": key, "study_id": made.id, "run_ids": ids})


def _is_imported_already(connection: Connection, bundle: Bundle, name: str) -> bool:
    """Whether the study of that name came from this bundle. Any other is refused."""
    if not (study := studies.find(connection, name)):
        return False
    if any(run.identity == bundle.digest for run in imports.existing_runs(connection, study.id)):
        return True
    raise _name_taken(name)


def _name_taken(name: str) -> Conflict:
    cause = f"There is a study {name!r} already, and a bundle becomes a study of its own."
    return Conflict(cause, "Give it another name, with --study.", field="study")


def _columns_of(run: BundledRun, arm: BundledArm) -> dict[str, Any]:
    derived = {} if arm.external else runs.columns_of(run.spec)
    tuned = list(arm.search["space"]) if arm.search else []
    # With no start, it enters no estimate.
    times = {"created_at": run.created_at, "finished_at": run.finished_at or run.created_at}
    given = run.model_dump(include=_COPIED_FIELDS) | {k: v.timestamp() for k, v in times.items()}
    return given | derived | {"method": arm.method, "external": arm.external, "tuned": tuned}


def _add_arms(connection: Connection, study: str, manifest: Manifest) -> dict[str, str]:
    """Gives the new id of each."""
    ids = {arm.id: new_id() for arm in manifest.arms}
    records = [
        arms.ArmRecord(
            **arm.model_dump(exclude={"id", "trials", "looks"}), id=ids[arm.id], study_id=study
        )
        for arm in manifest.arms
    ]
    arms.save(connection, [], records)
    for arm in manifest.arms:
        for env, trials in arm.trials.items():
            plans.save_trials(connection, ids[arm.id], env, trials)
        for look in arm.looks:
            key = look.result.env, ids[arm.id], ids[look.baseline_arm]
            plans.add_look(connection, key, look.result)
    return ids


def _with_ids(event: Event, ids: dict[str, str], imported: str) -> Event:
    """With the ids that its arms and runs have here. Those that are gone get new ones."""

    def new(old: str | None) -> str:
        return ids.setdefault(old or "", new_id())

    renamed = event.model_copy(deep=True)
    for seed in renamed.seeds:
        seed.run, seed.arm, seed.import_id = new(seed.run), new(seed.arm), imported
    for grid in renamed.grids:
        grid.arm = new(grid.arm)
        for point in grid.points:
            point.arm = new(point.arm)
    for name in ("seen", "changed", "restarted"):
        setattr(renamed, name, {new(arm): envs for arm, envs in getattr(event, name).items()})
    return renamed


def _notices(caller: Caller, manifest: Manifest) -> list[str]:
    notices = []
    if unfinished := sum(run.status in ACTIVE for run in manifest.runs):
        notices.append(
            f"{unfinished} of the runs had not ended when the bundle was made. "
            "They count as cancelled."
        )
    if manifest.code and not caller.run_code:
        notices.append("Its code stays in the bundle, since you may not run code on this service.")
    return notices
