"""Operations on tokens and sessions: who a secret belongs to, and handing secrets out.

A token is 256 random bits, so its plain hash gives nothing away. A session holds a proof of the
token that opened it, keyed by the cookie. So it ends when that token is revoked or changed, and the
database holds nothing from which a weak CRITLAB_TOKEN could be guessed.
"""

import hashlib
import hmac
import secrets
from collections.abc import Iterator

from sqlalchemy import Connection

from critlab.caller import ADMIN, READER, Caller
from critlab.errors import AccessDenied, Conflict, InvalidInput, NotFound, NotSignedIn, suggestion
from critlab.schemas.common import Page
from critlab.schemas.people import NewToken, Token, TokenRequest
from critlab.settings import Settings
from critlab.store import tokens
from critlab.store.folding import folded
from critlab.store.tokens import SessionRecord, TokenRecord

SESSION_SECONDS = 30 * 86400


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def _proof(cookie: str, token_digest: str) -> str:
    return hmac.new(cookie.encode(errors="replace"), token_digest.encode(), "sha256").hexdigest()


def _holders(connection: Connection | None, settings: Settings) -> Iterator[tuple[str, Caller]]:
    """The digest of each token, with its holder. The named ones need the database."""
    if settings.token:
        yield _digest(settings.token), Caller(ADMIN, run_code=True)
    if settings.read_token:
        yield _digest(settings.read_token), Caller(READER, read_only=True)
    for token in tokens.list_all(connection) if connection else ():
        yield token.digest, _holder(token)


def _holder(token: TokenRecord) -> Caller:
    return Caller(token.name, token.run_code, token.read_only, token.worker)


def holder_of(connection: Connection | None, settings: Settings, token: str) -> Caller | None:
    given = _digest(token)
    for digest, caller in _holders(None, settings):
        if hmac.compare_digest(digest, given):
            return caller
    named = tokens.with_digest(connection, given) if connection else None
    return None if named is None else _holder(named)


def in_session(connection: Connection, settings: Settings, cookie: str) -> Caller | None:
    if session := tokens.find_session(connection, _digest(cookie)):
        for digest, caller in _holders(connection, settings):
            if caller.name == session.name and session.proof == _proof(cookie, digest):
                return caller
    return None


def sign_in(connection: Connection, settings: Settings, token: str) -> tuple[Caller, str]:
    """The token's holder, and a cookie."""
    if not (caller := holder_of(connection, settings, token)):
        raise NotSignedIn("The token is wrong.", "Ask whoever runs this critlab.", field="token")
    if caller.worker:
        raise AccessDenied("A worker's token only trains runs.", "Use your own.", field="token")
    cookie = secrets.token_hex(32)
    session = SessionRecord(caller.name, _proof(cookie, _digest(token)))
    tokens.open_session(connection, _digest(cookie), session, SESSION_SECONDS)
    return caller, cookie


def sign_out(connection: Connection, cookie: str) -> None:
    tokens.close_session(connection, _digest(cookie))


def add_token(
    connection: Connection, caller: Caller, settings: Settings, wanted: TokenRequest
) -> NewToken:
    caller.require_admin()
    if not settings.token:
        cause = "This service has no token, so it asks nobody who they are."
        raise Conflict(cause, "Start it with CRITLAB_TOKEN first.")
    if wanted.read_only and wanted.run_code:
        raise InvalidInput("A read-only token runs nothing.", "Choose one.", field="run_code")
    if wanted.worker and (wanted.read_only or wanted.run_code):
        fix = "Leave out the other rights. A worker runs code if it is started with --run-code."
        raise InvalidInput("A worker's token only trains runs.", fix, field="worker")
    if folded(wanted.name) in (ADMIN, READER):
        cause = f"{wanted.name!r} is the holder of a token from the settings."
        raise InvalidInput(cause, "Choose another name.", field="name")
    secret = secrets.token_hex(32)
    taken = folded(wanted.name) in {folded(each.name) for each in tokens.list_all(connection)}
    if taken or not tokens.add(connection, digest=_digest(secret), **wanted.model_dump()):
        fix = "Revoke it first. A new token of the same name keeps its runs and studies."
        raise Conflict(f"{wanted.name} has a token already.", fix, field="name")
    (made,) = (each for each in list_tokens(connection, caller).items if each.name == wanted.name)
    return NewToken(**dict(made), token=secret)


def list_tokens(connection: Connection, caller: Caller) -> Page[Token]:
    caller.require_admin()
    return Page[Token](items=[Token(**each._asdict()) for each in tokens.list_all(connection)])


def revoke_token(connection: Connection, caller: Caller, name: str) -> None:
    """Its holder's runs go on, and stay theirs. Those that a worker held go back to the queue."""
    names = [each.name for each in list_tokens(connection, caller).items]
    if name not in names:
        fix = suggestion(name, names, "`critlab token list` lists them.")
        raise NotFound(f"There is no token named {name!r}.", fix)
    tokens.remove(connection, name)
