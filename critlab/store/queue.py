"""The queue: which run a free slot takes next, and so where a queued run stands.

The highest priority goes first, then the owner with the fewest runs training, then the oldest run.
"""

import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from sqlalchemy import (
    CTE,
    ColumnElement,
    Connection,
    Row,
    Select,
    bindparam,
    case,
    func,
    select,
    true,
)

from critlab.protocol import Capacity
from critlab.records import MACHINE_METRICS, RUN_FORMAT, Assignment
from critlab.spec.commands import trains_together
from critlab.spec.resources import Needs
from critlab.store import packages, pins
from critlab.store.database import Now
from critlab.store.moves import Move, move
from critlab.store.tables import runs, studies

MAX_POSITION = 1000  # places in the queue that are worked out
CRASHES_TO_BE_ALONE = 2  # after which a run trains alone, so that it cannot take its pack down
SEEDS_PER_COMMAND = 64  # of one that takes {seeds}
_LOCK = select(func.pg_advisory_xact_lock(0x636C61696D))
_TAKEN = (
    *("number", "id", "attempt", "spec", "checkpoints", "step", "metrics"),
    *("owner", "pack_key", "priority", "checkpoint_step", "crashes", "runs_code"),
)

_QUEUED = runs.c.status == "queued"
TO_BE_COPIED = runs.c.reused_from.is_not(None) & (runs.c.step == 0)
# A run that could not reach its files is not tried again before `lease_until`.
NOT_BACKING_OFF = runs.c.error.is_(None) | (runs.c.lease_until < Now())
_TRAINING = (runs.c.status == "running") & ~runs.c.external & ~TO_BE_COPIED
_TO_BE_TRAINED = ~TO_BE_COPIED
_OWN_ORDER = (runs.c.priority.desc(), runs.c.number)


class QueuedRun(NamedTuple):
    id: str
    owner: str
    priority: int
    number: int

    def sort_key(self, training: Counter[str]) -> tuple[int, int, int]:
        """The lowest goes first."""
        return -self.priority, training[self.owner], self.number


def servable(envs: Collection[str], has_gpu: bool, runs_code: bool = False) -> ColumnElement[bool]:
    """A command, or a task that is submitted code, needs no task of the worker's."""
    return _servable(tuple(envs), has_gpu, runs_code)


@functools.lru_cache(maxsize=16)
def _servable(envs: tuple[str, ...], has_gpu: bool, runs_code: bool) -> ColumnElement[bool]:
    which = _QUEUED & (runs.c.format <= RUN_FORMAT) & ~TO_BE_COPIED
    which &= NOT_BACKING_OFF
    which &= has_task(envs)
    if not runs_code:
        which &= ~runs.c.runs_code
    return which if has_gpu else which & (runs.c.device != "cuda")


def has_task(envs: Collection[str]) -> ColumnElement[bool]:
    return runs.c.needs_env.is_(None) | runs.c.needs_env.in_(envs)


def fits(capacity: Capacity) -> ColumnElement[bool]:
    which: ColumnElement[bool] = true()
    for name in Needs._fields[1:]:
        if (most := getattr(capacity, name)) is not None:
            which &= runs.c[f"needs_{name}"] <= most
    return which


def newest_devices(connection: Connection, count: int = 64) -> list[str]:
    """What the runs that were queued last ask for. Workers wake themselves for any others."""
    queued = select(runs.c.device).where(runs.c.status == "queued")
    return list(connection.scalars(queued.order_by(runs.c.number.desc()).limit(count)))


def positions(connection: Connection, slots: int) -> dict[str, int]:
    """Of the first runs to start, from 1: if all take equally long, and nothing more is queued."""
    training = deque(owners_training(connection))
    counts = Counter(training)
    owners = [head.owner for head in _heads(connection, _TO_BE_TRAINED)]
    queues = {owner: _queue_of(connection, owner) for owner in owners}
    heads = {run.owner: run for queue in queues.values() for run in itertools.islice(queue, 1)}
    sort_keys = {owner: (run.sort_key(counts), owner) for owner, run in heads.items()}

    def count(owner: str, change: int) -> None:
        counts[owner] += change
        if owner in sort_keys:
            sort_keys[owner] = heads[owner].sort_key(counts), owner

    found: dict[str, int] = {}
    while len(found) < MAX_POSITION and sort_keys:
        while len(training) >= max(slots, 1):
            count(training.popleft(), -1)
        _, owner = min(sort_keys.values())
        found[heads[owner].id] = len(found) + 1
        if following := next(queues[owner], None):
            heads[owner] = following
        else:
            del sort_keys[owner]
        training.append(owner)
        count(owner, 1)
    return found


def owners_training(connection: Connection) -> list[str]:
    """Once for each run, the one that began first at the front."""
    return list(connection.scalars(_OWNERS_TRAINING))


def _owners_waiting() -> CTE:
    """By one jump in the index for each, where DISTINCT would read the whole queue."""
    first = select(runs.c.owner).where(_QUEUED).order_by(runs.c.owner).limit(1)
    owners = select(first.scalar_subquery().label("owner")).cte(recursive=True)
    following = first.where(runs.c.owner > owners.c.owner).scalar_subquery()
    return owners.union_all(select(following).where(owners.c.owner.is_not(None)))


_OWNERS_TRAINING = select(runs.c.owner).where(_TRAINING).order_by(runs.c.running_since)
_OWNERS = _owners_waiting()
_AHEAD = runs.alias()
_WAITING = select(*runs.c[QueuedRun._fields]).where(_QUEUED, _TO_BE_TRAINED).order_by(*_OWN_ORDER)
_QUEUE_OF_OWNER = _WAITING.where(runs.c.owner == bindparam("owner"))
_QUEUE_OF_OWNER = _QUEUE_OF_OWNER.offset(bindparam("start")).limit(bindparam("count"))


def _heads(connection: Connection, which: ColumnElement[bool]) -> list[QueuedRun]:
    """Of each owner's runs that match, the first."""
    return list(map(QueuedRun._make, connection.execute(_heads_query(which))))


@functools.lru_cache(maxsize=128)
def _heads_query(which: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    own = select(runs.c.number).where(_QUEUED, runs.c.owner == _OWNERS.c.owner, which)
    numbers = select(own.order_by(*_OWN_ORDER).limit(1).scalar_subquery()).select_from(_OWNERS)
    return select(*_AHEAD.c[QueuedRun._fields]).where(_AHEAD.c.number.in_(numbers))


@functools.lru_cache(maxsize=128)
def _taking_queries(which: ColumnElement[bool]) -> tuple[Select[*tuple[Any, ...]], ...]:
    """Those that lock an owner's first run, and the seeds that can join it."""
    free = select(*runs.c[_TAKEN]).where(which, runs.c.owner == bindparam("owner"))
    free = free.with_for_update(skip_locked=True)
    alike = free.where(
        runs.c.pack_key == bindparam("pack_key"),
        runs.c.priority == bindparam("priority"),
        runs.c.checkpoint_step.is_not_distinct_from(bindparam("checkpoint_step")),
        runs.c.id != bindparam("id"),
        runs.c.crashes < CRASHES_TO_BE_ALONE,
    )
    others = alike.order_by(runs.c.number).limit(bindparam("room"))
    return free.order_by(*_OWN_ORDER).limit(1), others


def _queue_of(connection: Connection, owner: str) -> Iterator[QueuedRun]:
    """An owner's queued runs in order. Among many owners, each needs only its first few."""
    for start, count in ((0, MAX_POSITION // 16), (MAX_POSITION // 16, MAX_POSITION)):
        rows = connection.execute(
            _QUEUE_OF_OWNER, {"owner": owner, "start": start, "count": count}
        ).all()
        yield from map(QueuedRun._make, rows)
        if len(rows) < count:
            return


def lock(connection: Connection) -> None:
    """Claims take turns, or two slots would both favour the same owner."""
    if connection.dialect.name != "sqlite":
        connection.execute(_LOCK)


def anything(connection: Connection, which: ColumnElement[bool]) -> bool:
    return bool(_heads(connection, which))


def trains_alone(row: Row[Any]) -> bool:
    is_own_process = row.runs_code and not trains_together(row.spec)
    return bool(row.crashes >= CRASHES_TO_BE_ALONE or is_own_process)


def claim(
    connection: Connection,
    worker: str,
    which: ColumnElement[bool],
    lease_seconds: float,
    pack_size: Callable[[dict[str, Any]], int],
) -> list[Assignment]:
    """The run whose turn it is, and the seeds that can join it, up to the size for its spec."""
    lock(connection)
    first = next_run(connection, which)
    return take(connection, first, worker, which, lease_seconds, pack_size) if first else []


def next_run(connection: Connection, which: ColumnElement[bool]) -> Row[Any] | None:
    """The run whose turn it is, locked."""
    training = Counter(owners_training(connection))
    leader, _ = _taking_queries(which)
    for head in sorted(_heads(connection, which), key=lambda run: run.sort_key(training)):
        if row := connection.execute(leader, {"owner": head.owner}).first():
            return row
    return None


def take(
    connection: Connection,
    first: Row[Any],
    worker: str,
    which: ColumnElement[bool],
    lease_seconds: float,
    pack_size: Callable[[dict[str, Any]], int],
    holder: str | None = None,
    key: str | None = None,
) -> list[Assignment]:
    rows, (_, followers) = [first], _taking_queries(which)
    if not trains_alone(first):
        size = SEEDS_PER_COMMAND if first.runs_code else pack_size(first.spec)
        if size > 1:
            rows += connection.execute(followers, first._asdict() | {"room": size - 1})
    used = packages.of_worker(connection, worker, first.spec)
    move(
        connection,
        Move.CLAIM,
        runs.c.number.in_([row.number for row in rows]),  # by id, SQLite would read the whole queue
        attempt=runs.c.attempt + 1,
        format=RUN_FORMAT,
        worker=worker,
        holder=holder,
        claim=key,
        reported=0,
        packages=case(((runs.c.step == 0) | (runs.c.packages == used), used)),
        lease_seconds=lease_seconds,
        lease_until=Now() + lease_seconds,
        cancel_requested_at=None,
        steps_per_second=None,
        started_at=func.coalesce(runs.c.started_at, Now()),
    )
    return [_assignment(connection, row, row.attempt + 1) for row in rows]


_TAKEN_BEFORE = select(*runs.c[_TAKEN]).order_by(runs.c.number)
_TAKEN_BEFORE = _TAKEN_BEFORE.where(
    runs.c.status == "running",
    runs.c.worker == bindparam("worker"),
    runs.c.claim == bindparam("key"),
)


def taken_before(connection: Connection, worker: str, key: str) -> list[Assignment]:
    """What a claim got, whose answer did not reach the worker."""
    rows = connection.execute(_TAKEN_BEFORE, {"worker": worker, "key": key}).all()
    return [_assignment(connection, row, row.attempt) for row in rows]


def _assignment(connection: Connection, row: Row[Any], attempt: int) -> Assignment:
    of_study = select(studies.c.objective).join(runs).where(runs.c.number == row.number)
    objective = connection.scalar(of_study) if "command" in row.spec else None
    return Assignment(
        run=row.id,
        attempt=attempt,
        spec=row.spec,
        checkpoints=row.checkpoints,
        step=row.step,
        metrics=[name for name in row.metrics if name not in MACHINE_METRICS],
        objective=(objective or {}).get("metric"),
        pins=pins.for_run(connection, row.id, row.spec),
    )
