"""Routes that compare runs: the same ones for a study and for runs picked by hand."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from critlab.api.responses import attachment
from critlab.api.selection import Options, Selection
from critlab.api.service import TEXT, ServiceDep, StudyKey
from critlab.schemas.comparisons import Aggregate, Summary
from critlab.web import tables

Format = Literal["points", "html", "markdown", "csv", "latex"]

_TABLES = {
    "markdown": (tables.as_markdown, ".md", "text/markdown"),
    "csv": (tables.as_csv, "-table.csv", "text/csv"),
    "latex": (tables.as_latex, ".tex", "text/x-tex"),
}
_PARTS: dict[str, tuple[Callable[[Selection], Any], Any, str | None]] = {
    "summary": (Selection.summary, Summary, "Scores and verdicts."),
    "aggregate": (Selection.aggregate, Aggregate, "IQM, probability of improvement, profiles."),
    "curves": (Selection.curves, None, "Learning curves, as a Plotly figure."),
    "boxes": (Selection.boxes, None, "Box plots of each seed's peak, as a Plotly figure."),
    # The dashboard's own, which may change.
    "_page": (Selection.page, None, None),
    "_across": (Selection.across_tasks, None, None),
}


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


def _router(prefix: str, name: str, picker: Callable[..., Any]) -> APIRouter:
    router = APIRouter(prefix=prefix, tags=["comparisons"])

    async def select(
        service: ServiceDep,
        which: Annotated[str | Sequence[str], Depends(picker)],
        options: Annotated[Options, Depends(_options)],
    ) -> Selection:
        return Selection(service.database, which, options)

    def add(part: str, compute: Callable[[Selection], Any], model: Any, text: str | None) -> None:
        @router.get(
            f"/{part}",
            name=f"{name}_{part}",
            response_model=model,
            description=text,
            include_in_schema=text is not None,
        )
        async def answer(
            request: Request, service: ServiceDep, chosen: Annotated[Selection, Depends(select)]
        ) -> Response:
            return await service.cache.answer(request, chosen.state, lambda: compute(chosen))

    for part, details in _PARTS.items():
        add(part, *details)

    @router.get("/export", name=f"{name}_export", response_class=Response)
    def export(
        chosen: Annotated[Selection, Depends(select)], format: Annotated[Format, Depends(_format)]
    ) -> Response:
        """Every point as CSV, a report in one HTML file, or the table."""
        groups = chosen.groups  # read now, so that an error comes before the first byte
        if format == "points":
            headers = attachment(chosen.title, ".csv")
            return StreamingResponse(chosen.points_csv(groups), 200, headers, "text/csv")
        if format == "html":
            return Response(chosen.report(), 200, attachment(chosen.title, ".html"), "text/html")
        write, suffix, kind = _TABLES[format]
        return Response(write(chosen.summary()), 200, attachment(chosen.title, suffix), kind)

    return router


router = APIRouter()
router.include_router(_router("/studies/{study:path}", "study", _of_study))
router.include_router(_router("/compare", "compare", _of_runs))
