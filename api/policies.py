"""Routes that take a run's policy away: as a file, and as a video."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection

from critlab.api.responses import attachment
from critlab.api.service import IdempotentDep, RunId, ServiceDep
from critlab.artifacts import DamagedFile, File
from critlab.caller import Caller
from critlab.errors import NotFound
from critlab.schemas.runs import Video
from critlab.spec import tasks
from critlab.store import runs, videos, workers
from critlab.studies.permissions import owned_run

router = APIRouter(prefix="/runs", tags=["policies"])

Which = Annotated[Literal["best", "final"], Query(description="By evaluation return, or the last.")]


def _file(row: runs.RunRecord, which: str) -> File:
    if which not in row.policies:
        if row.external:
            fix = "It was trained outside critlab."
        elif "command" in row.spec:
            fix = "critlab cannot read the policy of a script."
        else:
            fix = "It gets one with its first checkpoint."
        raise NotFound(f"Run {row.id} has no policy.", fix)
    file: File = row.policies[which]
    return file


def _video(connection: Connection, key: str) -> Video:
    run, row = runs.get(connection, key), videos.get(connection, key)
    if row is None:
        return Video(status="none")
    is_queued = row.status == "queued"
    waiting = workers.why_no_video(workers.known(connection), run) if is_queued else None
    video = Video(status=row.status, policy=row.policy, error=row.error, waiting=waiting)
    if row.status == "ready" and row.run_step is not None:  # an older video has no steps
        video.step, video.outdated = row.policy_step, run.step > row.run_step
    return video


def _request_video(connection: Connection, caller: Caller, key: str, which: str) -> Video:
    """Of a user's code, recording runs only a task's."""
    run = owned_run(connection, caller, key)
    _file(run, which)
    if tasks.is_submitted(run.spec):
        caller.require_run_code()
    videos.request(connection, key, which)
    return _video(connection, key)


@router.get("/{run}/policy", response_class=Response)
def download_policy(run: RunId, service: ServiceDep, which: Which = "best") -> Response:
    """A safetensors file, for `critlab.load_policy`."""

    def read() -> bytes:
        with service.database.read() as connection:
            file = _file(runs.get(connection, run), which)
        return service.artifacts.read(run, file)

    try:
        data = read()
    except DamagedFile:  # a new checkpoint may have replaced it a moment ago
        data = read()
    headers = attachment(f"{run}-{which}", ".safetensors")
    return Response(data, headers=headers, media_type="application/octet-stream")


@router.post("/{run}/video", status_code=202)
def request_video(run: RunId, idempotently: IdempotentDep, which: Which = "best") -> Video:
    """Have a worker record the policy."""
    return idempotently(_request_video, run, which)


@router.get("/{run}/video")
def get_video_status(run: RunId, service: ServiceDep) -> Video:
    with service.database.read() as connection:
        return _video(connection, run)


@router.get("/{run}/video.mp4", response_class=Response)
def download_video(run: RunId, service: ServiceDep) -> Response:
    with service.database.read() as connection:
        row = videos.get(connection, run)
    if row is None or row.file is None:
        raise NotFound(f"Run {run} has no video.", "Ask for one with POST /runs/{id}/video.")
    label = [row.policy, row.policy_step] if row.status == "ready" else []
    name = "-".join(str(part) for part in (run, *label) if part is not None)
    data = service.artifacts.read(run, row.file)
    return Response(data, headers=attachment(name, ".mp4"), media_type="video/mp4")
