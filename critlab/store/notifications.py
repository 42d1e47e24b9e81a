"""The outbox. An event enters it once, and whichever process takes a row out sends it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from critlab.schemas.common import ACTIVE
from critlab.store.database import Now
from critlab.store.tables import notifications, runs, studies

Event = Literal["failure", "end"]


class Notification(NamedTuple):
    study_id: str
    event: Event
    receiver: str
    tries: int = 0


def _has_run(*which: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(runs.c.study_id == studies.c.id, ~runs.c.external, *which)


# A trial that diverges is part of tuning, and no news.
_FAILED = ~studies.c.failure_told & _has_run(runs.c.status == "failed", runs.c.trial.is_(None))
_ENDED = ~studies.c.planning & ~_has_run(runs.c.status.in_(ACTIVE))


def any_news(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(studies.c.watched, _FAILED | _ENDED))))


def collect_news(connection: Connection, receivers: Sequence[str]) -> None:
    watched = select(studies.c.id).where(studies.c.watched, _FAILED | _ENDED)
    # Locked first, so that the statements below see all that was added to them meanwhile.
    locked = list(connection.scalars(watched.with_for_update(key_share=True, skip_locked=True)))
    events: dict[Event, tuple[ColumnElement[bool], dict[str, bool]]] = {
        "failure": (_FAILED, {"failure_told": True}),
        "end": (_ENDED, {"watched": False}),
    }
    for event, (happened, told) in events.items():
        marked = update(studies).where(studies.c.id.in_(locked), studies.c.watched, happened)
        for study in connection.scalars(marked.values(told).returning(studies.c.id)).all():
            for receiver in receivers:
                put(connection, Notification(study, event, receiver), delay=0)


def put(connection: Connection, notification: Notification, delay: float) -> None:
    connection.execute(insert(notifications).values(due_at=Now() + delay, **notification._asdict()))


def next_due(connection: Connection, receiver: str) -> tuple[int, Notification] | None:
    query = select(notifications.c.number, *notifications.c[Notification._fields])
    query = query.where(notifications.c.receiver == receiver, notifications.c.due_at <= Now())
    row = connection.execute(query.order_by(notifications.c.number).limit(1)).first()
    return None if row is None else (row.number, Notification._make(row[1:]))


def take(connection: Connection, number: int, notification: Notification) -> bool:
    """Whether it was still there. SQLite may have given its number to another since."""
    same = (notifications.c[name] == value for name, value in notification._asdict().items())
    taken = delete(notifications).where(notifications.c.number == number, *same)
    return bool(connection.execute(taken).rowcount)
