"""The queue: which run a free slot takes next, and so where a queued run stands.

The highest priority goes first, then the owner with the fewest runs training, then the oldest run.
"""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from sqlalchemy import CTE, ColumnElement, Connection, bindparam, case, func, select

from critlab.records import RUN_FORMAT, Assignment
from critlab.store import packages
from critlab.store.database import Now
from critlab.store.moves import Move, move
from critlab.store.tables import runs

HORIZON = 1000  # places in the queue that are worked out
_CLAIM_LOCK = 0x636C61696D

_QUEUED = runs.c.status == "queued"
TO_BE_COPIED = runs.c.reused_from.is_not(None) & (runs.c.step == 0)
_TRAINING = (runs.c.status == "running") & ~runs.c.external & ~TO_BE_COPIED
_OWN_ORDER = (runs.c.priority.desc(), runs.c.number)


class Waiting(NamedTuple):
    id: str
    owner: str
    priority: int
    number: int

    def turn(self, training: Counter[str]) -> tuple[int, int, int]:
        """The lowest goes first."""
        return -self.priority, training[self.owner], self.number


def servable(envs: Collection[str], has_gpu: bool, runs_code: bool = False) -> ColumnElement[bool]:
    """A command brings its own task. A run that waits for its files rests until `lease_until`."""
    which = _QUEUED & (runs.c.format <= RUN_FORMAT) & ~TO_BE_COPIED
    which &= runs.c.error.is_(None) | (runs.c.lease_until < Now())
    which &= runs.c.env.in_(envs) | runs.c.command
    if not runs_code:
        which &= runs.c.code.is_(None) & ~runs.c.command
    return which if has_gpu else which & (runs.c.device != "cuda")


def newest_devices(connection: Connection, count: int = 64) -> list[str]:
    """What the runs that were queued last ask for. Workers wake themselves for any others."""
    queued = select(runs.c.device).where(runs.c.status == "queued")
    return list(connection.scalars(queued.order_by(runs.c.number.desc()).limit(count)))


def places(connection: Connection, slots: int) -> dict[str, int]:
    """Of the first runs to start, from 1: if all take equally long, and nothing more is queued."""
    training = deque(_owners_training(connection))
    counts = Counter(training)
    owners = [head.owner for head in _heads(connection, ~TO_BE_COPIED)]
    lines = {owner: _line(connection, owner) for owner in owners}
    heads = [head for line in lines.values() for head in itertools.islice(line, 1)]
    found: dict[str, int] = {}
    while len(found) < HORIZON and heads:
        while len(training) >= max(slots, 1):
            counts[training.popleft()] -= 1
        first = min(heads, key=lambda run: run.turn(counts))
        heads.remove(first)
        heads += itertools.islice(lines[first.owner], 1)
        found[first.id] = len(found) + 1
        training.append(first.owner)
        counts[first.owner] += 1
    return found


def _owners_training(connection: Connection) -> list[str]:
    """Once for each run, the one that began first at the front."""
    query = select(runs.c.owner).where(_TRAINING).order_by(runs.c.running_since)
    return list(connection.scalars(query))


def _owners_waiting() -> CTE:
    """By one jump in the index for each, where DISTINCT would read the whole queue."""
    first = select(runs.c.owner).where(_QUEUED).order_by(runs.c.owner).limit(1)
    owners = select(first.scalar_subquery().label("owner")).cte(recursive=True)
    following = first.where(runs.c.owner > owners.c.owner).scalar_subquery()
    return owners.union_all(select(following).where(owners.c.owner.is_not(None)))


_OWNERS = _owners_waiting()
_AHEAD = runs.alias()
_WAITING = select(*runs.c[Waiting._fields]).where(_QUEUED, ~TO_BE_COPIED).order_by(*_OWN_ORDER)
_LINE = _WAITING.where(runs.c.owner == bindparam("owner"))
_LINE = _LINE.offset(bindparam("start")).limit(bindparam("count"))


def _heads(connection: Connection, which: ColumnElement[bool]) -> list[Waiting]:
    """Of each owner's runs that match, the first."""
    own = select(runs.c.number).where(_QUEUED, runs.c.owner == _OWNERS.c.owner, which)
    numbers = select(own.order_by(*_OWN_ORDER).limit(1).scalar_subquery()).select_from(_OWNERS)
    query = select(*_AHEAD.c[Waiting._fields]).where(_AHEAD.c.number.in_(numbers))
    return list(map(Waiting._make, connection.execute(query)))


def _line(connection: Connection, owner: str) -> Iterator[Waiting]:
    """An owner's queued runs in order. Among many owners, each needs only its first few."""
    for start, count in ((0, HORIZON // 16), (HORIZON // 16, HORIZON)):
        rows = connection.execute(_LINE, {"owner": owner, "start": start, "count": count}).all()
        yield from map(Waiting._make, rows)
        if len(rows) < count:
            return


def claim(
    connection: Connection,
    worker: str,
    which: ColumnElement[bool],
    lease_seconds: float,
    pack_size: Callable[[dict[str, Any]], int],
) -> list[Assignment]:
    """The run whose turn it is, and the seeds that can join it, up to the size for its spec."""
    if connection.dialect.name != "sqlite":  # or two slots would both favour the same owner
        connection.execute(select(func.pg_advisory_xact_lock(_CLAIM_LOCK)))
    training = Counter(_owners_training(connection))
    free = select(runs).where(which).order_by(*_OWN_ORDER).with_for_update(skip_locked=True)
    for head in sorted(_heads(connection, which), key=lambda run: run.turn(training)):
        if rows := list(connection.execute(free.where(runs.c.owner == head.owner).limit(1))):
            break
    else:
        return []
    first = rows[0]
    # A run that keeps crashing trains alone, so that it cannot take its pack down with it.
    alone = first.crashes >= 2 or first.code or first.command
    if not alone and (size := pack_size(first.spec)) > 1:
        same = ("pack_key", "owner", "priority", "checkpoint_step")
        alike = free.where(*(runs.c[name] == getattr(first, name) for name in same))
        others = alike.where(runs.c.id != first.id, runs.c.crashes < 2)
        rows += connection.execute(others.order_by(None).order_by(runs.c.number).limit(size - 1))
    used = packages.of_worker(connection, worker, first.spec)
    move(
        connection,
        Move.CLAIM,
        runs.c.number.in_([row.number for row in rows]),  # by id, SQLite would read the whole queue
        attempt=runs.c.attempt + 1,
        format=RUN_FORMAT,
        worker=worker,
        packages=case(((runs.c.step == 0) | (runs.c.packages == used), used)),
        lease_seconds=lease_seconds,
        lease_until=Now() + lease_seconds,
        cancel_requested_at=None,
        steps_per_second=None,
        started_at=func.coalesce(runs.c.started_at, Now()),
    )
    return [
        Assignment(
            run=row.id,
            attempt=row.attempt + 1,
            spec=row.spec,
            checkpoints=row.checkpoints,
            step=row.step,
            metrics=row.metrics,
        )
        for row in rows
    ]
