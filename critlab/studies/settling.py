"""Gives the settling planner its evidence, records its looks, and adds the seeds that it wants."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from critlab.analysis import settled
from critlab.analysis.evidence import Evidence, Pair
from critlab.analysis.groups import Group
from critlab.analysis.sequential import Design
from critlab.store import arms, plans
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies.cells import Draft
from critlab.studies.evidence import evidence_of, points_of
from critlab.studies.planners import settle
from critlab.studies.planners.settle import Question, Side


def advance(
    connection: Connection,
    study: StudyRecord,
    before: list[ArmRecord],
    existing: Sequence[RunRecord],
) -> tuple[list[ArmRecord], bool]:
    """The arms, with the cells of any new batch; and whether a comparison is still open."""
    design = Design(**study.settle or {})
    final = [run for run in existing if run.stage == "final"]
    whole = evidence_of(connection, study, final)
    pairs = {
        Question(*settled.key_of(*pair)): pair
        for pair in settled.pairs_to_settle(whole.groups, [arm.id for arm in before])
    }
    unfinished = {
        (run.arm_id, run.env, run.seed)
        for run in final
        if run.status not in ("succeeded", "failed") and not run.excluded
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
            runs = [run for run in group.runs if run.seed in seeds] or group.runs[:1]
            return replace(group, runs=runs, past=[s for s in group.past if s.seed in seeds])

        both = zip(pairs[question], question.sides, strict=True)
        one, other = (first_seeds(group, sides[key]) for group, key in both)
        points = points_of(connection, [run.id for run in one.runs + other.runs])
        return Evidence([one, other], points, whole.objective).pair(one, other)

    latest = {
        Question(*key): (look.looks or 0, settled.is_settled(look))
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
    return draft.arms, bool(plan.seeds)
