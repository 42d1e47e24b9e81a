"""Operations that edit: names, notes, tags, priority, the archive, objectives and exclusions."""

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict, InvalidInput
from critlab.schemas.filing import Excluded, RunEdit, StudyEdit
from critlab.schemas.runs import Run
from critlab.schemas.studies import Study
from critlab.series import SYSTEM
from critlab.spec.objective import Objective
from critlab.store import arms, history, plans, runs, studies
from critlab.store.moves import change
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs as table
from critlab.studies import events, memory, planning
from critlab.studies.objectives import objective_of, stated, trained_specs
from critlab.studies.permissions import owned_run, owned_study
from critlab.studies.views import run_view, study_view


def edit_run(connection: Connection, caller: Caller, key: str, edit: RunEdit) -> Run | Excluded:
    changes = edit.changes()
    is_gone = changes.keys() == {"excluded"} and not runs.count(connection, table.c.id == key, 1)
    if is_gone and (study := history.study_of_run(connection, key)):
        return _exclude_deleted(connection, owned_study(connection, caller, study), key, edit)
    run = owned_run(connection, caller, key)
    runs.edit(connection, run, changes)
    if run.study_id and changes.get("excluded", run.excluded) != run.excluded:
        memory.note_exclusion(connection, run, edit.excluded)
        planning.look_again(connection, caller, run.study_id)
    return run_view(connection, key)


def _exclude_deleted(
    connection: Connection, study: StudyRecord, key: str, edit: RunEdit
) -> Excluded:
    """Its study still counts a run that was deleted, so that can be excluded too."""
    past = history.of_study(connection, study.id)
    seed = next(seed for event in past for seed in event.seeds if seed.run == key)
    memory.record(connection, study.id, events.exclusion(seed, edit.excluded))
    return Excluded(id=key, study=study.name, excluded=edit.excluded)


def edit_study(connection: Connection, caller: Caller, key: str, edit: StudyEdit) -> Study:
    study, changes = owned_study(connection, caller, key), edit.changes()
    if "name" in changes:
        _check_name(connection, caller, study, changes["name"])
    if "objective" in changes:
        del changes["objective"]
        asked = stated(study).changed(edit.objective) if edit.objective else Objective()
        asked.with_goal(trained_specs(arms.of_study(connection, study.id)))
        if set_objective(connection, study, asked):
            planning.look_again(connection, caller, study.id)
        study = studies.get(connection, study.id)
    studies.edit(connection, study, changes)
    if "priority" in changes:
        set_priority(connection, study.id, changes["priority"])
    return study_view(connection, study.id)


def check_objective(connection: Connection, study: StudyRecord, asked: Objective) -> bool:
    """Whether it is another question than the study's."""
    differs = asked.resolved() != objective_of(connection, study)
    if differs and plans.last_looks(connection, study.id):
        cause = (
            "Settling has taken a look, and changing the objective after that would void its 5%."
        )
        fix = "Look by another score without changing it, or submit the study under a new name."
        raise Conflict(cause, fix, field="objective")
    return differs


def set_objective(connection: Connection, study: StudyRecord, asked: Objective) -> bool:
    """Returns whether that changed it. A change after there were scores is remembered."""
    before, differs = objective_of(connection, study), check_objective(connection, study, asked)
    existing = runs.of_study(connection, study.id) if differs else []
    logged = (name for run in existing for name in run.metrics)
    if any(not name.startswith(SYSTEM) for name in logged):
        text = (
            f"The objective was changed after the study had scores, from {before.phrase} to "
            f"{asked.phrase}."
        )
        memory.record(connection, study.id, events.event("objective", text))
    given = asked.model_dump(exclude_none=True)
    spec = study.spec and study.spec | {"objective": given}
    studies.change(connection, study.id, objective=given, spec=spec)
    return differs


def set_priority(connection: Connection, study: str, priority: int) -> None:
    studies.change(connection, study, priority=priority)
    change(connection, studies.members(study) & (table.c.priority != priority), priority=priority)


def _check_name(connection: Connection, caller: Caller, study: StudyRecord, name: str) -> None:
    """A name that another study has given up can be taken, by whoever may change that study."""
    if not name:
        raise InvalidInput("A study needs a name.", "Give one.", field="name")
    if (other := studies.find(connection, name)) and other.id != study.id:
        raise Conflict(f"There is a study {name!r} already.", "Choose another name.", field="name")
    if (other := studies.once_named(connection, name)) and other.id != study.id:
        caller.require_owner(other.owner, f"{name!r} still opens the study {other.name!r}, which")
