"""What a study waits for: its turn in the queue, or a cancelled run that its planner needs."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from critlab.schemas.common import ACTIVE
from critlab.store import queue, runs, studies, workers
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs as table
from critlab.studies import estimating
from critlab.studies.estimating import Work

CANCELLED = (table.c.status == "cancelled") & table.c.excluded.is_(None) & ~table.c.external
_PAUSED = (
    "It is paused, since it needs a run that was cancelled. To go on, resume its cancelled runs "
    "(`critlab retry STUDY --cancelled`), or exclude them."
)
_TRAINED = ~table.c.external & ~queue.TO_BE_COPIED


def outlook(
    connection: Connection, study: StudyRecord, counts: Mapping[Any, int]
) -> dict[str, Any]:
    """A study's fields that say when it will end. `counts` has its runs by status."""
    mine = studies.members(study.id)
    if (
        study.planning
        and not counts.keys() & ACTIVE
        and runs.count(connection, mine & CANCELLED, 1)
    ):
        return {"paused": _PAUSED}
    own = estimating.of_study(connection, study)
    found = {"seconds_left": own.seconds, "estimate_note": own.note}
    others = table.c.study_id.is_distinct_from(study.id) & _TRAINED
    if not (
        counts.get("queued") and runs.count(connection, others & table.c.status.in_(ACTIVE), 1)
    ):
        return found
    slots = sum(worker.slots for worker in workers.known(connection) if worker.alive)
    positions = queue.positions(connection, slots)
    queued = connection.scalars(
        select(table.c.id).where(mine, table.c.status == "queued", _TRAINED)
    )
    places = [positions.get(run) for run in queued]
    found["queue_position"] = min(filter(None, places), default=None)
    if None in places:
        note = f"Over {queue.MAX_POSITION:,} runs start before it ends, so there is no estimate."
        return found | {"seconds_left": None, "estimate_note": note}
    if own.seconds is None or not places:
        return found
    # All that trains now, and all that starts before its own last run does.
    before = [run for run, place in positions.items() if place <= max(filter(None, places))]
    ahead = (table.c.status == "running") | table.c.id.in_(before)
    rows = connection.execute(select(table.c.id, *table.c[Work._fields]).where(ahead, _TRAINED))
    work = [Work._make(row[1:]) for row in sorted(rows, key=lambda row: positions.get(row.id, 0))]
    settling = bool(study.settle and study.planning)
    whole = estimating.estimate(connection, work, settling, own=2**31, with_disk=False)
    seconds = whole.seconds and max(whole.seconds, own.seconds)
    return found | {"seconds_left": seconds, "estimate_note": whole.note}
