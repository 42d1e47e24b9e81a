"""Commands that take results out."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Optional

import typer

from critlab.cli.output import AsJson, save, show
from critlab.cli.runs import connect
from critlab.errors import InvalidInput

app = typer.Typer()

Which = Annotated[Literal["best", "final"], typer.Option(help="By evaluation return, or the last.")]
Metric = Annotated[Optional[str], typer.Option(help="By default that of the study's objective.")]
Goal = Annotated[Optional[str], typer.Option(help="maximize or minimize.")]
Score = Annotated[Optional[str], typer.Option(help="final_mean, auc, steps_to or mean_of_max.")]
Threshold = Annotated[Optional[str], typer.Option(help="What steps_to waits for.")]
Baseline = Annotated[Optional[str], typer.Option(help="Compare everything with this label.")]
Output = Annotated[Optional[Path], typer.Option("--output", "-o", help="The file to write.")]

Others = Annotated[
    Optional[list[str]], typer.Argument(help="Other studies, whose runs are compared with its own.")
]
Envs = Annotated[Optional[list[str]], typer.Option(help="Only this task. May be repeated.")]
Methods = Annotated[Optional[list[str]], typer.Option(help="Only this method. May be repeated.")]
Hidden = Annotated[Optional[list[str]], typer.Option(help="Not this method. May be repeated.")]
Format = Literal[
    "points",
    "html",
    "text",
    "markdown",
    "csv",
    "latex",
    "latex-wide",
    "pdf",
    "svg",
    "png",
    "bundle",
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
    score: Score = None,
    goal: Goal = None,
    threshold: Threshold = None,
    as_json: AsJson = False,
) -> None:
    """Print who wins and how each method stands, and then the table and every verdict."""
    options: dict[str, Any] = {"include": others, "env": env, "method": method, "hide": hide}
    options |= {"metric": metric, "goal": goal, "score": score, "threshold": threshold}
    options["baseline"] = baseline
    if as_json:
        show(connect().summary(study, **options), as_json, "")
    else:
        typer.echo(connect().export(study, "text", **options), nl=False)


def _figure_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Figures")


@app.command()
def export(
    study: str,
    others: Others = None,
    format: Annotated[
        Optional[Format], typer.Option(help="By default by the file's name, and else points.")
    ] = None,
    output: Output = None,
    env: Envs = None,
    method: Methods = None,
    hide: Hidden = None,
    metric: Metric = None,
    baseline: Baseline = None,
    score: Score = None,
    goal: Goal = None,
    threshold: Threshold = None,
    figure: Annotated[
        Optional[Literal["curves", "boxes", "verdicts", "aggregate", "influence"]],
        _figure_option("By default the curves."),
    ] = None,
    width: Annotated[str, _figure_option("column, page, or a number of inches.")] = "page",
    caption: Annotated[bool, _figure_option("Write the caption under the figure.")] = True,
    band: Annotated[
        Literal["std", "se", "ci", "minmax", "none"], _figure_option("Around the mean.")
    ] = "std",
    smoothing: Annotated[
        Optional[Literal["none", "window", "ema"]], _figure_option("Of the curves alone.")
    ] = None,
    window: Annotated[Optional[int], _figure_option("Points in the moving window; 10.")] = None,
    weight: Annotated[Optional[float], _figure_option("The weight of the EMA; 0.9.")] = None,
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
    options |= {"goal": goal, "threshold": threshold}
    options |= {"smoothing": smoothing or implied, "window": window, "weight": weight, "log": log}
    options |= {"seeds": seeds, "normalisation": normalisation, "figure": figure, "width": width}
    content: str | bytes = connect().export(study, kind, **options, caption=caption)
    if output:
        save(output, content.encode() if isinstance(content, str) else content)
    else:
        typer.echo(content, nl=False)


def _format_of(output: Optional[Path], asked: str | None) -> str:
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
    data = connect().policy_file(run, which)
    save(output or Path(f"{run}-{which}.safetensors"), data)
