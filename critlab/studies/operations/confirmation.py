"""The operation that takes each method's best arm of a grid to fresh seeds."""

from sqlalchemy import Connection

from critlab.analysis.evidence import gather
from critlab.analysis.groups import grouped
from critlab.analysis.searches import grids
from critlab.caller import Caller
from critlab.errors import Conflict
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Score
from critlab.schemas.studies import Submitted
from critlab.series import RETURN
from critlab.store import arms, metrics, runs, studies
from critlab.store.moves import change
from critlab.store.tables import runs as table
from critlab.studies import planning
from critlab.studies.cells import unused_seeds
from critlab.studies.permissions import owned_study, require_right_to_grow
from critlab.studies.views import run_views, study_view


def confirm(connection: Connection, caller: Caller, key: str, score: Score) -> Submitted:
    """The runs so far become the stage `tune`, so that verdicts rest on the fresh seeds alone."""
    study = owned_study(connection, caller, key)
    existing = runs.of_study(connection, study.id)
    final = [run for run in existing if run.stage == "final" and not run.external]
    if study.settle:
        raise Conflict("This study settles every arm of its grid, which already allows for that.")
    groups = grouped(run_views(connection, final))
    points = metrics.read(connection, [run.id for run in final], RETURN)
    found = grids(gather(groups, [], points, RETURN).samples, score)
    if not found:
        raise Conflict(
            "No method has several arms to choose from.", "Submit a study with a `grid`."
        )
    if study.planning or any(run.status in ACTIVE for run in final):
        raise Conflict("The grid is still training.", "Wait for it, or cancel the rest.")
    if unscored := [grid for grid in found if grid.score is None]:
        raise Conflict(f"{unscored[0].env}: {unscored[0].text}", "Retry or remove its arms.")
    losers = set()
    for grid in found:
        best = next(point for point in grid.points if point.score == grid.score)
        losers |= {(point.arm, grid.env) for point in grid.points if point is not best}

    before = arms.of_study(connection, study.id)
    require_right_to_grow(caller, before)
    count = max(len(seeds) for arm in before for seeds in arm.final_cells().values())
    fresh = unused_seeds(before, count)
    after = []
    for arm in before:
        more = {env: fresh for env in arm.final_cells() if (arm.id, env) not in losers}
        after.append(arm._replace(selection=arm.cells, cells=arms.joined(arm.cells, more)))
    arms.save(connection, before, after)
    change(connection, studies.members(study.id) & ~table.c.external, stage="tune")
    queued = planning.advance(connection, study)
    studies.check_size(len(existing) + queued.added)
    notices = [f"{grid.env}: {grid.text}" for grid in found]
    return Submitted(**dict(study_view(connection, study.id)), **queued._asdict(), notices=notices)
