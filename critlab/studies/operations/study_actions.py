"""Operations that stop, restart and delete studies and their arms."""

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import InvalidInput, NotFound
from critlab.schemas.studies import Arm, Study
from critlab.store import arms, runs, studies
from critlab.store.moves import Move, move
from critlab.store.tables import runs as table
from critlab.studies import memory, planning
from critlab.studies.permissions import owned_study, require_right_to_train
from critlab.studies.views import arm_views, study_view


def cancel(connection: Connection, caller: Caller, key: str) -> Study:
    study = owned_study(connection, caller, key)
    memory.before_cancel(connection, runs.of_study(connection, study.id))
    runs.cancel(connection, studies.members(study.id))
    studies.change(connection, study.id, planning=False, watched=False)
    return study_view(connection, study.id)


def retry(connection: Connection, caller: Caller, key: str, cancelled: bool) -> Study:
    study = owned_study(connection, caller, key)
    ended = table.c.status.in_(["failed", "cancelled"] if cancelled else ["failed"])
    which = studies.members(study.id) & ended & ~table.c.external
    retried = runs.find(connection, which)
    require_right_to_train(caller, retried)
    memory.before_retry(connection, retried)
    if move(connection, Move.RETRY, which):
        studies.watch(connection, study.id)
    planning.resume(connection, caller, study.id)
    return study_view(connection, study.id)


def remove(connection: Connection, caller: Caller, key: str) -> list[str]:
    """Returns the ids of the runs, whose files can go once this has been committed."""
    return studies.remove(connection, owned_study(connection, caller, key).id)


def remove_arm(connection: Connection, caller: Caller, key: str, name: str) -> list[str]:
    """The study remembers, so that only a submitted spec brings the arm back."""
    study = owned_study(connection, caller, key)
    named = _named_arm(connection, study.id, name)
    arm = arms.get(connection, named.id)
    memory.before_delete(connection, runs.find(connection, table.c.arm_id == arm.id), named.label)
    arms.save(connection, [arm], [arm._replace(deleted=arm.cells)])
    removed = runs.remove(connection, table.c.arm_id == arm.id)
    arms.drop_empty(connection, study.id)
    return removed


def _named_arm(connection: Connection, study: str, name: str) -> Arm:
    """By its id, or by its label or method where that is one arm's alone."""
    views = arm_views(connection, study)
    found = [view for view in views if name in (view.id, view.label)] or [
        view for view in views if name.lower() in (view.label.lower(), view.method.lower())
    ]
    if len(found) == 1:
        return found[0]
    choices = "; ".join(f"{view.id} is {view.label}" for view in (found or views)[:20])
    if found:
        raise InvalidInput(
            f"{len(found)} arms are {name!r}.", f"Give an id: {choices}.", field="arm"
        )
    raise NotFound(f"The study has no arm {name!r}.", f"Of its arms, {choices}." if views else None)
