"""Routes for snapshots of a researcher's own code."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import BaseModel

from critlab.api.responses import attachment
from critlab.api.service import CallerDep, ServiceDep
from critlab.caller import ADMIN
from critlab.code import secrets, storage
from critlab.code.archive import Snapshot
from critlab.code.manifest import Manifest
from critlab.code.publishing import publishable
from critlab.spec.own import HASH
from critlab.store import snapshots
from critlab.studies.operations import code as operations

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
def upload_code(
    archive: Annotated[bytes, Depends(_archive)], service: ServiceDep, caller: CallerDep
) -> StoredCode:
    """Store a zip of plain files. The same files always get the same hash, a spec's `code`.

    One that holds a credential file or a key is refused.
    """
    secrets.check_snapshot(snapshot := Snapshot.from_zip(archive))
    return StoredCode(hash=operations.add(service.database, service.artifacts, caller, snapshot))


@router.get("/{code}")
def describe_code(code: Hash, service: ServiceDep) -> CodeDescription:
    """Its files, and its commit and diff as they were when it was first sent."""
    found = service.read(snapshots.get, code)
    diff = secrets.without_secret_changes(found.manifest["diff"])
    return CodeDescription(hash=found.hash, **found.manifest | {"diff": diff})


@router.get("/{code}/archive", response_class=Response, responses={200: _ZIP_CONTENT})
def download_code(code: Hash, service: ServiceDep, caller: CallerDep) -> Response:
    """One that an earlier release stored with a key in it goes only to its owner."""
    found = service.read(snapshots.get, code)
    is_sole_owner = caller.name == ADMIN or {caller.name} == service.read(snapshots.owners, found)
    data = (storage.fetch if is_sole_owner else publishable)(service.artifacts, found.hash)
    return Response(data, headers=attachment(f"code-{found.hash[:12]}", ".zip"), media_type=ZIP)


@router.delete("/{code}", status_code=204)
def delete_code(code: Hash, service: ServiceDep, caller: CallerDep) -> None:
    """For its owner. Its runs keep their results, and must have ended."""
    service.free(operations.delete, service.artifacts, caller, code)
