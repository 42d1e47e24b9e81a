"""Routes of runs that critlab trains."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import StringConstraints

from critlab.api.responses import JSON, encoded
from critlab.api.service import TEXT, CallerDep, IdempotentDep, RunId, ServiceDep
from critlab.schemas.common import Page
from critlab.schemas.filing import Excluded, RunEdit
from critlab.schemas.lists import ListedRun, RunQuery
from critlab.schemas.runs import Extension, Points, Run
from critlab.spec import RunSpec
from critlab.store import runs
from critlab.studies.operations import edits, extension, listing, run_actions
from critlab.studies.views import run_points, run_view

router = APIRouter(prefix="/runs", tags=["runs"])


@router.post("", status_code=201)
def submit_run(
    spec: RunSpec, service: ServiceDep, idempotently: IdempotentDep, background: BackgroundTasks
) -> Run:
    """Queue one run."""
    background.add_task(service.wake_workers)
    return idempotently(run_actions.submit, spec)


@router.get("")
def list_runs(service: ServiceDep, query: Annotated[RunQuery, Query()]) -> Page[ListedRun]:
    """Each word of `search` must be in the id, name, method, task, study, tags or notes."""
    return service.read(listing.list_runs, query)


@router.get("/{run}")
def get_run(run: RunId, service: ServiceDep) -> Run:
    return service.read(run_view, run)


@router.patch("/{run}")
def edit_run(run: RunId, edit: RunEdit, service: ServiceDep, caller: CallerDep) -> Run | Excluded:
    """An archived run leaves the lists, and still counts in its study. An excluded one does not."""
    return service.write(edits.edit_run, caller, run, edit)


@router.delete("/{run}", status_code=204)
def delete_run(
    run: RunId, service: ServiceDep, caller: CallerDep, background: BackgroundTasks
) -> None:
    """Stop it, and delete it with its points and files."""
    background.add_task(service.remove_files, service.free(run_actions.remove, caller, run))


@router.post("/{run}/cancel")
def cancel_run(run: RunId, idempotently: IdempotentDep) -> Run:
    """A run that is training saves a checkpoint first. One that has ended stays as it is."""
    return idempotently(run_actions.cancel, run)


@router.post("/{run}/retry")
def retry_run(run: RunId, idempotently: IdempotentDep) -> Run:
    """Queue a failed or cancelled run again. It goes on from its checkpoint."""
    return idempotently(run_actions.retry, run)


@router.post("/{run}/extend")
def extend_run(run: RunId, longer: Extension, idempotently: IdempotentDep) -> Run:
    """Train a run that has ended on to more steps, from its checkpoint."""
    return idempotently(extension.extend_run, run, longer.total_steps)


@router.get("/{run}/metrics", response_model=dict[str, Points])
def get_metrics(
    run: RunId,
    service: ServiceDep,
    name: Annotated[list[Annotated[str, StringConstraints(pattern=TEXT)]] | None, Query()] = None,
    max_points: Annotated[int | None, Query(ge=5, description="Thins, keeping extremes.")] = None,
) -> Response:
    """The named metrics, or all. A value that is not finite is null."""
    found = service.read(run_points, run, name or (), max_points)
    return Response(encoded({key: each._asdict() for key, each in found.items()}), media_type=JSON)


@router.get("/{run}/log", response_class=PlainTextResponse)
def get_log(run: RunId, service: ServiceDep) -> str:
    """The end of what the trainer printed."""
    return service.read(runs.log_of, run)
