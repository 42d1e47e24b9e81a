"""Routes that import log files."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Form, Path, Request, Response, UploadFile
from fastapi.routing import APIRoute

from critlab import limits
from critlab.api.service import TEXT, CallerDep, Filter, Limit, ServiceDep
from critlab.importers.assembly import read_runs
from critlab.schemas.common import Page
from critlab.schemas.outside import Import, Imported, ImportedRun, ImportOptions, ImportPreview
from critlab.studies import imports


class ManyFiles(APIRoute):
    """FastAPI would parse the form with Starlette's limit of 1,000 files."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def parse_then_handle(request: Request) -> Response:
            async with request.form(max_files=limits.FILES_PER_IMPORT):
                return await handle(request)

        return parse_then_handle


router = APIRouter(prefix="/imports", tags=["outside runs"], route_class=ManyFiles)


class Upload(ImportOptions):
    files: list[UploadFile]

    def read(self) -> tuple[list[ImportedRun], list[str]]:
        return read_runs([(each.filename or "upload", each.file) for each in self.files], self)


UploadForm = Annotated[Upload, Form(media_type="multipart/form-data")]


@router.post("", status_code=201)
def import_files(upload: UploadForm, service: ServiceDep, caller: CallerDep) -> Imported:
    """Import all of the files, or none. A file's name may hold folders, which tell runs apart."""
    return imports.store(service.database, caller, *upload.read())


@router.post("/preview")
def preview_import(upload: UploadForm, service: ServiceDep, caller: CallerDep) -> ImportPreview:
    """What the same request to `/imports` would store, and what it would skip."""
    found, notices = upload.read()
    return service.read(imports.preview, caller, found, notices)


@router.get("")
def list_imports(service: ServiceDep, study: Filter = None, limit: Limit = 200) -> Page[Import]:
    """The newest that can be undone."""
    return service.read(imports.list_imports, study, limit)


@router.delete("/{imported}", status_code=204)
def undo_import(
    imported: Annotated[str, Path(pattern=TEXT, description="The import's id.")],
    service: ServiceDep,
    caller: CallerDep,
) -> None:
    """Remove the runs that it added, and the study too if it made that and nothing is left."""
    imports.undo(service.database, caller, imported)
