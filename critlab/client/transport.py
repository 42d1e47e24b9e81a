"""HTTP to the service, with its errors raised as ours."""

from __future__ import annotations

import contextlib
import datetime
import json
import os
from collections.abc import Iterator, Mapping
from typing import IO, Any
from urllib.parse import quote

import httpx

from critlab import errors

_ERRORS: dict[int, type[errors.CritlabError]] = {
    kind.status: kind
    for kind in (
        errors.NotSignedIn,
        errors.AccessDenied,
        errors.NotFound,
        errors.Conflict,
        errors.TooLarge,
        errors.InvalidInput,
    )
}


def route(kind: str, key: str, *rest: str) -> str:
    return "/".join([kind, quote(key, safe="").replace(".", "%2E"), *rest])


def file_route(run: str, path: str) -> str:
    return route("runs", run, "files", quote(path))


class Transport:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url.strip().rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            fix = "Write it like http://127.0.0.1:8000."
            raise errors.InvalidInput(f"{url!r} is not a web address.", fix, field="CRITLAB_URL")
        if token and not (token.isascii() and token.strip().isprintable()):
            fix = "Use only printable ASCII."
            raise errors.InvalidInput("This is no token.", fix, field="CRITLAB_TOKEN")
        self._token = token and token.strip()
        self._clients: dict[int, httpx.Client] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Transport, (self.url, self._token)

    def copy(self) -> Transport:
        """With connections of its own."""
        return Transport(self.url, self._token)

    @property
    def _http(self) -> httpx.Client:
        """This process's own: a forked child must not talk on its parent's connections."""
        if os.getpid() not in self._clients:
            self._clients[os.getpid()] = httpx.Client(
                base_url=f"{self.url}/api/v1/",
                headers={"Authorization": f"Bearer {self._token}"} if self._token else {},
            )
        return self._clients[os.getpid()]

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Mapping[str, Any] | None = None,
        key: str | None = None,
        timeout: float = 120,
        **more: Any,
    ) -> httpx.Response:
        headers = {"Idempotency-Key": key} if key else {}
        if body is not None:
            headers["Content-Type"] = "application/json"
            more["content"] = json.dumps(body, default=_plain)  # httpx's own encoder refuses NaN
        more["timeout"] = httpx.Timeout(timeout, connect=5)
        given = {name: value for name, value in (query or {}).items() if value is not None}
        with self._reaching():
            response = self._http.request(method, path, params=given, headers=headers, **more)
        if not response.is_success:
            raise _error(response)
        return response

    def download(self, path: str, target: IO[bytes]) -> None:
        timeout = httpx.Timeout(120, connect=5)
        with self._reaching(), self._http.stream("GET", path, timeout=timeout) as response:
            if not response.is_success:
                response.read()
                raise _error(response)
            for part in response.iter_bytes():
                target.write(part)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            fix = "Start it with `critlab up`, or set CRITLAB_URL."
            raise errors.Unavailable(f"No critlab answers at {self.url}: {error}.", fix) from None

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, query=query).json()

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self.send("POST", path, body, query).json()

    def everything(self, path: str, **query: Any) -> list[dict[str, Any]]:
        """The items of every page of a list, oldest first."""
        pages = [self.get(path, limit=1000, **query)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(self.get(path, limit=1000, cursor=cursor, **query))
        return [item for page in pages for item in page["items"]][::-1]

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            client.close()


def _plain(value: Any) -> Any:
    """For what a spec that was built in Python, or a date in YAML, may hold."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, (range, set, frozenset, Mapping)):
        return dict(value) if isinstance(value, Mapping) else sorted(value)
    if isinstance(value, (os.PathLike, datetime.date)):
        return str(value)
    raise errors.InvalidInput(f"{value!r:.60} cannot be sent.", "Give numbers, text and lists.")


def _error(response: httpx.Response) -> errors.CritlabError:
    otherwise = errors.Unavailable if response.is_server_error else errors.CritlabError
    kind = _ERRORS.get(response.status_code, otherwise)
    try:
        return kind.of([errors.Problem(**each) for each in response.json()["problems"]])
    except (ValueError, KeyError, TypeError):
        status = f"{response.status_code} {response.reason_phrase}"
        return kind(f"{response.url} answered {status}.", "Is CRITLAB_URL critlab's address?")
