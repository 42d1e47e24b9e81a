"""Rows of the store, as the API shows them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection

from critlab.analysis.health import meta_health
from critlab.schemas.runs import Run
from critlab.schemas.studies import Study, StudyBrief
from critlab.series import EMPTY, INFLUENCE
from critlab.store import metrics, runs, studies, workers


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def run_views(connection: Connection, rows: Sequence[runs.RunRow]) -> list[Run]:
    everyone = workers.known(connection) if any(row.status == "queued" for row in rows) else []
    with_influence = [row.id for row in rows if INFLUENCE in row.metrics]
    influence = metrics.read(connection, with_influence, INFLUENCE)
    views = []
    for row in rows:
        queued, running = row.status == "queued", row.status == "running"
        speed, end = row.steps_per_second, row.finished_at or row.now
        derived = {
            "waiting": workers.why_waiting(everyone, row.env, row.device, row.format)
            if queued
            else None,
            "seconds_left": (row.total_steps - row.step) / speed if running and speed else None,
            "elapsed_seconds": row.started_at and end - row.started_at,
            "policies": sorted(row.policies),
            "meta_critic": meta_health(influence.get(row.id, EMPTY)),
        }
        times = {name: moment(getattr(row, name)) for name in _TIMES}
        views.append(Run.model_validate(row._asdict() | derived | times))
    return views


_TIMES = ("created_at", "started_at", "finished_at")


def run_view(connection: Connection, run: str) -> Run:
    return run_views(connection, [runs.get(connection, run)])[0]


def study_briefs(connection: Connection, rows: Sequence[studies.StudyRow]) -> list[StudyBrief]:
    counts = studies.counts(connection, [row.id for row in rows])
    return [
        StudyBrief(id=r.id, name=r.name, created_at=moment(r.created_at), counts=counts[r.id])
        for r in rows
    ]


def study_view(connection: Connection, study: str) -> Study:
    row = studies.get(connection, study)
    ids = [run for run, _ in runs.revisions(connection, studies.members(row.id))]
    return Study(**dict(study_briefs(connection, [row])[0]), spec=row.spec, run_ids=ids)
