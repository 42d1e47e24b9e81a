"""Which workers there are, and what each can train."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, select

from critlab.store.database import Now, upsert
from critlab.store.tables import workers

WorkerRow = Row[*tuple[Any, ...]]

REMEMBERED_SECONDS = 7 * 86400


def announce(connection: Connection, description: dict[str, Any], alive_seconds: float) -> None:
    values = description | {"seen_at": Now(), "alive_until": Now() + alive_seconds}
    statement = upsert(connection, workers).values(values)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))


def known(connection: Connection) -> Sequence[WorkerRow]:
    alive = (workers.c.alive_until > Now()).label("alive")
    return connection.execute(select(workers, alive).order_by(alive.desc(), workers.c.name)).all()


def reported_envs(connection: Connection) -> set[str]:
    return {env for worker in known(connection) for env in worker.envs}


def forget_old(connection: Connection) -> None:
    connection.execute(delete(workers).where(workers.c.seen_at < Now() - REMEMBERED_SECONDS))


def capable(everyone: Sequence[WorkerRow], env: str) -> tuple[list[WorkerRow], str]:
    """The workers that can take the task, and what to say if there are none."""
    alive = [worker for worker in everyone if worker.alive]
    if not alive:
        return [], "No worker is running. Start one with `critlab worker`."
    willing = [worker for worker in alive if not worker.problem]
    if not willing:
        return [], f"No worker can take runs. {alive[0].problem}"
    reasons = [worker.missing[env] for worker in willing if env in worker.missing]
    fix = reasons[0] if reasons else "Start one with its module in CRITLAB_ENV_MODULES."
    return [worker for worker in willing if env in worker.envs], f"No live worker has {env}. {fix}"


def why_waiting(everyone: Sequence[WorkerRow], env: str, device: str, run_format: int) -> str:
    candidates, otherwise = capable(everyone, env)
    if not candidates:
        return otherwise
    candidates = [worker for worker in candidates if worker.gpus or device != "cuda"]
    if not candidates:
        return "The run asks for cuda, and no live worker with its task has a GPU."
    candidates = [worker for worker in candidates if worker.format >= run_format]
    if not candidates:
        return "A newer critlab wrote this run than any live worker has. Upgrade the workers."
    return f"Waiting its turn for one of {sum(worker.slots for worker in candidates)} slots."
