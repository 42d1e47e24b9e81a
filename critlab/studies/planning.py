"""Asks the planners what a study needs next, and does it. The caller holds the study's lock."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.store import arms, runs, studies
from critlab.store.database import Database
from critlab.store.studies import StudyRecord
from critlab.studies import reuse, settling, tuning
from critlab.studies.permissions import require_right_to_plan
from critlab.studies.planners.grid import NewRun, missing_runs
from critlab.studies.waiting import CANCELLED


class Queued(NamedTuple):
    added: int
    reused: int


def advance(connection: Connection, study: StudyRecord) -> Queued:
    """Called again, it does nothing until a run ends."""
    progress = studies.progress(connection, study.id)
    arm_list, existing = arms.of_study(connection, study.id), runs.of_study(connection, study.id)
    trial_runs, winners = tuning.advance(connection, study, arm_list, existing)
    searches = [(arm.id, env) for arm in arm_list if arm.search for env in arm.wanted()]
    new = trial_runs + missing_runs(arm_list, existing, winners)
    undecided = not winners.keys() >= set(searches)
    if study.settle and not (new or undecided):
        grown, undecided = settling.advance(connection, study, arm_list, existing)
        new = missing_runs(grown, existing, winners)
    queued = _queue(connection, study, new)
    # A planner that waits for a cancelled run has not finished: its study is paused.
    paused = (
        undecided
        and study.planning
        and runs.count(connection, studies.members(study.id) & CANCELLED, 1)
    )
    planning = bool(new or progress.active or paused) and bool(study.settle or searches)
    studies.change(connection, study.id, planning=planning, planned_for=progress.mark)
    return queued


def resume(connection: Connection, caller: Caller, key: str) -> None:
    """After runs were queued again: let the planners go on, if the study has any."""
    study, its_arms = studies.get(connection, key), arms.of_study(connection, key)
    require_right_to_plan(caller, bool(study.settle), its_arms)
    if study.settle or any(arm.search for arm in its_arms):
        studies.change(connection, key, planning=True, planned_for=None)


def look_again(connection: Connection, caller: Caller, key: str) -> None:
    """After an edit that may end a planner's wait. A study that someone stopped stays so."""
    study = studies.get(connection, key)
    if study.planning or not runs.count(connection, studies.members(key) & CANCELLED, 1):
        resume(connection, caller, key)


def advance_if_due(database: Database, study_id: str) -> None:
    """Any number of processes may call this at once, and any may die in it."""
    with database.write() as connection:
        study = studies.find(connection, study_id, lock=True)
        if study and studies.due_for_planning(connection, study_id):
            advance(connection, study)


def _queue(connection: Connection, study: StudyRecord, new: Sequence[NewRun]) -> Queued:
    if not new:
        return Queued(0, 0)
    specs = [run.spec for run in new]
    sources = reuse.sources_for(connection, specs) if study.reuse else [None] * len(new)
    shared = {"study_id": study.id, "owner": study.owner, "priority": study.priority}
    rows = [
        shared
        | runs.columns_of(run.spec)
        | {"arm_id": run.arm.id, "method": run.arm.method, "stage": run.stage, "trial": run.trial}
        | {"tuned": run.arm.tuned, "reused_from": source, "status": "queued"}
        for run, source in zip(new, sources, strict=True)
    ]
    runs.add(connection, rows)
    studies.watch(connection, study.id)
    return Queued(len(new), sum(map(bool, sources)))
