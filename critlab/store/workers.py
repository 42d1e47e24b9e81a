"""Which workers there are, and what each can train."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Double, Row, bindparam, delete, select, update

from critlab.protocol import Capacity, Launcher
from critlab.records import RUN_FORMAT
from critlab.spec.resources import Needs, size_text, time_text
from critlab.spec.tasks import is_submitted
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
    capacity: dict[str, Any]  # a `Capacity`
    job: str | None  # the Slurm job that it runs in
    launcher: dict[str, Any] | None  # a `Launcher`, if it is `critlab slurm` and trains nothing
    started_at: float | None
    seen_at: float
    alive: bool


REMEMBERED_SECONDS = 7 * 86400
JOB_REMEMBERED_SECONDS = 3600
_IS_ALIVE = workers.c.alive_until > Now()
_ALIVE = _IS_ALIVE.label("alive")
_KNOWN = select(*workers.c[WorkerRecord._fields[:-1]], _ALIVE)
_KNOWN = _KNOWN.where(_IS_ALIVE | workers.c.job.is_(None)).order_by(_ALIVE.desc(), workers.c.name)
_NAMED = select(workers).where(workers.c.name == bindparam("name"))
_NAMED = _NAMED.where(workers.c.holder.is_not_distinct_from(bindparam("holder")))
_HEARTBEAT = (
    update(workers)
    .where(workers.c.name == bindparam("known_as"))
    .where(workers.c.holder.is_not_distinct_from(bindparam("token")))
    .values(seen_at=Now(), alive_until=Now() + bindparam("seconds", type_=Double()))
)


def announce(connection: Connection, description: dict[str, Any], alive_seconds: float) -> bool:
    """Whether the name is free for it: that of a live worker stays with its token."""
    values = {"holder": None} | description
    beat = {"known_as": values["name"], "token": values["holder"], "seconds": alive_seconds}
    if connection.execute(_HEARTBEAT, values | beat).rowcount:
        return True
    values |= {"seen_at": Now(), "alive_until": Now() + alive_seconds}
    statement = upsert(connection, workers).values(values | {"started_at": Now()})
    is_free = workers.c.holder.is_not_distinct_from(values["holder"]) | ~_IS_ALIVE
    changed = {name: statement.excluded[name] for name in values}
    statement = statement.on_conflict_do_update(
        index_elements=["name"], set_=changed, where=is_free
    )
    return connection.scalar(statement.returning(workers.c.name)) is not None


def named(connection: Connection, name: str, holder: str | None) -> Row[Any] | None:
    return connection.execute(_NAMED, {"name": name, "holder": holder}).first()


def change(connection: Connection, name: str, **values: Any) -> None:
    connection.execute(update(workers).where(workers.c.name == name).values(values))


def known(connection: Connection) -> Sequence[WorkerRecord]:
    """Without those of Slurm jobs that have ended, and those that a restart has replaced."""
    found = list(map(WorkerRecord._make, connection.execute(_KNOWN)))
    last_start: dict[tuple[str, bool], float] = {}
    for each in found:
        place = each.host, each.launcher is None
        last_start[place] = max(last_start.get(place, 0), each.started_at or 0)
    return [
        each
        for each in found
        if each.alive or last_start[each.host, each.launcher is None] <= each.seen_at
    ]


_AWAITED = select(workers.c.waits_for).where(_IS_ALIVE, workers.c.waits_for.is_not(None))
_AWAITED = _AWAITED.where(workers.c.name != bindparam("name"))


def awaited_by_others(connection: Connection, name: str) -> tuple[str, ...]:
    """The runs for which other workers are letting their slots fall free."""
    return tuple(sorted(set(connection.scalars(_AWAITED, {"name": name}))))


def jobs_that_have_claimed(connection: Connection, holder: str | None) -> dict[str, bool]:
    """Slurm's, each with whether its worker is still alive."""
    query = select(workers.c.job, _ALIVE).where(workers.c.has_claimed, workers.c.job.is_not(None))
    query = query.where(workers.c.holder.is_not_distinct_from(holder)).order_by(workers.c.job)
    return {job: bool(alive) for job, alive in connection.execute(query)}


class IdleGpus(NamedTuple):
    """What a worker would start on a GPU now."""

    envs: tuple[str, ...]
    runs_code: bool
    capacity: Capacity  # of one of its slots


_WITH_IDLE_GPUS = select(*workers.c["envs", "runs_code", "capacity", "slots"]).where(
    _IS_ALIVE, workers.c.format >= RUN_FORMAT, workers.c.idle_gpus > 0
)


def with_idle_gpus(connection: Connection) -> tuple[IdleGpus, ...]:
    """Workers that are alike come once."""
    kinds = []
    for envs, runs_code, capacity, slots in connection.execute(_WITH_IDLE_GPUS):
        shares = {k: capacity[k] // max(slots, 1) for k in ("cpus", "mebibytes") if capacity.get(k)}
        kinds.append(IdleGpus(tuple(envs), runs_code, Capacity(**capacity | shares)))
    return tuple(dict.fromkeys(kinds))


def reported_envs(connection: Connection) -> set[str]:
    return {env for worker in known(connection) for env in worker.envs}


def forget_old(connection: Connection) -> None:
    old = workers.c.seen_at < Now() - REMEMBERED_SECONDS
    old |= workers.c.job.is_not(None) & (workers.c.seen_at < Now() - JOB_REMEMBERED_SECONDS)
    connection.execute(delete(workers).where(old))


def capable(
    known_workers: Sequence[WorkerRecord], env: str | None
) -> tuple[list[WorkerRecord], str]:
    """The workers that have the task, if one is needed, and what to say if there are none."""
    start = "Start one with `critlab worker`."
    alive = [worker for worker in known_workers if worker.alive]
    if not alive:
        return [], f"No worker is running. {start}"
    staying = [worker for worker in alive if worker.capacity.get("takes_runs", True)]
    if not staying:
        return [], f"Every live worker ends after the runs that it has. {start}"
    willing = [worker for worker in staying if not worker.problem]
    if not willing:
        return [], f"No worker can take runs. {staying[0].problem}"
    if env is None:
        return willing, ""
    reasons = [worker.missing[env] for worker in willing if env in worker.missing]
    fix = reasons[0] if reasons else "Start one with its module in CRITLAB_ENV_MODULES."
    return [worker for worker in willing if env in worker.envs], f"No live worker has {env}. {fix}"


def why_no_video(known_workers: Sequence[WorkerRecord], run: RunRecord) -> str | None:
    """Why nobody will record this run's policy, if nobody will."""
    candidates, otherwise = capable([w for w in known_workers if not w.launcher], run.needs_env)
    if not candidates:
        return otherwise
    lacks_consent = is_submitted(run.spec) and not any(each.runs_code for each in candidates)
    return _NO_CODE if lacks_consent else None


_NO_CODE = "No live worker runs submitted code. Start one with `critlab worker --run-code`."


def why_waiting(known_workers: Sequence[WorkerRecord], run: RunRecord) -> str:
    candidates, otherwise = capable(known_workers, run.needs_env)
    if not candidates:
        return otherwise
    is_on_slurm = any(worker.launcher for worker in candidates)
    candidates = [worker for worker in candidates if worker.runs_code or not run.runs_code]
    if not candidates:
        return _NO_CODE.replace("critlab worker", "critlab slurm") if is_on_slurm else _NO_CODE
    candidates = [worker for worker in candidates if worker.format >= run.format]
    if not candidates:
        return "A newer critlab wrote this run than any live worker has. Upgrade the workers."
    needs = Needs.of(run.spec)
    if launchers := [(each.seen_at, each.launcher) for each in candidates if each.launcher]:
        return _on_slurm(max(launchers, key=lambda each: each[0])[1], run.id, needs)
    unused = [f" On {each.host}: {each.gpu_problem}" for each in candidates if each.gpu_problem]
    candidates = [worker for worker in candidates if worker.gpus or run.device != "cuda"]
    if not candidates:
        cause = "The run asks for cuda, and no live worker with its task has a GPU."
        return cause + "".join(unused[:1])
    if any(needs[1:]):
        lacking = [(Capacity(**each.capacity).lacks(needs), each) for each in candidates]
        if not (candidates := [worker for fields, worker in lacking if not fields]):
            return _too_large(needs, *min(lacking, key=lambda each: len(each[0])))
    return f"Waiting its turn for one of {sum(worker.slots for worker in candidates)} slots."


def _on_slurm(stored: dict[str, Any], run: str, needs: Needs) -> str:
    if said := stored["runs"].get(run):
        return str(said)
    launcher = Launcher(**stored | {"runs": {}})
    return dict(launcher.needs).get(needs, launcher.otherwise)


def _too_large(needs: Needs, fields: list[str], nearest: WorkerRecord) -> str:
    def amounts(of: dict[str, Any]) -> str:
        words = {"cpus": f"cpus: {of['cpus']}", "gpus": f"gpus: {of['gpus']}"}
        words["mebibytes"] = f"memory: {size_text(of['mebibytes'] or 0)}"
        words["seconds"] = f"time: {time_text(of['seconds'] or 0)}"
        return ", ".join(words[name] for name in fields)

    return (
        f"No live worker has the run's resources. It asks for {amounts(needs._asdict())}, and the "
        f"nearest, on {nearest.host}, has {amounts(nearest.capacity)}. Start a larger worker, or "
        "submit it with less."
    )
