"""Routes that make and manage studies. A name may hold slashes, so `{study}` is a path."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Path

from critlab.api.service import TEXT, CallerDep, Cursor, IdempotencyKey, Limit, ServiceDep, StudyKey
from critlab.schemas.common import Page
from critlab.schemas.comparisons import Score
from critlab.schemas.runs import Extension
from critlab.schemas.studies import Addition, Preview, Study, StudyBrief, Submitted
from critlab.spec import StudySpec
from critlab.studies import confirming, extending, growing, listing, managing
from critlab.studies.views import study_view

router = APIRouter(prefix="/studies", tags=["studies"])

ArmKey = Annotated[str, Path(pattern=TEXT, description="The arm's id or label.")]


@router.post("", status_code=201)
def submit_study(
    spec: StudySpec,
    service: ServiceDep,
    caller: CallerDep,
    later: BackgroundTasks,
    idempotency_key: IdempotencyKey = None,
) -> Submitted:
    """Queue all of its runs, or none. A study of that name gains only the runs that it lacks."""
    later.add_task(service.wake_workers)
    return service.write_once(idempotency_key, Submitted, growing.submit, caller, spec)


@router.post("/preview")
def preview_study(spec: StudySpec, service: ServiceDep, caller: CallerDep) -> Preview:
    """What submitting it would queue."""
    return service.read(growing.preview, caller, spec)


@router.get("")
def list_studies(
    service: ServiceDep, cursor: Cursor = None, limit: Limit = 200
) -> Page[StudyBrief]:
    """Newest first."""
    return service.read(listing.list_studies, cursor, limit)


@router.post("/{study:path}/runs")
def add_to_study(
    study: StudyKey, more: Addition, service: ServiceDep, caller: CallerDep, later: BackgroundTasks
) -> Submitted:
    """Add seeds, methods or tasks. No run is repeated, and none that was deleted comes back."""
    later.add_task(service.wake_workers)
    return service.write(growing.add, caller, study, more)


@router.post("/{study:path}/runs/preview")
def preview_addition(
    study: StudyKey, more: Addition, service: ServiceDep, caller: CallerDep
) -> Preview:
    """What adding these would queue."""
    return service.read(growing.preview_addition, caller, study, more)


@router.post("/{study:path}/extend")
def extend_study(
    study: StudyKey, extension: Extension, service: ServiceDep, caller: CallerDep
) -> Submitted:
    """Train all its runs on to more steps, from their checkpoints."""
    return service.write(extending.extend_study, caller, study, extension.total_steps)


@router.post("/{study:path}/confirm")
def confirm_study(
    study: StudyKey, service: ServiceDep, caller: CallerDep, score: Score = "mean_of_max"
) -> Submitted:
    """Take each method's best arm of a grid to fresh seeds, on which alone the verdicts rest."""
    return service.write(confirming.confirm, caller, study, score)


@router.post("/{study:path}/cancel")
def cancel_study(study: StudyKey, service: ServiceDep, caller: CallerDep) -> Study:
    """Cancel its runs, and stop its planners."""
    return service.write(managing.cancel, caller, study)


@router.post("/{study:path}/retry")
def retry_study(
    study: StudyKey, service: ServiceDep, caller: CallerDep, cancelled: bool = False
) -> Study:
    """Queue its failed runs again; with `cancelled`, those too."""
    return service.write(managing.retry, caller, study, cancelled)


@router.get("/{study:path}")
def get_study(study: StudyKey, service: ServiceDep) -> Study:
    return service.read(study_view, study)


@router.delete("/{study:path}/arms/{arm:path}", status_code=204)
def remove_arm(
    study: StudyKey, arm: ArmKey, service: ServiceDep, caller: CallerDep, later: BackgroundTasks
) -> None:
    """Stop the arm's runs, and delete them with their points and files."""
    later.add_task(service.remove_files, service.write(managing.remove_arm, caller, study, arm))


@router.delete("/{study:path}", status_code=204)
def delete_study(
    study: StudyKey, service: ServiceDep, caller: CallerDep, later: BackgroundTasks
) -> None:
    """Stop its runs, and delete them with their points and files."""
    later.add_task(service.remove_files, service.write(managing.remove, caller, study))
