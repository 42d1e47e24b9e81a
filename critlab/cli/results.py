"""Commands that take results out."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from critlab.cli.output import AsJson, save, show, table
from critlab.cli.runs import connect
from critlab.errors import InvalidInput

app = typer.Typer()

Which = Annotated[Literal["best", "final"], typer.Option(help="By evaluation return, or the last.")]
Metric = Annotated[str | None, typer.Option(help="By default eval/return.")]
Baseline = Annotated[str | None, typer.Option(help="Compare everything with this label.")]
Score = Annotated[
    Literal["mean_of_max", "final_mean"], typer.Option(help="What the verdicts test.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")]

Others = Annotated[
    list[str] | None, typer.Argument(help="Other studies, whose runs are compared with its own.")
]
Envs = Annotated[list[str] | None, typer.Option(help="Only this task. May be repeated.")]
Methods = Annotated[list[str] | None, typer.Option(help="Only this method. May be repeated.")]
Hidden = Annotated[list[str] | None, typer.Option(help="Not this method. May be repeated.")]
Format = Literal[
    "points", "html", "markdown", "csv", "latex", "latex-wide", "pdf", "svg", "png", "bundle"
]

_TEXTS = {".html": "html", ".htm": "html", ".md": "markdown", ".tex": "latex"}
_FILES = {".pdf": "pdf", ".svg": "svg", ".png": "png", ".zip": "bundle"}
# A name that promises one of these would be a lie on a file of CSV.
_NOT_WRITTEN = re.compile(
    r"\.(jpe?g|gif|tiff?|webp|bmp|e?ps|pgf|svgz|xlsx?|ods|docx?|pptx?|json|parquet|np[yz]|pkl|h5"
    r"|t?gz|tar|bz2|xz|7z)"
)


@app.command()
def compare(
    study: str,
    others: Others = None,
    env: Envs = None,
    method: Methods = None,
    hide: Hidden = None,
    metric: Metric = None,
    baseline: Baseline = None,
    score: Score = "mean_of_max",
    as_json: AsJson = False,
) -> None:
    """Print how each method stands, and then the table and every verdict."""
    from critlab.reports import tables, terminal
    from critlab.schemas.comparisons import Summary

    shown = {"include": others, "env": env, "method": method, "hide": hide}
    found = connect().summary(study, **shown, metric=metric, baseline=baseline, score=score)
    summary = Summary.model_validate(found)
    parts = [*terminal.answers(summary), table(tables.HEAD, tables.cells(summary))]
    parts += ["\n  - ".join([text, *warnings]) for text, warnings in tables.findings(summary)]
    show(found, as_json, "\n\n".join(parts))


def _figure_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Figures")


@app.command()
def export(
    study: str,
    others: Others = None,
    format: Annotated[
        Format | None, typer.Option(help="By default by the file's name, and else points.")
    ] = None,
    output: Output = None,
    env: Envs = None,
    method: Methods = None,
    hide: Hidden = None,
    metric: Metric = None,
    baseline: Baseline = None,
    score: Score = "mean_of_max",
    figure: Annotated[
        Literal["curves", "boxes", "verdicts", "aggregate", "influence"] | None,
        _figure_option("By default the curves."),
    ] = None,
    width: Annotated[str, _figure_option("column, page, or a number of inches.")] = "page",
    caption: Annotated[bool, _figure_option("Write the caption under the figure.")] = True,
    band: Annotated[
        Literal["std", "se", "ci", "minmax", "none"], _figure_option("Around the mean.")
    ] = "std",
    smoothing: Annotated[
        Literal["none", "window", "ema"] | None, _figure_option("Of the curves alone.")
    ] = None,
    window: Annotated[int | None, _figure_option("Points in the moving window; 10.")] = None,
    weight: Annotated[float | None, _figure_option("The weight of the EMA; 0.9.")] = None,
    x: Annotated[Literal["steps", "updates", "time"], _figure_option("The x axis.")] = "steps",
    seeds: Annotated[bool, _figure_option("Also draw each seed.")] = False,
    log: Annotated[bool, _figure_option("A logarithmic y axis.")] = False,
    normalisation: Annotated[
        Literal["baseline", "none"], _figure_option("Of the aggregate.")
    ] = "baseline",
) -> None:
    """Export a study's points, report, table, figures or bundle."""
    kind = _format_of(output, format)
    if figure and kind not in ("pdf", "svg", "png"):
        raise InvalidInput(f"The format {kind} is no figure.", "Write to a .pdf, .svg or .png.")
    if kind in ("pdf", "png", "bundle") and not output and sys.stdout.isatty():
        raise InvalidInput(f"A terminal cannot show the format {kind}.", "Name a file with -o.")
    implied = "window" if window is not None else "ema" if weight is not None else None
    options: dict[str, Any] = {"include": others, "env": env, "method": method, "hide": hide}
    options |= {"metric": metric, "baseline": baseline, "score": score, "band": band, "x": x}
    options |= {"smoothing": smoothing or implied, "window": window, "weight": weight, "log": log}
    options |= {"seeds": seeds, "normalisation": normalisation, "figure": figure, "width": width}
    content: str | bytes = connect().export(study, kind, **options, caption=caption)
    if output:
        save(output, content.encode() if isinstance(content, str) else content)
    else:
        typer.echo(content, nl=False)


def _format_of(output: Path | None, asked: str | None) -> str:
    suffix = output.suffix.lower() if output else ""
    kind = asked or (_TEXTS | _FILES).get(suffix, "points")
    if _NOT_WRITTEN.fullmatch(suffix):
        fix = f"Name the file .csv, {', '.join(_TEXTS | _FILES)}."
        raise InvalidInput(f"critlab writes no {suffix} files.", fix)
    if suffix and (suffix in _FILES or kind in _FILES.values()) and _FILES.get(suffix) != kind:
        raise InvalidInput(f"The format {kind} is no {suffix} file.", "Leave out --format.")
    return kind


@app.command()
def policy(run: str, which: Which = "best", output: Output = None) -> None:
    """Download a run's policy, for critlab.load_policy."""
    data = connect().policy(run, which).to_bytes()
    save(output or Path(f"{run}-{which}.safetensors"), data)
