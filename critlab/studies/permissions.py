"""Finds what an operation is about to change, locks it, and checks that the caller may."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict
from critlab.schemas.common import ACTIVE
from critlab.spec.kinds import runs_code
from critlab.store import runs, studies
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord


def owned_study(connection: Connection, caller: Caller, key: str) -> StudyRecord:
    study = studies.get(connection, key, lock=True)
    caller.require_owner(study.owner, f"The study {study.name!r}")
    return study


def owned_run(connection: Connection, caller: Caller, key: str) -> RunRecord:
    """Its study is locked too, and first."""
    if study := runs.get(connection, key).study_id:
        studies.find(connection, study, lock=True)
    run = runs.get(connection, key, lock=True)
    caller.require_owner(run.owner, f"Run {run.id}")
    return run


def ended_run(connection: Connection, caller: Caller, key: str, verb: str) -> RunRecord:
    """A run that can go back to the queue."""
    run = owned_run(connection, caller, key)
    if run.external:
        raise Conflict(f"Run {key} was trained outside critlab, and cannot be {verb} here.")
    if run.status in ACTIVE:
        raise Conflict(f"Run {key} is {run.status}.", f"It can be {verb} once it has ended.")
    require_right_to_train(caller, [run])
    return run


def require_right_to_train(caller: Caller, queued: Iterable[RunRecord]) -> None:
    if any(runs_code(run.spec) for run in queued):
        caller.require_run_code()


def require_right_to_plan(caller: Caller, settles: bool, its_arms: Sequence[ArmRecord]) -> None:
    """A planner, once started, may queue runs of any arm of its study."""
    if settles or any(arm.search for arm in its_arms):
        require_right_to_grow(caller, its_arms)


def require_right_to_grow(caller: Caller, its_arms: Sequence[ArmRecord]) -> None:
    if any(runs_code(arm.spec) and arm.wanted() for arm in its_arms):
        caller.require_run_code()
