"""The dashboard's files, the API's docs, and small parts of its pages. Nothing comes from a CDN."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from critlab.api.service import RunId, ServiceDep
from critlab.comparison.plotted import CLOCKS, CurveOptions
from critlab.comparison.styles import colours
from critlab.reports.plotly import figures
from critlab.reports.plotly.panels import Figure
from critlab.series import RETURN, SYSTEM, TRAIN_RETURN
from critlab.store import lists, metrics, runs, studies
from critlab.studies.views import run_view

STATIC = Path(str(files("critlab.web") / "static"))
_PANELS = 60

router = APIRouter(include_in_schema=False)


@router.get("/")
def dashboard() -> FileResponse:
    return FileResponse(STATIC / "index.html")


@router.get("/docs")
def api_docs() -> FileResponse:
    return FileResponse(STATIC / "docs.html")


@router.get("/api/v1/runs/{run}/_figure")
async def run_figure(
    run: RunId,
    request: Request,
    service: ServiceDep,
    options: Annotated[CurveOptions, Query()],
) -> Response:
    def state() -> int:
        with service.database.read() as connection:
            return int(runs.get(connection, run).revision)

    def draw() -> Figure:
        with service.database.read() as connection:
            view = run_view(connection, run)
            names = [name for name in view.metrics if name not in CLOCKS.values()]
            names.sort(
                key=lambda name: (name != RETURN, name != TRAIN_RETURN, name.startswith(SYSTEM))
            )
            found = metrics.read_run(connection, run, names[:_PANELS])
        colour = colours([view.method])[view.method]
        return figures.one_run({n: found[n] for n in names if n in found}, colour, options)

    return await service.cache.answer(request, state, draw)


@router.get("/api/v1/_choices")
def choices(service: ServiceDep) -> dict[str, list[str]]:
    return service.read(lists.methods_and_tasks)


@router.get("/api/v1/_notes/{kind}/{key}")
def notes(kind: Literal["studies", "runs"], key: RunId, service: ServiceDep) -> dict[str, str]:
    """As HTML. The notes' own HTML stays text, no link runs a script, and no image is fetched."""
    from markdown_it import MarkdownIt

    with service.database.read() as connection:
        text = (studies.get if kind == "studies" else runs.get)(connection, key).notes
    return {"html": MarkdownIt("js-default", {"breaks": True}).disable("image").render(text)}
