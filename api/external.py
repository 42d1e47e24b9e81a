"""Routes of runs that train elsewhere."""

from typing import Annotated

from fastapi import APIRouter, Body

from critlab import limits
from critlab.api.service import IdempotencyKey, RunId, ServiceDep
from critlab.api.views import run_view
from critlab.schemas.outside import ExternalRun, Finish, OpenedRun, Stored
from critlab.schemas.runs import Points, Run
from critlab.series import Series
from critlab.spec.values import Name
from critlab.store import external, requests, studies

router = APIRouter(prefix="/runs", tags=["outside runs"])

_EXAMPLE = {"eval/return": {"steps": [0, 5000], "values": [-1.9, 310.5]}}


@router.post("/external", status_code=201)
def start_external_run(
    run: ExternalRun, service: ServiceDep, idempotency_key: IdempotencyKey = None
) -> OpenedRun:
    """Add a run that trains elsewhere to a study, which is made on first use."""
    lease = service.settings.lease_seconds if run.heartbeat else external.SILENT_SECONDS
    with service.database.write() as connection:

        def create() -> OpenedRun:
            study = studies.obtain(connection, run.study).id
            studies.check_size(sum(studies.counts(connection, [study])[study].values()) + 1)
            created = external.create(connection, study, run, lease)
            return OpenedRun(**dict(run_view(connection, created)), lease_seconds=lease)

        return requests.idempotent(connection, idempotency_key, run, OpenedRun, create)


@router.post("/{run}/metrics")
def log_metrics(
    run: RunId,
    points: Annotated[dict[Name, Points], Body(examples=[_EXAMPLE])],
    service: ServiceDep,
) -> Stored:
    """Steps may come in any order. A point replaces an earlier one at its step; null is a gap."""
    count = sum(len(each.steps) for each in points.values())
    fix = "Send them in several requests."
    limits.check(count, limits.POINTS_PER_REQUEST, "points in a request", fix)
    series = {name: Series.of(each.steps, each.values) for name, each in points.items()}  # type: ignore[arg-type]
    with service.database.write() as connection:
        external.log(connection, run, series)
    return Stored(points=count)


@router.post("/{run}/finish")
def finish_run(run: RunId, service: ServiceDep, end: Finish | None = None) -> Run:
    """With no body, the run has succeeded."""
    with service.database.write() as connection:
        external.finish(connection, run, end or Finish())
        return run_view(connection, run)
