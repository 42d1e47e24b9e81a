"""The routes of workers: `critlab.protocol` over HTTP. `critlab.worker.remote` is the other end.

They are no part of the described API, since both ends must be the same release.
"""

import functools
import itertools
import tempfile
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from critlab.api.responses import JSON
from critlab.api.service import Service
from critlab.artifacts import BLOCK_BYTES, File
from critlab.coordinator import DirectCoordinator
from critlab.errors import NotFound, Unavailable
from critlab.protocol import CALLS, Key, Lease, Number, VideoRequest, codec
from critlab.spec.values import invalid_input

BYTES = "application/octet-stream"
# Threads of their own, so that neither dashboards nor large files can keep a lease from renewal.
_THREADS = {"calls": 8, "files": 8}

Result = TypeVar("Result")
HeldVideo = Annotated[VideoRequest, Query()]

router = APIRouter(prefix="/work", include_in_schema=False)


class _Desk:
    def __init__(self, service: Service) -> None:
        self.coordinator = DirectCoordinator(service.database, service.settings)
        self.threads = {kind: anyio.CapacityLimiter(count) for kind, count in _THREADS.items()}


async def _ask(request: Request, kind: str, work: Callable[..., Result], *args: Any) -> Result:
    """Call a method of the coordinator, for the token that sent the request."""
    state = request.app.state
    if not hasattr(state, "desk"):
        state.desk = _Desk(state.service)
    coordinator = state.desk.coordinator.for_token(request.state.caller.name)
    call = functools.partial(work, coordinator, *args)
    return await anyio.to_thread.run_sync(call, limiter=state.desk.threads[kind])


@router.post("/{call}")
async def answer(call: str, request: Request) -> Response:
    if call not in CALLS:
        raise NotFound(f"There is no call {call[:40]!r}.", "Install the service's own release.")
    given, returned = map(codec, CALLS[call])

    def work(coordinator: DirectCoordinator, body: bytes) -> bytes:
        try:
            argument = given.validate_json(body)
        except ValidationError as error:
            raise invalid_input(error.errors()) from None
        return returned.dump_json(getattr(coordinator, call)(argument))

    try:
        body = await request.body()
    except ClientDisconnect:
        raise Unavailable("The request was cut short.") from None
    return Response(await _ask(request, "calls", work, body), media_type=JSON)


@router.get("/runs/{run}/files/{path}")
async def download_file(
    run: Key, path: str, attempt: Number, crc32: int, request: Request
) -> Response:
    def begin(coordinator: DirectCoordinator) -> Response:
        blocks = coordinator.download(Lease(run=run, attempt=attempt), File(path=path, crc32=crc32))
        first = next(blocks, b"")  # so that a refusal comes as a status
        return StreamingResponse(itertools.chain([first], blocks), media_type=BYTES)

    return await _ask(request, "files", begin)


@router.put("/runs/{run}/files/{path}", status_code=204)
async def upload_file(run: Key, path: str, attempt: Number, crc32: int, request: Request) -> None:
    """It reaches the store only once it is whole, since a slow first try may outlive its repeat."""
    lease, file = Lease(run=run, attempt=attempt), File(path=path, crc32=crc32)
    await _ask(request, "calls", DirectCoordinator.check_upload, lease, file)
    with tempfile.SpooledTemporaryFile(BLOCK_BYTES) as spool:
        try:
            async for block in request.stream():
                await anyio.to_thread.run_sync(spool.write, block)
            await anyio.to_thread.run_sync(spool.seek, 0)
        except ClientDisconnect:
            raise Unavailable("The file was cut short.") from None
        except OSError as error:
            cause = f"The API cannot receive the file: {error.strerror}."
            raise Unavailable(cause, "Give it more room in its TMPDIR.") from None
        await _ask(request, "files", DirectCoordinator.upload, lease, file, spool)


@router.get("/runs/{run}/code/{code}")
async def download_code(run: Key, code: str, attempt: Number, request: Request) -> Response:
    lease = Lease(run=run, attempt=attempt)
    data = await _ask(request, "files", DirectCoordinator.code, lease, code)
    return Response(data, media_type=BYTES)


@router.get("/video/policy")
async def download_video_policy(held: HeldVideo, request: Request) -> Response:
    data = await _ask(request, "files", DirectCoordinator.video_policy, held)
    return Response(data, media_type=BYTES)


@router.get("/video/code/{code}")
async def download_video_code(code: str, held: HeldVideo, request: Request) -> Response:
    data = await _ask(request, "files", DirectCoordinator.video_code, held, code)
    return Response(data, media_type=BYTES)


@router.put("/video/result", status_code=204)
async def finish_video(held: HeldVideo, request: Request) -> None:
    """The MP4, or in plain text why there is none."""
    body = await request.body()
    is_video = request.headers.get("content-type") == "video/mp4"
    result = body if is_video else body[:10_000].decode(errors="replace")
    await _ask(request, "files", DirectCoordinator.finish_video, held, result)
