"""Gives the settling planner its evidence, records its looks, and adds the seeds that it wants."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from critlab.analysis import settled
from critlab.analysis.evidence import Pair, gather
from critlab.analysis.groups import Group, grouped
from critlab.analysis.sequential import Design
from critlab.series import RETURN
from critlab.store import arms, metrics, plans
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies.cells import Draft
from critlab.studies.planners import settle
from critlab.studies.planners.settle import Question, Side
from critlab.studies.views import run_views


def advance(
    connection: Connection,
    study: StudyRecord,
    before: list[ArmRecord],
    existing: Sequence[RunRecord],
) -> list[ArmRecord]:
    """Returns the arms, with the cells of any new batch."""
    design = Design(**study.settle or {})
    final = [run for run in existing if run.stage == "final"]
    groups = grouped(run_views(connection, final))
    pairs = {
        Question(*settled.key_of(*pair)): pair
        for pair in settled.pairs_to_settle(groups, [arm.id for arm in before])
    }
    unfinished = {
        (r.arm_id, r.env, r.seed) for r in final if r.status not in ("succeeded", "failed")
    }
    sides = {
        (arm.id, env): Side(
            seeds, {seed for seed in seeds if (arm.id, env, seed) not in unfinished}
        )
        for arm in before
        for env, seeds in arm.final_cells().items()
    }

    @functools.cache
    def evidence(question: Question, size: int) -> Pair:
        def first_seeds(group: Group, side: Side) -> Group:
            seeds = set(side.seeds[:size])
            # If all of those were deleted, a later seed stands in, as a group needs a run.
            return replace(group, runs=[r for r in group.runs if r.seed in seeds] or group.runs[:1])

        both = zip(pairs[question], question.sides, strict=True)
        one, other = (first_seeds(group, sides[key]) for group, key in both)
        points = metrics.read(connection, [run.id for run in one.runs + other.runs], RETURN)
        return gather([one, other], [(one, other)], points, RETURN).pairs[0]

    latest = {
        Question(*key): (look.looks or 0, look.verdict != "inconclusive")
        for key, look in plans.last_looks(connection, study.id).items()
    }
    plan = settle.plan(
        design, list(pairs), sides, latest, lambda *look: settled.scores_of(evidence(*look))
    )
    for question, number, level, outcome in plan.looks:
        pair = evidence(question, design.sizes[number - 1])
        plans.add_look(connection, question, settled.result_of(pair, number, level, outcome))
    draft = Draft(study.id, before)
    draft.top_up(plan.seeds)
    arms.save(connection, before, draft.arms)
    return draft.arms
