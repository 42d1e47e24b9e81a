"""Routes of a run's files, which stream both ways."""

import contextlib
import functools
import itertools
import mimetypes
import uuid
from collections.abc import Iterator
from typing import Annotated

import anyio
from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from critlab.api.responses import attachment
from critlab.api.service import TEXT, CallerDep, RunId, Service, ServiceDep
from critlab.artifacts import DamagedFile
from critlab.caller import Caller
from critlab.errors import InvalidInput
from critlab.records import RunFile, checked_file_name
from critlab.schemas.files import FileInfo, Files
from critlab.store import room
from critlab.studies.operations import files

router = APIRouter(prefix="/runs", tags=["files"])

FilePath = Annotated[str, Path(pattern=TEXT, description="As the list of files gives it.")]

_BYTES = "application/octet-stream"
# Only these keep their type. None can hold a script, as HTML and SVG can.
_SHOWN = ("image/png", "image/jpeg", "image/gif", "image/webp", "video/mp4", "video/webm")
_UPLOAD = {"requestBody": {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}}


@router.get("/{run}/files")
def list_files(run: RunId, service: ServiceDep) -> Files:
    """What the run's code wrote: its outputs, its {checkpoint_dir} and its logged media."""
    items = service.read(files.listing, run)
    if archive := service.read(files.only_copy, run):
        size = service.artifacts.sizes(run).get(archive.state["path"], 0)
        items.append(FileInfo(path=files.ARCHIVE, bytes=size))
    return Files(items=items)


@router.get("/{run}/files/{path:path}", response_class=Response)
def download_file(run: RunId, path: FilePath, service: ServiceDep, caller: CallerDep) -> Response:
    """Always as a download, so that a browser never runs it as a page of the dashboard."""

    def begin() -> tuple[Iterator[bytes], int | None]:
        file, size = service.read(files.find, caller, run, path)
        blocks = service.artifacts.blocks(run, file)
        return itertools.chain([next(blocks)], blocks), size

    try:
        blocks, size = begin()
    except DamagedFile:  # the run may have written it anew a moment ago
        blocks, size = begin()
    headers = attachment(path.rpartition("/")[2], "")
    headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
    if size is not None:
        headers["Content-Length"] = str(size)
    kind = mimetypes.guess_type(f"/{path}")[0]
    return StreamingResponse(blocks, headers=headers, media_type=kind if kind in _SHOWN else _BYTES)


@router.put("/{run}/files/{path:path}", openapi_extra=_UPLOAD)
def upload_file(
    run: RunId, path: FilePath, request: Request, service: ServiceDep, caller: CallerDep
) -> FileInfo:
    """Add a file to an outside run. It replaces one of the same path."""
    allowed = service.read(files.room_for, caller, run, checked_file_name(path))
    files.check_room(int(request.headers.get("content-length", 0)), allowed)
    with service.artifacts.receive(run, f"upload-{uuid.uuid4().hex}") as upload:
        for block in _body(request):
            files.check_room(upload.bytes + len(block), allowed)
            upload.write(block)
    _publish(service, caller, run, RunFile(name=path, bytes=upload.bytes, file=upload.file))
    return FileInfo(path=path, bytes=upload.bytes)


@router.delete("/{run}/files/{path:path}", status_code=204)
def delete_file(run: RunId, path: FilePath, service: ServiceDep, caller: CallerDep) -> None:
    delete = functools.partial(service.write, files.remove, caller, run, path)
    service.artifacts.remove(run, room.freeing(service.database, delete))


def _body(request: Request) -> Iterator[bytes]:
    """Read from a route's own thread, one block at a time."""
    stream = request.stream()

    async def following() -> bytes | None:
        return await anext(stream, None)

    try:
        while (block := anyio.from_thread.run(following)) is not None:
            yield block
    except ClientDisconnect:
        raise InvalidInput("The upload was cut short.", "Send it again.") from None


def _publish(service: Service, caller: Caller, run: str, file: RunFile) -> None:
    unused = {file.file["path"]}
    try:
        unused = service.write(files.add, caller, run, file)
    finally:
        with contextlib.suppress(OSError):
            service.artifacts.remove(run, unused)
