"""Who may do what. Every request passes here, so a new route is guarded from its first day."""

import ipaddress
import re
from urllib.parse import urlsplit

import anyio
from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from critlab import limits, people
from critlab.api.responses import DATABASE_ERRORS, error_response, unavailable
from critlab.api.service import Service
from critlab.caller import ADMIN, Caller
from critlab.errors import AccessDenied, CritlabError, NotSignedIn, TooLarge

_SESSION = "/api/v1/session"
WORK = "/api/v1/work/"  # the routes of workers, and the only ones that their tokens open
_PUBLIC = ("/", "/docs", "/healthz")  # and the dashboard's own files
_BODY_LIMITS = {
    "/api/v1/imports": limits.UPLOAD_BYTES,
    "/api/v1/imports/preview": limits.UPLOAD_BYTES,
    "/api/v1/code": limits.CODE_BYTES + 8 * 2**20,  # with the zip's own index, and the diff
}
_FILE_UPLOAD = re.compile(r"/api/v1/(work/)?runs/[^/]+/files/.*", re.DOTALL)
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
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _identify(request: Request, service: Service) -> Caller | None:
    """A token that is sent decides. The cookie counts only without one."""
    settings = service.settings
    if not settings.token:
        return Caller()
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return people.holder_of(None, settings, token) or await anyio.to_thread.run_sync(
            service.read, people.holder_of, settings, token
        )
    if cookie := request.cookies.get(service.cookie_name):
        return await anyio.to_thread.run_sync(service.read, people.in_session, settings, cookie)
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
    # Over plain http a browser sends only Origin, and a proxy may have rewritten the Host to hold
    # it against. But another site cannot add a header: that takes a consent which we never give.
    if "origin" not in headers or headers.get("x-requested-with") == "critlab":
        return False
    return headers["origin"].partition("://")[2] != headers.get("host")


async def _admit(request: Request, service: Service) -> Caller | None:
    if not service.settings.token and not is_loopback(_host(f"//{request.headers.get('host')}")):
        fix = "Open it as localhost, or set CRITLAB_TOKEN to serve other names."
        raise AccessDenied("Without a token, critlab answers only on loopback.", fix, field="Host")
    path = request.scope["path"]
    if path in _PUBLIC or path.startswith("/static/"):
        return None
    if _from_another_site(request):
        raise AccessDenied("This request came from another site.", "Use critlab's own pages.")
    try:
        caller = await _identify(request, service)
    except DATABASE_ERRORS as error:
        raise unavailable(error) from error
    if caller and caller.worker and not path.startswith(WORK):
        raise AccessDenied("A worker's token only trains runs.", "Use your own token for this.")
    if path == _SESSION:
        return caller
    if caller is None:
        fix = "Set CRITLAB_TOKEN, or send it as `Authorization: Bearer <token>`."
        raise NotSignedIn("The token is missing, wrong or revoked.", fix)
    if path.startswith(WORK) and not (caller.worker or caller.name == ADMIN):
        fix = "Ask for one that was made with `critlab token add NAME --worker`."
        raise AccessDenied(f"The token of {caller.name} is not a worker's.", fix)
    if caller.read_only and request.method not in _READING:
        raise AccessDenied("This token is read-only.", "Use a full token to change things.")
    return caller


class Guard:
    """Checks access and the body's size before any route, and sets the headers after."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = _BODY_LIMITS.get(scope["path"], limits.BODY_BYTES)
        if scope["method"] == "PUT" and _FILE_UPLOAD.fullmatch(scope["path"]):
            limit = limits.KEPT_BYTES
        received, is_data = 0, scope["path"].startswith("/api/")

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
                # Back must not show data after a sign-out.
                headers.setdefault("Cache-Control", "no-store" if is_data else "no-cache")
            await send(message)

        request = Request(scope)
        try:
            request.state.caller = await _admit(request, self._service)
            check_size(int(request.headers.get("content-length", 0)))
        except CritlabError as error:
            return await error_response(error)(scope, receive, send_with_headers)
        return await self._app(scope, receive_within_limit, send_with_headers)
