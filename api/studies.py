"""Routes that make and manage studies. A name may hold slashes, so `{study}` is a path."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Path, Query

from critlab.api.service import TEXT, CallerDep, IdempotentDep, Service, ServiceDep, StudyKey
from critlab.schemas.common import Page
from critlab.schemas.filing import Dropped, StudyEdit
from critlab.schemas.lists import StudyQuery
from critlab.schemas.runs import Extension
from critlab.schemas.studies import Addition, Preview, Study, StudyBrief, Submitted
from critlab.spec import StudySpec
from critlab.studies import reuse
from critlab.studies.operations import (
    confirmation,
    disk,
    edits,
    extension,
    listing,
    study_actions,
    submission,
)
from critlab.studies.views import study_view

router = APIRouter(prefix="/studies", tags=["studies"])

ArmKey = Annotated[str, Path(pattern=TEXT, description="The arm's id or label.")]

COPYING_SECONDS = 5  # for which a reply waits for reused runs; the rest follow in the background


def _start_submitted(
    service: Service, background: BackgroundTasks, submitted: Submitted
) -> Submitted:
    background.add_task(service.wake_workers)
    if not submitted.reused:
        return submitted
    reuse.finish_copies(service.database, service.artifacts, submitted.id, COPYING_SECONDS)
    return submitted.model_copy(update=dict(service.read(study_view, submitted.id)))


@router.post("", status_code=201)
def submit_study(
    spec: StudySpec, service: ServiceDep, idempotently: IdempotentDep, background: BackgroundTasks
) -> Submitted:
    """Queue all of its runs, or none. A study of that name gains only the runs that it lacks."""
    return _start_submitted(service, background, idempotently(submission.submit, spec))


@router.post("/preview")
def preview_study(spec: StudySpec, service: ServiceDep, caller: CallerDep) -> Preview:
    """What submitting it would queue, and the time and disk that this would take."""
    disk.measure_due(service.database, service.artifacts)
    return service.read(submission.preview, caller, spec)


@router.get("")
def list_studies(service: ServiceDep, query: Annotated[StudyQuery, Query()]) -> Page[StudyBrief]:
    """Each word of `search` must be in the name, tags or notes."""
    return service.read(listing.list_studies, query)


@router.post("/{study:path}/runs")
def add_to_study(
    study: StudyKey,
    more: Addition,
    service: ServiceDep,
    idempotently: IdempotentDep,
    background: BackgroundTasks,
) -> Submitted:
    """Add seeds, methods or tasks. No run is repeated, and none that was deleted comes back."""
    return _start_submitted(service, background, idempotently(submission.add, study, more))


@router.post("/{study:path}/runs/preview")
def preview_addition(
    study: StudyKey, more: Addition, service: ServiceDep, caller: CallerDep
) -> Preview:
    """What adding these would queue."""
    return service.read(submission.preview_addition, caller, study, more)


@router.post("/{study:path}/extend")
def extend_study(study: StudyKey, longer: Extension, idempotently: IdempotentDep) -> Submitted:
    """Train all its runs on to more steps, from their checkpoints."""
    return idempotently(extension.extend_study, study, longer.total_steps)


@router.post("/{study:path}/confirm")
def confirm_study(
    study: StudyKey, service: ServiceDep, idempotently: IdempotentDep, background: BackgroundTasks
) -> Submitted:
    """Take each method's best arm of a grid to fresh seeds, on which alone the verdicts rest."""
    return _start_submitted(service, background, idempotently(confirmation.confirm, study))


@router.post("/{study:path}/confirm/preview")
def preview_confirmation(study: StudyKey, service: ServiceDep, caller: CallerDep) -> Preview:
    """Which arms the study's objective chooses, and what confirming them would queue."""
    return service.read(confirmation.preview, caller, study)


@router.post("/{study:path}/cancel")
def cancel_study(study: StudyKey, idempotently: IdempotentDep) -> Study:
    """Cancel its runs, and stop its planners."""
    return idempotently(study_actions.cancel, study)


@router.post("/{study:path}/retry")
def retry_study(study: StudyKey, idempotently: IdempotentDep, cancelled: bool = False) -> Study:
    """Queue its failed runs again; with `cancelled`, those too."""
    return idempotently(study_actions.retry, study, cancelled)


@router.get("/{study:path}")
def get_study(study: StudyKey, service: ServiceDep) -> Study:
    return service.read(study_view, study)


@router.patch("/{study:path}")
def edit_study(study: StudyKey, edit: StudyEdit, service: ServiceDep, caller: CallerDep) -> Study:
    """Its old name still reads it, and its priority reaches all its runs."""
    return service.write(edits.edit_study, caller, study, edit)


@router.delete("/{study:path}/checkpoints")
def drop_checkpoints(study: StudyKey, service: ServiceDep, caller: CallerDep) -> Dropped:
    """Of its succeeded runs, which then cannot be extended. Points and policies stay."""
    return disk.drop_checkpoints(service.database, service.artifacts, caller, study)


@router.delete("/{study:path}/arms/{arm:path}", status_code=204)
def remove_arm(
    study: StudyKey,
    arm: ArmKey,
    service: ServiceDep,
    caller: CallerDep,
    background: BackgroundTasks,
) -> None:
    """Stop the arm's runs, and delete them with their points and files."""
    background.add_task(
        service.remove_files, service.free(study_actions.remove_arm, caller, study, arm)
    )


@router.delete("/{study:path}", status_code=204)
def delete_study(
    study: StudyKey, service: ServiceDep, caller: CallerDep, background: BackgroundTasks
) -> None:
    """Stop its runs, and delete them with their points and files."""
    delete = partial(service.write, study_actions.remove, caller, study)
    removed = disk.deleting_study(service.database, service.artifacts, caller, study, delete)
    background.add_task(service.remove_files, removed)
