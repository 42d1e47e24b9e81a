"""The rows of studies' histories. An event is only ever added, under its study's lock."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Text, cast, delete, func, insert, select, update

from critlab.schemas.history import Event
from critlab.store.tables import history


def add(connection: Connection, study: str, event: Event) -> None:
    connection.execute(insert(history).values(study_id=study, event=_stored(event)))


def of_study(connection: Connection, study: str) -> list[Event]:
    return [event for _, event in _numbered(connection, study)]


def count(connection: Connection, study: str) -> int:
    query = select(func.count()).where(history.c.study_id == study)
    return connection.execute(query).scalar_one()


def study_of_run(connection: Connection, run: str) -> str | None:
    """Of a run that may have been deleted since."""
    named = cast(history.c.event, Text).contains(f'"run": "{run}"', autoescape=True)
    study: str | None = connection.scalar(select(history.c.study_id).where(named).limit(1))
    return study


def forget_import(connection: Connection, study: str, key: str) -> None:
    """An import that is undone leaves no trace."""
    for number, event in list(_numbered(connection, study)):
        kept = [seed for seed in event.seeds if seed.import_id != key]
        if event.seeds and not kept:
            connection.execute(delete(history).where(history.c.number == number))
        elif len(kept) < len(event.seeds):
            rest = _stored(event.model_copy(update={"seeds": kept}))
            connection.execute(update(history).where(history.c.number == number).values(event=rest))


def _stored(event: Event) -> dict[str, Any]:
    return event.model_dump(mode="json")


def _numbered(connection: Connection, study: str) -> Iterator[tuple[int, Event]]:
    query = select(history.c.number, history.c.event).where(history.c.study_id == study)
    for number, event in connection.execute(query.order_by(history.c.number)):
        yield number, Event.model_validate(event)
