"""Routes that compare runs: the same ones for a study and for runs picked by hand."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from critlab.api.cache import MAX_COOLDOWN
from critlab.api.responses import attachment
from critlab.api.service import TEXT, Service, ServiceDep, StudyKey
from critlab.code.publishing import publishable
from critlab.comparison.selection import Selection
from critlab.comparison.view import Options, View
from critlab.errors import InvalidInput
from critlab.reports import bundle, exports
from critlab.reports.exports import FigureName, Format, Layout
from critlab.reports.plotly import figures
from critlab.schemas.comparisons import Aggregate, Summary
from critlab.studies.operations import bundles
from critlab.web import page, workspace

_PARTS: dict[str, tuple[Callable[[View], Any], Any, str | None]] = {
    "summary": (View.summary, Summary, "Scores and verdicts."),
    "aggregate": (View.aggregate, Aggregate, "IQM, probability of improvement, profiles."),
    "curves": (
        lambda view: figures.with_legend(figures.curves(view, view.plotted_curves())),
        None,
        "Learning curves, as a Plotly figure.",
    ),
    "boxes": (
        lambda view: figures.with_legend(figures.boxes(view)),
        None,
        "Box plots of each seed's score, as a Plotly figure.",
    ),
    # The dashboard's own, which may change.
    "_page": (page.page, None, None),
    "_across": (page.across_tasks, None, None),
    "_workspace": (workspace.outline, None, None),
    "_panel": (workspace.panel, None, None),
    "_media": (workspace.media, None, None),
}
_MAX_COOLDOWNS = {"_across": 2.5}  # which a page asks for only every five seconds


async def _options(options: Annotated[Options, Query()]) -> Options:
    return options


async def _of_study(study: StudyKey) -> str:
    return study


async def _of_runs(
    runs: Annotated[
        str, Query(pattern=TEXT, min_length=1, description="Ids, with commas between.")
    ],
) -> list[str]:
    return [run.strip() for run in runs.split(",") if run.strip()]


async def _format(format: Format = "points") -> Format:
    return format


async def _layout(
    figure: Annotated[FigureName, Query(description="For pdf, svg and png.")] = "curves",
    width: Annotated[
        str, Query(description="Of a figure: column, page, or a number of inches.")
    ] = "page",
    caption: Annotated[bool, Query(description="Whether it stands under the figure.")] = True,
) -> Layout:
    return Layout(figure, exports.inches(width), caption)


def _bundle(service: Service, view: View, layout: Layout) -> exports.Export:
    if view.source.included or not view.source.is_study:
        fix = "Export each study by itself, and compare them where they are imported."
        raise InvalidInput("A bundle holds one whole study.", fix, field="format")
    manifest = service.read(bundles.describe, view.source.title)
    return bundle.export(view, manifest, partial(publishable, service.artifacts), layout)


def _router(prefix: str, name: str, picker: Callable[..., Any]) -> APIRouter:
    router = APIRouter(prefix=prefix, tags=["comparisons"])

    async def select(
        request: Request,
        service: ServiceDep,
        which: Annotated[str | Sequence[str], Depends(picker)],
        options: Annotated[Options, Depends(_options)],
    ) -> View:
        is_the_dashboard = request.url.path.rpartition("/")[2].startswith("_")
        return View(Selection(service.database, which, options.include, is_the_dashboard), options)

    def add(part: str, compute: Callable[[View], Any], model: Any, text: str | None) -> None:
        @router.get(
            f"/{part}",
            name=f"{name}_{part}",
            response_model=model,
            description=text,
            include_in_schema=text is not None,
        )
        async def answer(
            request: Request,
            service: ServiceDep,
            view: Annotated[View, Depends(select)],
        ) -> Response:
            cooldown = _MAX_COOLDOWNS.get(part, MAX_COOLDOWN)
            return await service.cache.answer(
                request, view.source.state, lambda: compute(view), cooldown
            )

    for part, details in _PARTS.items():
        add(part, *details)

    @router.get("/export", name=f"{name}_export", response_class=Response)
    def export(
        service: ServiceDep,
        view: Annotated[View, Depends(select)],
        format: Annotated[Format, Depends(_format)],
        layout: Annotated[Layout, Depends(_layout)],
    ) -> Response:
        """The points, a report, a table, a figure, or a bundle of them all."""
        content, suffix, media_type = (
            _bundle(service, view, layout)
            if format == "bundle"
            else exports.export(view, format, layout)
        )
        return StreamingResponse(content, 200, attachment(view.title, suffix), media_type)

    return router


router = APIRouter()
router.include_router(_router("/studies/{study:path}", "study", _of_study))
router.include_router(_router("/compare", "compare", _of_runs))
