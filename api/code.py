"""Routes for snapshots of a researcher's own code."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import BaseModel

from critlab.api.responses import attachment
from critlab.api.service import CallerDep, ServiceDep
from critlab.code import storage
from critlab.code.archive import Snapshot
from critlab.code.manifest import Manifest, describe
from critlab.spec.own import HASH
from critlab.store import snapshots

router = APIRouter(prefix="/code", tags=["code"])

ZIP = "application/zip"
_ZIP_CONTENT = {"content": {ZIP: {"schema": {"type": "string", "format": "binary"}}}}

Hash = Annotated[str, Path(pattern=f"^{HASH.pattern}$", description="A hash, or its start.")]


class StoredCode(BaseModel):
    hash: str


class CodeDescription(Manifest, StoredCode):
    pass


async def _archive(request: Request, caller: CallerDep) -> bytes:
    body = await request.body()  # even to refuse it, so that the sender gets to read why
    caller.require_run_code()
    return body


@router.post("", status_code=201, openapi_extra={"requestBody": _ZIP_CONTENT})
def upload_code(archive: Annotated[bytes, Depends(_archive)], service: ServiceDep) -> StoredCode:
    """Store a zip of plain files. The same files always get the same hash, a spec's `code`."""
    snapshot = Snapshot.from_zip(archive)
    manifest, code = describe(snapshot), storage.store(service.artifacts, snapshot)
    with service.database.write() as connection:
        snapshots.add(connection, code, manifest)
    return StoredCode(hash=code)


@router.get("/{code}")
def describe_code(code: Hash, service: ServiceDep) -> CodeDescription:
    """Its files, and its commit and diff as they were when it was first sent."""
    with service.database.read() as connection:
        found = snapshots.get(connection, code)
    return CodeDescription(hash=found.hash, **found.manifest)


@router.get("/{code}/archive", response_class=Response, responses={200: _ZIP_CONTENT})
def download_code(code: Hash, service: ServiceDep) -> Response:
    with service.database.read() as connection:
        code = snapshots.get(connection, code).hash
    headers = attachment(f"code-{code[:12]}", ".zip")
    return Response(storage.fetch(service.artifacts, code), headers=headers, media_type=ZIP)
