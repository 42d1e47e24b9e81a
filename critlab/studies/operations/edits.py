"""Operations that keep order: names, notes, tags, priority and the archive."""

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict, InvalidInput
from critlab.schemas.filing import Edit
from critlab.schemas.runs import Run
from critlab.schemas.studies import Study
from critlab.store import runs, studies
from critlab.store.moves import change
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs as table
from critlab.studies.permissions import owned_run, owned_study
from critlab.studies.views import run_view, study_view


def edit_run(connection: Connection, caller: Caller, key: str, edit: Edit) -> Run:
    runs.edit(connection, owned_run(connection, caller, key), edit.changes())
    return run_view(connection, key)


def edit_study(connection: Connection, caller: Caller, key: str, edit: Edit) -> Study:
    study, changes = owned_study(connection, caller, key), edit.changes()
    if "name" in changes:
        _check_name(connection, caller, study, changes["name"])
    studies.edit(connection, study, changes)
    if "priority" in changes:
        set_priority(connection, study.id, changes["priority"])
    return study_view(connection, study.id)


def set_priority(connection: Connection, study: str, priority: int) -> None:
    studies.change(connection, study, priority=priority)
    change(connection, studies.members(study) & (table.c.priority != priority), priority=priority)


def _check_name(connection: Connection, caller: Caller, study: StudyRecord, name: str) -> None:
    """A name that another study has given up can be taken, by whoever may change that study."""
    if not name:
        raise InvalidInput("A study needs a name.", "Give one.", field="name")
    other = studies.find(connection, name)
    if other is None or other.id == study.id:
        return
    if name in (other.id, other.name):
        raise Conflict(f"There is a study {name!r} already.", "Choose another name.", field="name")
    caller.require_owner(other.owner, f"{name!r} still opens the study {other.name!r}, which")
