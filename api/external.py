"""Routes of outside runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from pydantic import BeforeValidator

from critlab import limits
from critlab.api.service import CallerDep, IdempotentDep, RunId, ServiceDep
from critlab.code.secrets import masked
from critlab.schemas.outside import ExternalRun, Finish, OpenedRun, Stored
from critlab.schemas.runs import Points, Run
from critlab.series import Series
from critlab.spec.values import Name
from critlab.studies.operations import outside
from critlab.tracking.values import is_averaged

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
Late = Annotated[
    int | None,
    Query(
        ge=0, le=2**31 - 1, description="For what a script left on disk: the attempt that it was."
    ),
]
Reaches = Annotated[
    int | None,
    Query(ge=0, le=limits.STEPS, description="For a script that has ended already: its last step."),
]


@router.post("/external", status_code=201)
def start_external_run(
    run: ExternalRun, service: ServiceDep, idempotently: IdempotentDep, reaches: Reaches = None
) -> OpenedRun:
    """Add an outside run to a study, which is made on first use."""
    run = run.model_copy(update={"config": masked(run.config)})
    if reaches is not None and (found := service.read(outside.overtaken, run, reaches)):
        return found
    return idempotently(outside.start, run, service.settings.lease_seconds)


@router.post("/{run}/metrics")
def log_metrics(
    run: RunId, points: Metrics, service: ServiceDep, caller: CallerDep, late: Late = None
) -> Stored:
    """Steps may come in any order. A point replaces an earlier one at its step; null is a gap.

    Values of a return, a length, a success rate or a cost that one request gives at one step are
    averaged. After a resume, a metric's first point replaces its points from that step on.
    """
    count = sum(len(each.steps) for each in points.values())
    fix = "Send them in several requests."
    limits.check(count, limits.POINTS_PER_REQUEST, "points in a request", fix)
    series = {
        name: (Series.averaged if is_averaged(name) else Series.of)(each.steps, each.values)  # type: ignore[arg-type]
        for name, each in points.items()
    }
    if late is None:
        service.write(outside.log, caller, run, series)
    else:
        service.write(outside.log_late, caller, run, series, late)
    return Stored(points=count)


@router.post("/{run}/finish")
def finish_run(
    run: RunId, service: ServiceDep, caller: CallerDep, end: Finish | None = None, late: Late = None
) -> Run:
    """With no body, the run has succeeded; or, if this is `late`, its script was killed."""
    if late is not None:
        return service.write(outside.finish_late, caller, run, end, late)
    return service.write(outside.finish, caller, run, end or Finish())
