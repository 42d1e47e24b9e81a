"""The FastAPI app."""

import contextlib
import threading
from collections.abc import AsyncIterator

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles

from critlab import migrations
from critlab.api import (
    access,
    catalogue,
    code,
    comparisons,
    external,
    imports,
    operations,
    pages,
    policies,
    runs,
    studies,
)
from critlab.api.responses import map_errors
from critlab.api.service import Service
from critlab.schemas.common import ErrorBody
from critlab.settings import VERSION, Settings
from critlab.studies import reconciler


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)
    migrations.require_current(service.database)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        tick = reconciler.Reconciler(service.database, settings).tick
        thread = reconciler.repeat(tick, reconciler.TICK_SECONDS, stop)
        yield
        stop.set()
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
    api = APIRouter(prefix="/api/v1", responses={"4XX": error, 503: error})
    for part in (runs, external, imports, policies, comparisons, studies, code, catalogue, access):
        api.include_router(part.router)
    app.include_router(api)
    app.include_router(operations.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    app.add_middleware(access.Guard, settings=settings)
    map_errors(app)
    return app
