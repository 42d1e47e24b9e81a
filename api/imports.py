"""The route that imports log files."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from critlab.api.service import ServiceDep
from critlab.importers.assembly import read_runs
from critlab.schemas.outside import Imported, ImportOptions
from critlab.store import external

router = APIRouter(tags=["outside runs"])


class Upload(ImportOptions):
    files: list[UploadFile]


@router.post("/imports", status_code=201)
def import_files(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")], service: ServiceDep
) -> Imported:
    """Import all of the files, or none. A file's name may hold folders, which tell runs apart."""
    files = [(file.filename or "upload", file.file.read()) for file in upload.files]
    logs, notices = read_runs(files, upload)
    with service.database.write() as connection:
        study, added = external.add_imported(connection, upload.study, logs)
    return Imported(
        study_id=study,
        run_ids=list(added),
        already_there=len(logs) - len(added),
        points=sum(len(series.steps) for log in added.values() for series in log.metrics.values()),
        notices=notices,
    )
