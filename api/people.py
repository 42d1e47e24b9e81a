"""Routes of sessions and tokens."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from critlab import people
from critlab.api.service import TEXT, CallerDep, Service, ServiceDep
from critlab.caller import ADMIN, Caller
from critlab.schemas.common import Page
from critlab.schemas.people import NewToken, Session, SignIn, Token, TokenRequest

router = APIRouter(tags=["access"])


def _session(service: Service, caller: Caller | None) -> Session:
    if caller is None:
        return Session(role=None, needs_token=True)
    return Session(
        role="read" if caller.read_only else "write",
        needs_token=bool(service.settings.token),
        name=caller.name,
        admin=caller.name == ADMIN,
        run_code=caller.run_code,
    )


def _replace_cookie(request: Request, response: Response, service: Service, cookie: str) -> None:
    if earlier := request.cookies.get(service.cookie_name):
        service.write(people.sign_out, earlier)
    response.set_cookie(
        service.cookie_name,
        cookie,
        people.SESSION_SECONDS if cookie else 0,
        path=None,  # the browser then takes the API's own, wherever a proxy has put that
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )


@router.get("/session")
async def get_session(request: Request, service: ServiceDep) -> Session:
    return _session(service, request.state.caller)


@router.post("/session")
def sign_in(given: SignIn, request: Request, response: Response, service: ServiceDep) -> Session:
    """Trade a token for a cookie."""
    caller, cookie = service.write(people.sign_in, service.settings, given.token)
    _replace_cookie(request, response, service, cookie)
    return _session(service, caller)


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, service: ServiceDep) -> None:
    _replace_cookie(request, response, service, "")


@router.post("/tokens", status_code=201)
def add_token(wanted: TokenRequest, service: ServiceDep, caller: CallerDep) -> NewToken:
    """Only the holder of CRITLAB_TOKEN may manage tokens."""
    return service.write(people.add_token, caller, service.settings, wanted)


@router.get("/tokens")
def list_tokens(service: ServiceDep, caller: CallerDep) -> Page[Token]:
    return service.read(people.list_tokens, caller)


@router.delete("/tokens", status_code=204)
def revoke_named_token(
    name: Annotated[str, Query(pattern=TEXT)], service: ServiceDep, caller: CallerDep
) -> None:
    """For any name: in a path, a proxy or a browser may rewrite `a//b` or `..`."""
    service.write(people.revoke_token, caller, name)


@router.delete("/tokens/{name:path}", status_code=204)
def revoke_token(
    name: Annotated[str, Path(pattern=TEXT)], service: ServiceDep, caller: CallerDep
) -> None:
    """It stops working at once, and so do its sessions."""
    service.write(people.revoke_token, caller, name)
