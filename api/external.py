"""Routes of runs that train elsewhere."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BeforeValidator

from critlab import limits
from critlab.api.service import CallerDep, IdempotentDep, RunId, ServiceDep
from critlab.schemas.outside import ExternalRun, Finish, OpenedRun, Stored
from critlab.schemas.runs import Points, Run
from critlab.series import TRAIN_RETURN, Series
from critlab.spec.values import Name
from critlab.studies.operations import outside

router = APIRouter(prefix="/runs", tags=["outside runs"])

_EXAMPLE = {"eval/return": {"steps": [0, 5000], "values": [-1.9, 310.5]}}


def _check_name_count(body: Any) -> Any:
    """Before each is validated, which would take long."""
    if isinstance(body, dict):
        limits.check_metric_names(len(body))
    return body


Metrics = Annotated[
    dict[Name, Points], BeforeValidator(_check_name_count), Body(examples=[_EXAMPLE])
]


@router.post("/external", status_code=201)
def start_external_run(
    run: ExternalRun, service: ServiceDep, idempotently: IdempotentDep
) -> OpenedRun:
    """Add a run that trains elsewhere to a study, which is made on first use."""
    return idempotently(outside.start, run, service.settings.lease_seconds)


@router.post("/{run}/metrics")
def log_metrics(run: RunId, points: Metrics, service: ServiceDep, caller: CallerDep) -> Stored:
    """Steps may come in any order. A point replaces an earlier one at its step; null is a gap.

    Episodes of train/return that one request gives at one step are averaged.
    """
    count = sum(len(each.steps) for each in points.values())
    fix = "Send them in several requests."
    limits.check(count, limits.POINTS_PER_REQUEST, "points in a request", fix)
    series = {
        name: (Series.averaged if name == TRAIN_RETURN else Series.of)(each.steps, each.values)  # type: ignore[arg-type]
        for name, each in points.items()
    }
    service.write(outside.log, caller, run, series)
    return Stored(points=count)


@router.post("/{run}/finish")
def finish_run(
    run: RunId, service: ServiceDep, caller: CallerDep, end: Finish | None = None
) -> Run:
    """With no body, the run has succeeded."""
    return service.write(outside.finish, caller, run, end or Finish())
