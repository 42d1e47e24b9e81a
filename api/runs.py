"""Routes of runs that critlab trains."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import StringConstraints
from sqlalchemy import Connection

from critlab.analysis.smoothing import thinned
from critlab.api.responses import JSON, encoded
from critlab.api.service import TEXT, Cursor, Filter, IdempotencyKey, Limit, RunId, ServiceDep
from critlab.api.views import run_view, run_views
from critlab.schemas.common import Page, Status
from critlab.schemas.runs import Extension, Points, Run
from critlab.spec import RunSpec, envs
from critlab.store import metrics, requests, runs, studies, workers
from critlab.store.tables import runs as table

router = APIRouter(prefix="/runs", tags=["runs"])


def with_known_envs(connection: Connection, specs: list[RunSpec]) -> list[RunSpec]:
    reported = workers.reported_envs(connection)
    known = {env: envs.resolve(env, reported) for env in {spec.env for spec in specs}}
    return [spec.model_copy(update={"env": known[spec.env]}) for spec in specs]


@router.post("", status_code=201)
def submit_run(
    spec: RunSpec,
    service: ServiceDep,
    later: BackgroundTasks,
    idempotency_key: IdempotencyKey = None,
) -> Run:
    """Queue one run."""
    with service.database.write() as connection:

        def create() -> Run:
            return run_view(
                connection, *runs.create(connection, with_known_envs(connection, [spec]))
            )

        run = requests.idempotent(connection, idempotency_key, spec, Run, create)
    later.add_task(service.wake_for, [spec.device])
    return run


@router.get("")
def list_runs(
    service: ServiceDep,
    study: Filter = None,
    status: Status | None = None,
    method: Filter = None,
    env: Filter = None,
    tag: Filter = None,
    search: Filter = None,
    cursor: Cursor = None,
    limit: Limit = 200,
) -> Page[Run]:
    """Newest first. Each word of `search` must be in the id, name, method, task, study or tags."""
    which = [runs.mentioning(word) for word in (search or "").split()]
    named = {"status": status, "method": method, "env": env}
    which += [runs.having(column, value) for column, value in named.items() if value]
    which += [runs.with_tag(tag)] if tag else []
    which += [table.c.number < cursor] if cursor else []
    with service.database.read() as connection:
        which += [studies.members(studies.get(connection, study).id)] if study else []
        rows = runs.find(connection, *which, newest=limit + 1)
        more = str(rows[limit - 1].number) if len(rows) > limit else None
        return Page[Run](items=run_views(connection, rows[:limit]), next_cursor=more)


@router.get("/{run}")
def get_run(run: RunId, service: ServiceDep) -> Run:
    with service.database.read() as connection:
        return run_view(connection, run)


@router.delete("/{run}", status_code=204)
def delete_run(run: RunId, service: ServiceDep, later: BackgroundTasks) -> None:
    """Stop it, and delete it with its points and files."""
    with service.database.write() as connection:
        runs.lock(connection, run)
        later.add_task(service.remove_files, runs.remove(connection, table.c.id == run))


@router.post("/{run}/cancel")
def cancel_run(run: RunId, service: ServiceDep) -> Run:
    """A run that is training saves a checkpoint first. One that has ended stays as it is."""
    with service.database.write() as connection:
        runs.cancel(connection, table.c.id == run)
        return run_view(connection, run)


@router.post("/{run}/retry")
def retry_run(run: RunId, service: ServiceDep) -> Run:
    """Queue a failed or cancelled run again. It goes on from its checkpoint."""
    with service.database.write() as connection:
        runs.retry(connection, run)
        return run_view(connection, run)


@router.post("/{run}/extend")
def extend_run(run: RunId, extension: Extension, service: ServiceDep) -> Run:
    """Train a run that has ended on to more steps, from its checkpoint."""
    with service.database.write() as connection:
        runs.extend(connection, run, extension.total_steps)
        return run_view(connection, run)


@router.get("/{run}/metrics", response_model=dict[str, Points])
def get_metrics(
    run: RunId,
    service: ServiceDep,
    name: Annotated[list[Annotated[str, StringConstraints(pattern=TEXT)]] | None, Query()] = None,
    max_points: Annotated[int | None, Query(ge=5, description="Thins, keeping extremes.")] = None,
) -> Response:
    """The named metrics, or all. A value that is not finite is null."""
    with service.database.read() as connection:
        runs.get(connection, run)
        found = metrics.read_run(connection, run, name or ())
    if max_points:
        found = {key: each.where(thinned(each.values, max_points)) for key, each in found.items()}
    return Response(encoded({key: each._asdict() for key, each in found.items()}), media_type=JSON)


@router.get("/{run}/log", response_class=PlainTextResponse)
def get_log(run: RunId, service: ServiceDep) -> str:
    """The end of what the trainer printed."""
    with service.database.read() as connection:
        return runs.log_of(connection, run)
