"""The FastAPI app."""

import contextlib
import threading
from collections.abc import AsyncIterator, Callable
from functools import partial

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from critlab import migrations
from critlab.api import (
    access,
    catalogue,
    code,
    comparisons,
    external,
    files,
    imports,
    notifying,
    operations,
    pages,
    people,
    policies,
    runs,
    studies,
    work,
)
from critlab.api.responses import map_errors
from critlab.api.service import Service
from critlab.schemas.common import ErrorBody
from critlab.settings import VERSION, Settings
from critlab.store import room
from critlab.studies import reconciler, reuse
from critlab.studies.operations import disk

_PARTS = (
    runs,
    files,
    external,
    imports,
    policies,
    comparisons,
    studies,
    code,
    catalogue,
    people,
    work,
)


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)
    migrations.require_current(service.database)
    room.keep_reserve(service.database)
    # Each has a thread, so that a slow store or receiver holds up nothing else.
    periodic_tasks: list[Callable[[], None]] = [
        reconciler.Reconciler(service.database, settings).tick,
        partial(reuse.copy_due, service.database, service.artifacts, seconds=2),
        partial(disk.measure_due, service.database, service.artifacts),
        partial(room.keep_reserve, service.database),
        *notifying.periodic_tasks(service),
    ]

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        threads = [
            reconciler.repeat(task, reconciler.TICK_SECONDS, stop) for task in periodic_tasks
        ]
        yield
        stop.set()
        for thread in threads:
            thread.join(5)
        service.database.engine.dispose()

    app = FastAPI(
        title="critlab",
        version=VERSION,
        summary="Does this method really beat its baseline?",
        lifespan=lifespan,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        servers=[{"url": "../.."}],  # relative to the document, so that it holds behind a proxy
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    error = {"model": ErrorBody, "description": "The field, the cause and the fix."}
    bearer_scheme = [Depends(HTTPBearer(auto_error=False))]  # for the document; the Guard checks it
    api = APIRouter(
        prefix="/api/v1", responses={"4XX": error, 503: error}, dependencies=bearer_scheme
    )
    for part in _PARTS:
        api.include_router(part.router)
    app.mount("/static", StaticFiles(directory=pages.STATIC))  # first: routes are tried in turn
    app.include_router(api)
    app.include_router(operations.router)
    app.include_router(pages.router)
    app.add_middleware(access.Guard, service=service)
    map_errors(app)
    return app
