"""Commands that take results out."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from critlab.cli.output import AsJson, save, show, table
from critlab.cli.runs import connect

app = typer.Typer()

Which = Annotated[Literal["best", "final"], typer.Option(help="By evaluation return, or the last.")]
Metric = Annotated[str | None, typer.Option(help="By default eval/return.")]
Baseline = Annotated[str | None, typer.Option(help="Compare everything with this label.")]
Score = Annotated[
    Literal["mean_of_max", "final_mean"], typer.Option(help="What the verdicts test.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")]

_FORMATS = {".html": "html", ".md": "markdown", ".tex": "latex"}


@app.command()
def compare(
    study: str,
    metric: Metric = None,
    baseline: Baseline = None,
    score: Score = "mean_of_max",
    as_json: AsJson = False,
) -> None:
    """Print a study's table and verdicts."""
    from critlab.schemas.comparisons import Summary
    from critlab.web import tables

    found = connect().summary(study, metric=metric, baseline=baseline, score=score)
    summary = Summary.model_validate(found)
    parts = [table(tables.HEAD, tables.cells(summary))]
    parts += ["\n  - ".join([text, *warnings]) for text, warnings in tables.findings(summary)]
    show(found, as_json, "\n\n".join(parts))


@app.command()
def export(
    study: str,
    format: Annotated[
        Literal["points", "html", "markdown", "csv", "latex"] | None,
        typer.Option(
            help="Every point as CSV, a report, or the table. By default, by the file's name."
        ),
    ] = None,
    output: Output = None,
    metric: Metric = None,
    baseline: Baseline = None,
    score: Score = "mean_of_max",
) -> None:
    """Export a study's points, its report or its table."""
    kind = format or _FORMATS.get(output.suffix.lower() if output else "", "points")
    text = connect().export(study, kind, metric=metric, baseline=baseline, score=score)
    if output:
        save(output, text.encode())
    else:
        print(text, end="")


@app.command()
def policy(run: str, which: Which = "best", output: Output = None) -> None:
    """Download a run's policy, for critlab.load_policy."""
    data = connect().policy(run, which).to_bytes()
    save(output or Path(f"{run}-{which}.safetensors"), data)
