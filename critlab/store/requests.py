"""Idempotency keys: a repeated POST gets the first one's result."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection, delete, select, update

from critlab.errors import Conflict
from critlab.store.database import Now, upsert
from critlab.store.tables import requests

Result = TypeVar("Result", bound=BaseModel)

REMEMBERED_SECONDS = 7 * 86400


def idempotent(
    connection: Connection,
    key: str | None,
    request: object,
    kind: type[Result],
    work: Callable[[], Result],
) -> Result:
    """The key commits with the work, and a twin request waits on its row until then."""
    if key is None:
        return work()
    digest = hashlib.sha256(ascii(request).encode()).hexdigest()
    taken = upsert(connection, requests).values(key=key, digest=digest, created_at=Now())
    if connection.scalar(taken.on_conflict_do_nothing().returning(requests.c.key)) is not None:
        result = work()
        stored = result.model_dump(mode="json")
        connection.execute(update(requests).where(requests.c.key == key).values(response=stored))
        return result
    first = connection.execute(select(requests).where(requests.c.key == key)).one()
    if first.digest != digest:
        cause = "This key came with a different request before."
        raise Conflict(cause, "Use a new key.", field="Idempotency-Key")
    return kind.model_validate(first.response)


def forget_old(connection: Connection) -> None:
    connection.execute(delete(requests).where(requests.c.created_at < Now() - REMEMBERED_SECONDS))
