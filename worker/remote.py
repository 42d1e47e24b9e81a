"""`critlab.protocol` over HTTP, for a node that has nothing but a way out to the API."""

import contextlib
import ctypes
import os
import ssl
from collections.abc import Iterator
from typing import IO, Any

import certifi
import httpx

from critlab import errors
from critlab.artifacts import BLOCK_BYTES, File
from critlab.protocol import (
    CALLS,
    Demand,
    Description,
    Inquiry,
    Lease,
    Offer,
    Receipt,
    Report,
    VideoRequest,
    Welcome,
    codec,
)
from critlab.records import Assignment

CALL_SECONDS = 15
FILE_SECONDS = 900  # of silence, in which the API may be copying a large file to its store
_REFUSALS: dict[int, type[errors.CritlabError]] = {
    kind.status: kind
    for kind in (errors.NotSignedIn, errors.AccessDenied, errors.NotFound, errors.Conflict)
}


def take_token() -> str | None:
    """CRITLAB_TOKEN, which then neither a child's environment nor this process's own shows."""
    names = [name for name in os.environ if name.upper() == "CRITLAB_TOKEN"]
    token = next((os.environ[name].strip() for name in names), None)
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    for name in names:
        # `ps e` and /proc show the block that the process began with, whatever is unset later.
        ctypes.memset(getenv(name.encode()), 0, len(os.environb[name.encode()]))
        del os.environ[name]
    return token or None


class HttpCoordinator:
    shared_store: str | None = None

    def __init__(self, url: str, token: str | None) -> None:
        self.url = url.strip().rstrip("/")
        trusted = ssl.create_default_context()  # the system's, where a university keeps its own
        if self.url.startswith("https:"):
            trusted.load_verify_locations(certifi.where())
        self._http = httpx.Client(
            base_url=f"{_checked(self.url)}/api/v1/work/",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(CALL_SECONDS, connect=5),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=3),
            verify=trusted,
        )
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def check(self, version: str) -> Welcome:
        welcome: Welcome = self._call("check", version)
        return welcome

    def announce(self, description: Description) -> Welcome:
        welcome: Welcome = self._call("announce", description)
        return welcome

    def claim(self, offer: Offer) -> list[Assignment]:
        return list(self._call("claim", offer))

    def report(self, reports: list[Report]) -> list[Receipt]:
        return list(self._call("report", reports))

    def claim_video(self, worker: str) -> VideoRequest | None:
        request: VideoRequest | None = self._call("claim_video", worker)
        return request

    def demand(self, inquiry: Inquiry) -> Demand:
        demand: Demand = self._call("demand", inquiry)
        return demand

    def download(self, lease: Lease, file: File) -> Iterator[bytes]:
        with self._request("GET", **_address(lease, file)) as response:
            yield from response.iter_bytes(BLOCK_BYTES)

    def upload(self, lease: Lease, file: File, source: IO[bytes]) -> None:
        self._send("PUT", content=source, **_address(lease, file))

    def code(self, lease: Lease, code: str) -> bytes:
        return self._send("GET", f"runs/{lease.run}/code/{code}", params={"attempt": lease.attempt})

    def sweep(self, lease: Lease) -> None:
        """The API does so itself, when the attempt ends."""

    def video_policy(self, request: VideoRequest) -> bytes:
        return self._send("GET", "video/policy", params=_query(request))

    def video_code(self, request: VideoRequest, code: str) -> bytes:
        return self._send("GET", f"video/code/{code}", params=_query(request))

    def finish_video(self, request: VideoRequest, video: bytes | str) -> None:
        headers = {"Content-Type": "video/mp4" if isinstance(video, bytes) else "text/plain"}
        self._send("PUT", "video/result", params=_query(request), content=video, headers=headers)

    def _call(self, name: str, argument: Any) -> Any:
        given, returned = map(codec, CALLS[name])
        headers = {"Content-Type": "application/json"}
        answer = self._send("POST", name, content=given.dump_json(argument), headers=headers)
        try:
            result = returned.validate_json(answer)
        except ValueError:
            raise self._foreign("with something that is not critlab's") from None
        self._has_answered = True
        return result

    def _send(self, method: str, url: str, **options: Any) -> bytes:
        with self._request(method, url, **options) as response:
            return response.read()

    @contextlib.contextmanager
    def _request(self, method: str, url: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, url, **options) as response:
                if not response.is_success:
                    response.read()
                    raise self._error(response)
                yield response
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error) and not self._has_answered:
                fix = "If it has an authority of its own, name that in SSL_CERT_FILE."
                raise errors.InvalidInput(f"{self.url} is not trusted: {error}.", fix) from None
            reason = str(error) or type(error).__name__
            raise errors.Unavailable(f"{self.url} does not answer: {reason}.") from None

    def _error(self, response: httpx.Response) -> errors.CritlabError:
        status = f"{response.status_code} {response.reason_phrase}"
        try:
            problems = [errors.Problem(**each) for each in response.json()["problems"]]
        except (ValueError, KeyError, TypeError):
            if response.status_code == errors.TooLarge.status:
                fix = "Raise its limit, which in nginx is client_max_body_size."
                return errors.Unavailable(f"A proxy before {self.url} answered {status}.", fix)
            if response.is_server_error or response.status_code in (408, 429):
                return errors.Unavailable(f"{self.url} answered {status}.")
            moved = f", to {response.headers['location']}" if response.has_redirect_location else ""
            return self._foreign(status + moved)
        otherwise = errors.Unavailable if response.is_server_error else errors.InvalidInput
        return _REFUSALS.get(response.status_code, otherwise).of(problems)

    def _foreign(self, how: str) -> errors.CritlabError:
        """At first that is a wrong address. Later it is a proxy, whose service is away."""
        if self._has_answered:
            return errors.Unavailable(f"{self.url} answered {how}.")
        fix = "Give the address at which the dashboard opens."
        return errors.InvalidInput(f"{self.url} answered {how}.", fix, field="--url")


def _checked(url: str) -> str:
    with contextlib.suppress(httpx.InvalidURL):
        parts = httpx.URL(url)
        if parts.userinfo:  # which would take the token's place, and show in Slurm's queue
            raise errors.InvalidInput(
                "The address holds a password.", "Leave it out.", field="--url"
            )
        if parts.scheme in ("http", "https") and parts.host and not (parts.query or parts.fragment):
            return url
    fix = "Write it like https://critlab.example.org."
    raise errors.InvalidInput(f"{url!r} is not a service's address.", fix, field="--url")


def _address(lease: Lease, file: File) -> dict[str, Any]:
    return {
        "url": f"runs/{lease.run}/files/{file['path']}",
        "params": {"attempt": lease.attempt, "crc32": file["crc32"]},
        "timeout": httpx.Timeout(FILE_SECONDS, connect=5),
    }


def _query(request: VideoRequest) -> dict[str, Any]:
    return request.model_dump(exclude={"task"})
