"""What a request would train, and the time and disk that this would take."""

from collections.abc import Sequence

from sqlalchemy import Connection

from critlab.schemas.studies import Preview
from critlab.studies import estimating, reuse
from critlab.studies.estimating import Work
from critlab.studies.planners.grid import NewRun


def preview_of(
    connection: Connection,
    new: Sequence[NewRun],
    reuses: bool,
    requested: int,
    notices: list[str],
    trials: Sequence[Work] = (),
    longer: Sequence[Work] = (),
    optional: int = 0,
) -> Preview:
    """`optional` is how many more runs settling may add."""
    # What is still to be tuned has no spec yet, and so no twin.
    known = [run.spec for run in new if reuses and not run.arm.search]
    sources = zip(known, reuse.sources_for(connection, known), strict=True)
    reused = {id(spec) for spec, source in sources if source}
    work = [*longer, *trials]
    work += [Work(run.arm.method, run.spec) for run in new if id(run.spec) not in reused]
    estimate = estimating.estimate(connection, work, settling=optional > 0)
    return Preview(
        runs=requested,
        new_runs=len(trials) + len(new),
        most_runs=len(trials) + len(new) + optional,
        reused_runs=len(reused),
        extended_runs=len(longer),
        total_steps=sum(each.spec["total_steps"] - each.step for each in work),
        seconds=estimate.seconds,
        bytes=estimate.bytes,
        estimate_note=estimate.note,
        notices=notices,
    )
