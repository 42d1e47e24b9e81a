"""The operation that takes each method's best arm of a grid to fresh seeds."""

from typing import NamedTuple

from sqlalchemy import Connection, tuple_

from critlab.analysis.searches import confirmed, open_grids
from critlab.caller import Caller
from critlab.errors import Conflict
from critlab.schemas.common import ACTIVE
from critlab.schemas.history import Tasks
from critlab.schemas.plans import Grid
from critlab.schemas.studies import Preview, Submitted
from critlab.store import arms, runs, studies
from critlab.store.arms import ArmRecord
from critlab.store.moves import change
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs as table
from critlab.studies import events, memory, planning
from critlab.studies.cells import unused_seeds
from critlab.studies.evidence import evidence_of
from critlab.studies.objectives import objective_of
from critlab.studies.permissions import owned_study, require_right_to_grow
from critlab.studies.planners.grid import missing_runs
from critlab.studies.previews import preview_of
from critlab.studies.views import study_view


class Confirmation(NamedTuple):
    """What confirming would do. Working that out writes nothing, so a preview is the same code."""

    grids: list[Grid]
    before: list[ArmRecord]
    after: list[ArmRecord]
    restarted: Tasks  # the groups whose runs so far leave the verdicts
    existing: list[RunRecord]

    @property
    def notices(self) -> list[str]:
        return [f"{grid.env}: {grid.text}" for grid in self.grids]


def preview(connection: Connection, caller: Caller, key: str) -> Preview:
    study = studies.get(connection, key)
    caller.require_owner(study.owner, f"The study {study.name!r}")
    found = _confirmation(connection, caller, study)
    new = missing_runs(found.after, found.existing, tuned=None)
    return preview_of(connection, new, study.reuse, len(new), found.notices)


def confirm(connection: Connection, caller: Caller, key: str) -> Submitted:
    """The runs that chose become the stage `tune`, so that verdicts rest on fresh seeds alone."""
    study = owned_study(connection, caller, key)
    found = _confirmation(connection, caller, study)
    arms.save(connection, found.before, found.after)
    groups = [(arm, env) for arm, envs in found.restarted.items() for env in envs]
    change(connection, tuple_(table.c.arm_id, table.c.env).in_(groups), stage="tune")
    by = objective_of(connection, study).phrase
    text = " ".join([f"Confirmed the best of the grid, by {by}.", *found.notices[:8]])
    grids = [confirmed(grid) for grid in found.grids]
    decided = events.event("confirmed", text, grids=grids, restarted=found.restarted)
    memory.record(connection, study.id, decided)
    queued = planning.advance(connection, study)
    studies.check_size(len(found.existing) + queued.added)
    view = dict(study_view(connection, study.id))
    return Submitted(**view, **queued._asdict(), notices=found.notices)


def _confirmation(connection: Connection, caller: Caller, study: StudyRecord) -> Confirmation:
    existing, before = runs.of_study(connection, study.id), arms.of_study(connection, study.id)
    grids = _grids(connection, study, existing, before)
    require_right_to_grow(caller, before)
    rivals = {(point.arm, grid.env) for grid in grids for point in grid.points}
    losers = rivals - {(grid.arm, grid.env) for grid in grids}
    # A group that an earlier confirmation gave fresh seeds keeps them, unless it is a rival again.
    restarted = {
        arm.id: envs
        for arm in before
        if (
            envs := [
                e for e in arm.final_cells() if (arm.id, e) in rivals or e not in arm.selection
            ]
        )
    }
    counts = (len(arm.final_cells()[env]) for arm in before for env in restarted.get(arm.id, ()))
    fresh, after = unused_seeds(before, max(counts)), []
    for arm in before:
        envs = restarted.get(arm.id, [])
        more = {env: fresh for env in envs if (arm.id, env) not in losers}
        selection = arm.selection | {env: arm.cells[env] for env in envs}
        after.append(arm._replace(selection=selection, cells=arms.joined(arm.cells, more)))
    return Confirmation(grids, before, after, restarted, existing)


def _grids(
    connection: Connection, study: StudyRecord, existing: list[RunRecord], its_arms: list[ArmRecord]
) -> list[Grid]:
    final = [run for run in existing if run.stage == "final" and not run.external]
    if study.settle:
        raise Conflict("This study settles every arm of its grid, which already allows for that.")
    evidence = evidence_of(connection, study, final)
    if not (grids := open_grids(evidence)):
        fix = "Submit a study with a `grid`. Outside runs cannot be confirmed."
        raise Conflict("No method has several arms that critlab could train again.", fix)
    evidence.objective.with_goal(arm.spec for arm in its_arms if not arm.external)
    if study.planning or any(run.status in ACTIVE for run in final):
        raise Conflict("The grid is still training.", "Wait for it, or cancel the rest.")
    if unscored := [grid for grid in grids if grid.score is None]:
        raise Conflict(f"{unscored[0].env}: {unscored[0].text}", "Retry or remove its arms.")
    return grids
