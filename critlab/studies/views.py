"""Records of the store, as callers see them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection

from critlab.analysis import groups
from critlab.analysis.health import SATURATION, meta_health, saturation_warnings
from critlab.analysis.smoothing import thinned
from critlab.schemas.common import ACTIVE
from critlab.schemas.runs import Run
from critlab.schemas.studies import Arm, Study, StudyBrief
from critlab.series import INFLUENCE, Series
from critlab.spec.arms import arm_settings
from critlab.store import arms, metrics, queue, runs, studies, workers
from critlab.store.runs import RunRecord
from critlab.store.tables import runs as table
from critlab.studies import waiting
from critlab.studies.objectives import objective_of
from critlab.studies.tasks import length_on

_TIMES = ("created_at", "started_at", "finished_at")


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def run_views(connection: Connection, rows: Sequence[RunRecord]) -> list[Run]:
    known_workers = workers.known(connection) if any(row.status == "queued" for row in rows) else []
    influence, saturation = (
        metrics.read(connection, [row.id for row in rows if name in row.metrics], name)
        for name in (INFLUENCE, SATURATION)
    )
    views = []
    for row in rows:
        queued, speed = row.status == "queued", row.status == "running" and row.steps_per_second
        derived = {
            "arm": row.arm_id,
            "error": None if queued else row.error,
            "waiting": _waiting(known_workers, row) if queued else None,
            "building": row.building if row.status == "running" else None,
            "seconds_left": (row.total_steps - row.step) / speed
            if speed and row.total_steps
            else None,
            "elapsed_seconds": row.started_at and row.elapsed,
            "policies": sorted(row.policies),
            "meta_critic": meta_health(influence[row.id]) if row.id in influence else None,
            "warnings": saturation_warnings(saturation[row.id], row.spec)
            if row.id in saturation
            else [],
        }
        times = {name: moment(getattr(row, name)) for name in _TIMES}
        views.append(Run.model_validate(row._asdict() | derived | times))
    return views


def run_view(connection: Connection, run: str) -> Run:
    return with_queue_positions(connection, run_views(connection, [runs.get(connection, run)]))[0]


def with_queue_positions(connection: Connection, views: list[Run]) -> list[Run]:
    """Tell those that are queued where they stand. That depends on every other run."""
    if not (queued := [run for run in views if run.status == "queued" and not _is_copy(run)]):
        return views
    slots = sum(worker.slots for worker in workers.known(connection) if worker.alive)
    positions = queue.positions(connection, slots)
    for run in queued:
        run.queue_position = positions.get(run.id)
    return views


def _is_copy(run: Run | RunRecord) -> bool:
    return bool(run.reused_from) and run.step == 0


def _waiting(known_workers: Sequence[workers.WorkerRecord], row: RunRecord) -> str:
    if _is_copy(row):
        return row.error or f"It is being copied from run {row.reused_from}."
    return row.error or workers.why_waiting(known_workers, row)


def run_points(
    connection: Connection, run: str, names: Sequence[str], max_points: int | None
) -> dict[str, Series]:
    found = metrics.read_run(connection, runs.get(connection, run).id, names)
    if max_points:
        return {name: each.where(thinned(each.values, max_points)) for name, each in found.items()}
    return found


def study_briefs(connection: Connection, rows: Sequence[studies.StudyRecord]) -> list[StudyBrief]:
    counts = studies.counts(connection, [row.id for row in rows])
    return [
        StudyBrief.model_validate(
            row._asdict()
            | {"created_at": moment(row.created_at), "counts": counts[row.id]}
            | {"finished": not (row.planning or counts[row.id].keys() & ACTIVE)}
        )
        for row in rows
    ]


def arm_views(connection: Connection, study: str) -> list[Arm]:
    """Those that have not been removed."""
    stored = arms.of_study(connection, study)
    existing = (
        arms.cells_with_runs(connection, study) if any(arm.external for arm in stored) else {}
    )
    cells = {
        arm.id: (arm, found)
        for arm in stored
        if (found := existing.get(arm.id) if arm.external else arm.wanted())
    }
    described = [
        groups.Arm(
            arm.method, arm.external, arm_settings(arm.spec, arm.external, arm.tuned), list(found)
        )
        for arm, found in cells.values()
    ]
    return [
        Arm(
            **each._asdict(),
            id=arm.id,
            label=label,
            code=None if arm.external else arm.spec.get("code"),
            total_steps=None if arm.external else max(length_on(arm.spec, env) for env in found),
            seeds=sorted({seed for seeds in found.values() for seed in seeds}),
        )
        for (arm, found), each, label in zip(
            cells.values(), described, groups.labels(described), strict=True
        )
    ]


def arm_labels(connection: Connection, views: Sequence[Run]) -> dict[str, str]:
    """Of the arms of these runs' studies."""
    in_studies = {run.study_id for run in views if run.study_id}
    return {arm.id: arm.label for study in in_studies for arm in arm_views(connection, study)}


def study_view(connection: Connection, study: str) -> Study:
    row = studies.get(connection, study)
    ids = [run for run, _ in runs.revisions(connection, studies.members(row.id))]
    brief = dict(study_briefs(connection, [row])[0])
    found = arm_views(connection, row.id)
    trials = studies.members(row.id) & table.c.trial.is_not(None) & table.c.status.in_(ACTIVE)
    stage = "tune" if runs.count(connection, trials, 1) else "settle" if row.settle else "final"
    brief |= waiting.outlook(connection, row, brief["counts"])
    brief |= studies.disk_use(connection, row.id)
    brief |= {"objective": objective_of(connection, row), "view": row.view}
    return Study(**brief, spec=row.spec, edition=row.edition, run_ids=ids, arms=found, stage=stage)
