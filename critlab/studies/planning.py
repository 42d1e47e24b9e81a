"""Asks the planners what a study needs next, and does it. The caller holds the study's lock."""

from collections.abc import Sequence

from sqlalchemy import Connection

from critlab.store import arms, runs, studies
from critlab.store.database import Database
from critlab.store.studies import StudyRecord
from critlab.studies import settling, tuning
from critlab.studies.planners.grid import NewRun, missing_runs


def advance(connection: Connection, study: StudyRecord) -> int:
    """Returns how many runs it has queued. Called again, it does nothing until a run ends."""
    progress = studies.progress(connection, study.id)
    arm_list, held = arms.of_study(connection, study.id), runs.of_study(connection, study.id)
    trial_runs, winners = tuning.advance(connection, study, arm_list, held)
    searches = [(arm.id, env) for arm in arm_list if arm.search for env in arm.wanted()]
    new = trial_runs + missing_runs(arm_list, held, winners)
    if study.settle and not new and winners.keys() >= set(searches):
        new = missing_runs(settling.advance(connection, study, arm_list, held), held, winners)
    _queue(connection, study, new)
    busy = bool(new) or progress.active > 0
    planning = busy and bool(study.settle or searches)
    studies.change(connection, study.id, planning=planning, planned_for=progress.mark)
    return len(new)


def resume(connection: Connection, study: str | None) -> None:
    """After runs were queued again or deleted: let the planners go on, if the study has any."""
    if study and (studies.get(connection, study).settle or arms.any_tuned(connection, study)):
        studies.change(connection, study, planning=True, planned_for=None)


def advance_if_due(database: Database, study_id: str) -> None:
    """Any number of processes may call this at once, and any may die in it."""
    with database.write() as connection:
        study = studies.find(connection, study_id, lock=True)
        if study and studies.due_for_planning(connection, study_id):
            advance(connection, study)


def _queue(connection: Connection, study: StudyRecord, new: Sequence[NewRun]) -> None:
    shared = {"study_id": study.id, "owner": study.owner, "status": "queued"}
    rows = [
        shared
        | runs.columns_of(run.spec)
        | {"arm_id": run.arm.id, "method": run.arm.method, "stage": run.stage, "trial": run.trial}
        | {"tuned": run.arm.tuned}
        for run in new
    ]
    runs.add(connection, rows)
