"""Routes that import log files."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Form, Path, Request, Response, UploadFile
from fastapi.routing import APIRoute
from pydantic import Field

from critlab import limits
from critlab.api.service import TEXT, CallerDep, Filter, Limit, Service, ServiceDep
from critlab.errors import InvalidInput
from critlab.importers.assembly.runs import read_runs
from critlab.importers.bundle import Bundle, holds_a_manifest, is_bundle
from critlab.schemas.common import Page
from critlab.schemas.outside import (
    Import,
    Imported,
    ImportOptions,
    ImportPreview,
    LogOptions,
    ReadFiles,
)
from critlab.spec.values import Name, parse
from critlab.studies.operations import bundles, imports


class ManyFiles(APIRoute):
    """FastAPI would parse the form with Starlette's limit of 1,000 files."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def parse_then_handle(request: Request) -> Response:
            async with request.form(max_files=limits.FILES_PER_IMPORT):
                return await handle(request)

        return parse_then_handle


router = APIRouter(prefix="/imports", tags=["outside runs"], route_class=ManyFiles)


class Upload(LogOptions):
    files: list[UploadFile]
    study: Name | None = Field(
        None, description="Its name or id. A new name makes the study. A bundle has its own."
    )

    def bundle(self) -> Bundle | None:
        zips = (each for each in self.files if is_bundle(each.filename or ""))
        # With no study to go into, a zip can only be meant as a bundle.
        if not (bundles := [e for e in zips if self.study is None or holds_a_manifest(e.file)]):
            return None
        if len(self.files) > 1:
            raise InvalidInput(f"{bundles[0].filename} is not alone.", "Import a bundle by itself.")
        bundle = Bundle(str(bundles[0].filename), bundles[0].file)
        for field in self.model_dump(include=set(LogOptions.model_fields), exclude_defaults=True):
            raise InvalidInput("A bundle says this itself.", "Leave it out.", field=field)
        return bundle

    def logs(self, service: Service) -> ReadFiles:
        if self.study is None:
            raise InvalidInput("The runs need a study to go into.", "Name one with --study.")
        options = parse(ImportOptions, self.model_dump(exclude={"files"}, exclude_none=True))
        files = [(each.filename or "upload", each.file) for each in self.files]
        return read_runs(files, options, service.read(imports.tasks_of, self.study))


UploadForm = Annotated[Upload, Form(media_type="multipart/form-data")]


@router.post("", status_code=201)
def import_files(upload: UploadForm, service: ServiceDep, caller: CallerDep) -> Imported:
    """Import all of the files, or none. A file's name may hold folders, which tell runs apart."""
    if bundle := upload.bundle():
        name = upload.study or bundle.manifest.name
        return bundles.restore(service.database, service.artifacts, caller, bundle, name)
    return imports.store(service.database, caller, upload.logs(service))


@router.post("/preview")
def preview_import(upload: UploadForm, service: ServiceDep, caller: CallerDep) -> ImportPreview:
    """What the same request to `/imports` would store, and what it would skip."""
    if bundle := upload.bundle():
        return service.read(bundles.preview, caller, bundle, upload.study or bundle.manifest.name)
    return service.read(imports.preview, caller, upload.logs(service))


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
