"""Which workers there are, and what each can train."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from critlab.records import RUN_FORMAT
from critlab.store.database import Now, upsert
from critlab.store.runs import RunRecord
from critlab.store.tables import workers


class WorkerRecord(NamedTuple):
    name: str
    host: str
    version: str
    versions: dict[str, str]
    format: int
    slots: int
    gpus: list[str]
    envs: list[str]
    missing: dict[str, str]  # why it lacks a task
    runs_code: bool
    problem: str | None  # why it takes no run
    gpu_problem: str | None  # why a GPU of its machine is not used
    seen_at: float
    alive: bool


REMEMBERED_SECONDS = 7 * 86400
_ALIVE = (workers.c.alive_until > Now()).label("alive")
_KNOWN = select(*workers.c[WorkerRecord._fields[:-1]], _ALIVE)
_KNOWN = _KNOWN.order_by(_ALIVE.desc(), workers.c.name)


def announce(connection: Connection, description: dict[str, Any], alive_seconds: float) -> None:
    values = description | {"seen_at": Now(), "alive_until": Now() + alive_seconds}
    statement = upsert(connection, workers).values(values)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))


def known(connection: Connection) -> Sequence[WorkerRecord]:
    return list(map(WorkerRecord._make, connection.execute(_KNOWN)))


def with_idle_gpus(connection: Connection) -> list[tuple[list[str], bool]]:
    """The tasks of those that would start a run on a GPU now, and whether they run code.

    Workers that are alike in both come once.
    """
    ready = (workers.c.alive_until > Now()) & (workers.c.format >= RUN_FORMAT)
    query = select(workers.c.envs, workers.c.runs_code).where(ready, workers.c.idle_gpus > 0)
    kinds = {(tuple(envs), runs_code) for envs, runs_code in connection.execute(query)}
    return [(list(envs), runs_code) for envs, runs_code in kinds]


def reported_envs(connection: Connection) -> set[str]:
    return {env for worker in known(connection) for env in worker.envs}


def forget_old(connection: Connection) -> None:
    connection.execute(delete(workers).where(workers.c.seen_at < Now() - REMEMBERED_SECONDS))


def capable(
    known_workers: Sequence[WorkerRecord], env: str | None
) -> tuple[list[WorkerRecord], str]:
    """The workers that have the task, if one is needed, and what to say if there are none."""
    alive = [worker for worker in known_workers if worker.alive]
    if not alive:
        return [], "No worker is running. Start one with `critlab worker`."
    willing = [worker for worker in alive if not worker.problem]
    if not willing:
        return [], f"No worker can take runs. {alive[0].problem}"
    if env is None:
        return willing, ""
    reasons = [worker.missing[env] for worker in willing if env in worker.missing]
    fix = reasons[0] if reasons else "Start one with its module in CRITLAB_ENV_MODULES."
    return [worker for worker in willing if env in worker.envs], f"No live worker has {env}. {fix}"


def why_waiting(known_workers: Sequence[WorkerRecord], run: RunRecord) -> str:
    command = "command" in run.spec
    candidates, otherwise = capable(known_workers, None if command else run.env)
    if not candidates:
        return otherwise
    candidates = [worker for worker in candidates if worker.runs_code or not (run.code or command)]
    if not candidates:
        return "No live worker runs submitted code. Start one with `critlab worker --run-code`."
    unused = [f" On {each.host}: {each.gpu_problem}" for each in candidates if each.gpu_problem]
    candidates = [worker for worker in candidates if worker.gpus or run.device != "cuda"]
    if not candidates:
        cause = "The run asks for cuda, and no live worker with its task has a GPU."
        return cause + "".join(unused[:1])
    candidates = [worker for worker in candidates if worker.format >= run.format]
    if not candidates:
        return "A newer critlab wrote this run than any live worker has. Upgrade the workers."
    return f"Waiting its turn for one of {sum(worker.slots for worker in candidates)} slots."
