"""Routes that make and manage studies. A name may hold slashes, so `{study}` is a path."""

from fastapi import APIRouter, BackgroundTasks
from sqlalchemy import Connection

from critlab.api.runs import with_known_envs
from critlab.api.service import Cursor, IdempotencyKey, Limit, ServiceDep, StudyKey
from critlab.api.views import study_briefs, study_view
from critlab.errors import Conflict
from critlab.schemas.common import Page
from critlab.schemas.studies import Addition, Preview, Study, StudyBrief, Submitted
from critlab.spec import StudySpec
from critlab.spec.values import parse
from critlab.store import requests, runs, studies
from critlab.store.tables import runs as table

router = APIRouter(prefix="/studies", tags=["studies"])


def _submit(
    connection: Connection, spec: StudySpec, service: ServiceDep, later: BackgroundTasks
) -> Submitted:
    study, new = studies.submit(connection, spec, with_known_envs(connection, spec.runs()))
    later.add_task(service.wake_for, [run.device for run in new])
    return Submitted(**dict(study_view(connection, study)), added=len(new))


@router.post("", status_code=201)
def submit_study(
    spec: StudySpec,
    service: ServiceDep,
    later: BackgroundTasks,
    idempotency_key: IdempotencyKey = None,
) -> Submitted:
    """Queue all of its runs, or none. A study of that name gains only the runs that it lacks."""
    with service.database.write() as connection:
        return requests.idempotent(
            connection,
            idempotency_key,
            spec,
            Submitted,
            lambda: _submit(connection, spec, service, later),
        )


@router.post("/preview")
def preview_study(spec: StudySpec, service: ServiceDep) -> Preview:
    """What submitting it would queue."""
    with service.database.read() as connection:
        specs = with_known_envs(connection, spec.runs())
        study = studies.find(connection, spec.name)
        new = studies.missing(studies.identities(connection, study.id) if study else [], specs)
    return Preview(runs=len(specs), new_runs=len(new), total_steps=sum(r.total_steps for r in new))


@router.get("")
def list_studies(
    service: ServiceDep, cursor: Cursor = None, limit: Limit = 200
) -> Page[StudyBrief]:
    """Newest first."""
    with service.database.read() as connection:
        rows = studies.newest(connection, limit + 1, cursor)
        more = str(rows[limit - 1].number) if len(rows) > limit else None
        return Page[StudyBrief](items=study_briefs(connection, rows[:limit]), next_cursor=more)


@router.post("/{study:path}/runs")
def add_to_study(
    study: StudyKey, more: Addition, service: ServiceDep, later: BackgroundTasks
) -> Submitted:
    """Add seeds, methods or tasks. No run is repeated."""
    with service.database.write() as connection:
        row = studies.get(connection, study, lock=True)
        if row.spec is None:
            raise Conflict(
                "This study has only outside runs.", "Submit a study spec with its name."
            )
        spec = row.spec | {
            axis: [*row.spec[axis], *(each for each in added if each not in row.spec[axis])]
            for axis, added in more.model_dump(exclude_none=True).items()
        }
        return _submit(connection, parse(StudySpec, spec), service, later)


@router.post("/{study:path}/cancel")
def cancel_study(study: StudyKey, service: ServiceDep) -> Study:
    with service.database.write() as connection:
        runs.cancel(connection, studies.members(studies.get(connection, study).id))
        return study_view(connection, study)


@router.post("/{study:path}/retry")
def retry_study(study: StudyKey, service: ServiceDep, cancelled: bool = False) -> Study:
    """Queue its failed runs again; with `cancelled`, those too."""
    wanted = table.c.status.in_(["failed", "cancelled"] if cancelled else ["failed"])
    with service.database.write() as connection:
        runs.requeue(connection, studies.members(studies.get(connection, study).id) & wanted)
        return study_view(connection, study)


@router.get("/{study:path}")
def get_study(study: StudyKey, service: ServiceDep) -> Study:
    with service.database.read() as connection:
        return study_view(connection, study)


@router.delete("/{study:path}", status_code=204)
def delete_study(study: StudyKey, service: ServiceDep, later: BackgroundTasks) -> None:
    """Stop its runs, and delete them with their points and files."""
    with service.database.write() as connection:
        removed = studies.remove(connection, studies.get(connection, study, lock=True).id)
    later.add_task(service.remove_files, removed)
