"""The rows of named tokens and of browsers' sessions. Neither holds a secret."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from critlab.store.database import Now, upsert
from critlab.store.tables import installation, sessions, tokens


class TokenRecord(NamedTuple):
    name: str
    digest: str
    read_only: bool
    run_code: bool
    worker: bool
    created_at: float


class SessionRecord(NamedTuple):
    name: str
    proof: str


_BY_DIGEST = select(*tokens.c[TokenRecord._fields]).where(tokens.c.digest == bindparam("digest"))


def with_digest(connection: Connection, digest: str) -> TokenRecord | None:
    row = connection.execute(_BY_DIGEST, {"digest": digest}).first()
    return None if row is None else TokenRecord._make(row)


def list_all(connection: Connection) -> list[TokenRecord]:
    query = select(*tokens.c[TokenRecord._fields]).order_by(tokens.c.created_at)
    return list(map(TokenRecord._make, connection.execute(query)))


def add(connection: Connection, name: str, digest: str, **rights: bool) -> bool:
    """Whether the name was free."""
    new = upsert(connection, tokens).values(name=name, digest=digest, created_at=Now(), **rights)
    return connection.scalar(new.on_conflict_do_nothing().returning(tokens.c.name)) is not None


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(tokens).where(tokens.c.name == name))
    connection.execute(delete(sessions).where(sessions.c.name == name))


def open_session(connection: Connection, digest: str, session: SessionRecord, seconds: int) -> None:
    connection.execute(delete(sessions).where(sessions.c.expires_at < Now()))
    values = session._asdict() | {"digest": digest, "expires_at": Now() + seconds}
    connection.execute(insert(sessions).values(values))


def find_session(connection: Connection, digest: str) -> SessionRecord | None:
    query = select(*sessions.c[SessionRecord._fields]).where(sessions.c.digest == digest)
    row = connection.execute(query.where(sessions.c.expires_at > Now())).first()
    return None if row is None else SessionRecord._make(row)


def close_session(connection: Connection, digest: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.digest == digest))


def installation_id(connection: Connection) -> str:
    key: str = connection.execute(select(installation.c.id)).scalar_one()
    return key
