"""Who may do what. Every request passes here, so a new route is guarded from its first day."""

import hashlib
import hmac
import ipaddress
import time
from typing import Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from critlab import limits
from critlab.api.responses import error_response
from critlab.api.service import ServiceDep
from critlab.errors import AccessDenied, CritlabError, NotSignedIn, TooLarge
from critlab.settings import Settings

COOKIE = "critlab_session"
SESSION_SECONDS = 30 * 86400
_PUBLIC = ("/", "/docs", "/healthz", "/api/v1/session")  # and the dashboard's own files
_BODY_LIMITS = {
    "/api/v1/imports": limits.UPLOAD_BYTES,
    "/api/v1/imports/preview": limits.UPLOAD_BYTES,
    "/api/v1/code": limits.CODE_BYTES + 8 * 2**20,  # with the zip's own index, and the diff
}
_READING = ("GET", "HEAD")
_HEADERS = {
    # Plotly styles its drawings inline, and makes images and downloads from blobs.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "media-src blob:; object-src 'none'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}

Role = Literal["write", "read"]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tokens(settings: Settings) -> dict[Role, str]:
    tokens: dict[Role, str | None] = {"write": settings.token, "read": settings.read_token}
    return {role: token for role, token in tokens.items() if token}


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _cookie(token: str, expiry: str) -> str:
    """Signed with the token, so that changing the token signs everyone out."""
    return f"{expiry}.{hmac.new(token.encode(), expiry.encode(), hashlib.sha256).hexdigest()}"


def role_of(request: Request, settings: Settings) -> Role | None:
    if not settings.token:
        return "write"
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    cookie = request.cookies.get(COOKIE, "")
    expiry = cookie.partition(".")[0]
    for role, token in _tokens(settings).items():
        if scheme.lower() == "bearer" and _same(bearer.strip(), token):
            return role
        if _same(cookie, _cookie(token, expiry)) and int(expiry) > time.time():
            return role
    return None


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _from_another_site(request: Request) -> bool:
    headers = request.headers
    if "sec-fetch-site" in headers:
        followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        return headers["sec-fetch-site"] not in ("same-origin", "none") and not followed_link
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _check(request: Request, settings: Settings) -> None:
    if not settings.token and not is_loopback(_host(f"//{request.headers.get('host', '')}")):
        fix = "Open it as localhost, or set CRITLAB_TOKEN to serve other names."
        raise AccessDenied("Without a token, critlab answers only on loopback.", fix, field="Host")
    if _from_another_site(request):
        raise AccessDenied("This request came from another site.", "Use critlab's own pages.")
    path = request.scope["path"]
    if path in _PUBLIC or path.startswith("/static/"):
        return
    role = role_of(request, settings)
    if role is None:
        fix = "Set CRITLAB_TOKEN, or send it as `Authorization: Bearer <token>`."
        raise NotSignedIn("The token is missing or wrong.", fix)
    if role == "read" and request.method not in _READING:
        raise AccessDenied("This token is read-only.", "Use the full token to change things.")


class Guard:
    """Checks access and the body's size before any route, and sets the headers after."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = _BODY_LIMITS.get(scope["path"], limits.BODY_BYTES)
        received = 0

        def check_size(size: int) -> None:
            if size > limit:
                cause = f"The body is past the limit of {limit // 2**20} MiB."
                raise TooLarge(cause, "Send it in several requests.")

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        try:
            _check(request, self._settings)
            check_size(int(request.headers.get("content-length", 0)))
        except CritlabError as error:
            return await error_response(error)(scope, receive, send_with_headers)
        return await self._app(scope, receive_within_limit, send_with_headers)


class SignIn(BaseModel):
    token: str = Field(max_length=1000)


class Session(BaseModel):
    role: Role | None
    needs_token: bool


router = APIRouter(prefix="/session", tags=["access"])


def _set_cookie(request: Request, response: Response, value: str, seconds: int) -> None:
    # With no path, the browser takes the API's own, wherever a proxy has put that.
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        COOKIE, value, seconds, path=None, secure=secure, httponly=True, samesite="strict"
    )


@router.get("")
def get_session(request: Request, service: ServiceDep) -> Session:
    return Session(
        role=role_of(request, service.settings), needs_token=bool(service.settings.token)
    )


@router.post("")
def sign_in(given: SignIn, request: Request, response: Response, service: ServiceDep) -> Session:
    """Trade a token for a cookie."""
    for role, token in _tokens(service.settings).items():
        if _same(given.token.strip(), token):
            cookie = _cookie(token, str(int(time.time()) + SESSION_SECONDS))
            _set_cookie(request, response, cookie, SESSION_SECONDS)
            return Session(role=role, needs_token=True)
    raise NotSignedIn("The token is wrong.", "Ask whoever runs this critlab.", field="token")


@router.delete("", status_code=204)
def sign_out(request: Request, response: Response) -> None:
    _set_cookie(request, response, "", 0)
