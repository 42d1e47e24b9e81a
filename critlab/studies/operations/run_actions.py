"""Operations on one run."""

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict
from critlab.schemas.runs import Run
from critlab.spec import RunSpec
from critlab.store import arms, runs, studies
from critlab.store.moves import Move, move
from critlab.store.tables import runs as table
from critlab.studies import memory, planning
from critlab.studies.permissions import ended_run, owned_run
from critlab.studies.resolver import Resolver
from critlab.studies.views import run_view


def submit(connection: Connection, caller: Caller, spec: RunSpec) -> Run:
    spec = Resolver(connection, caller).run(spec)
    row: dict[str, object] = {"method": spec.method, "owner": caller.name, "status": "queued"}
    row["priority"] = spec.priority or 0
    return run_view(connection, *runs.add(connection, [row | runs.columns_of(spec.model_dump())]))


def cancel(connection: Connection, caller: Caller, key: str) -> Run:
    run = owned_run(connection, caller, key)
    memory.before_cancel(connection, [run])
    runs.cancel(connection, table.c.id == run.id)
    return run_view(connection, key)


def retry(connection: Connection, caller: Caller, key: str) -> Run:
    run = ended_run(connection, caller, key, "retried")
    memory.before_retry(connection, [run])
    if not move(connection, Move.RETRY, table.c.id == run.id):
        raise Conflict(f"Run {key} succeeded.", "Extend it to train for longer.")
    studies.watch(connection, run.study_id)
    if run.study_id:
        planning.resume(connection, caller, run.study_id)
    return run_view(connection, key)


def remove(connection: Connection, caller: Caller, key: str) -> list[str]:
    """Its study remembers, so that only a submitted spec brings it back."""
    run = owned_run(connection, caller, key)
    memory.before_delete(connection, [run])
    removed = runs.remove(connection, table.c.id == run.id)
    if run.study_id and run.external:
        arms.drop_empty(connection, run.study_id)
    elif run.arm_id and run.trial is None:
        arm = arms.get(connection, run.arm_id)
        deleted = arms.joined(arm.deleted, {run.env: [run.seed]})
        arms.save(connection, [arm], [arm._replace(deleted=deleted)])
    return removed
