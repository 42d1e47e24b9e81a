"""The queue as a cluster sees it: packs of runs, each of which wants one job."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from critlab.protocol import Pack
from critlab.spec.commands import trains_together
from critlab.spec.resources import Needs
from critlab.store import queue
from critlab.store.tables import runs

_NEEDS = (runs.c.device, *(runs.c[f"needs_{name}"] for name in Needs._fields[1:]))
_PACKED_BY = runs.c["owner", "pack_key", "priority", "checkpoint_step"]


def packs(
    connection: Connection, which: ColumnElement[bool], most: int, sizes: Mapping[Any, int]
) -> list[Pack]:
    """In the queue's order, and up to `most` of each kind of needs, of which any may be refused.

    `sizes` gives the runs in a pack of a built-in method, by device.
    """
    groups: dict[tuple[Any, ...], list[Row[Any]]] = {}
    for row in connection.execute(_first_groups(which, most)):
        alone = row.id if row.crashes >= queue.CRASHES_TO_BE_ALONE else None
        groups.setdefault((alone, *row[: len(_PACKED_BY)]), []).append(row)
    with_code = {rows[0].id for rows in groups.values() if rows[0].runs_code and len(rows) > 1}
    specs = connection.execute(select(runs.c.id, runs.c.spec).where(runs.c.id.in_(with_code)))
    together = {run for run, spec in specs if trains_together(spec)}
    found: list[list[Row[Any]]] = []
    for rows in groups.values():
        if rows[0].runs_code:
            size = queue.SEEDS_PER_COMMAND if rows[0].id in together else 1
        else:
            size = sizes.get(rows[0].device, 1)
        found += [rows[start : start + size] for start in range(0, len(rows), size)][:most]
    of_kind: Counter[Needs] = Counter()
    result = []
    for rows in _in_turn(found, Counter(queue.owners_training(connection))):
        needs = Needs(*rows[0][-len(_NEEDS) :])
        of_kind[needs] += 1
        if of_kind[needs] <= most:
            result.append(Pack(runs=[row.id for row in rows], needs=needs))
    return result


def _first_groups(which: ColumnElement[bool], most: int) -> Any:
    """The runs of each owner's first groups of seeds, for each kind of needs."""
    oldest = func.min(runs.c.number).over(partition_by=_PACKED_BY).label("oldest")
    described = runs.c["id", "number", "crashes", "runs_code"]
    waiting = select(*_PACKED_BY, *described, oldest, *_NEEDS).where(which).subquery()
    place = func.dense_rank().over(
        partition_by=[waiting.c.owner, *(waiting.c[each.name] for each in _NEEDS)],
        order_by=(waiting.c.priority.desc(), waiting.c.oldest),
    )
    ranked = select(waiting, place.label("place")).subquery()
    columns = (ranked.c[each.name] for each in waiting.c)
    return select(*columns).where(ranked.c.place <= most).order_by(ranked.c.number)


def _in_turn(found: list[list[Row[Any]]], training: Counter[str]) -> list[list[Row[Any]]]:
    """As claims would take them, if none of them ended meanwhile."""
    keyed = []
    for rows in sorted(found, key=lambda rows: (-rows[0].priority, rows[0].number)):
        first = rows[0]
        keyed.append(((-first.priority, training[first.owner], first.number), rows))
        training[first.owner] += len(rows)
    return [rows for _, rows in sorted(keyed, key=lambda each: each[0])]
