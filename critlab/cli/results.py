"""Commands that bring results in and take them out."""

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
    from critlab.schemas import Summary
    from critlab.web import tables

    found = connect().summary(study, metric=metric, baseline=baseline, score=score)
    summary = Summary.model_validate(found)
    parts = [table(tables.HEAD, tables.cells(summary)), *tables.sentences(summary)]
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


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Log files, or folders of them.")],
    study: Annotated[str, typer.Option(help="A new name makes the study.")],
    method: Annotated[str | None, typer.Option(help="Any label.")] = None,
    env: Annotated[str | None, typer.Option(help="The task's name.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of a single run; else from the names.")] = None,
    step_interval: Annotated[str | None, typer.Option(help="For files with no steps.")] = None,
    step_column: Annotated[str | None, typer.Option(help="The column of steps.")] = None,
    value_column: Annotated[
        str | None, typer.Option(help="The one to take as eval/return.")
    ] = None,
    decimal_mark: Annotated[str | None, typer.Option(help="'.' or ',', if it is unclear.")] = None,
    as_json: AsJson = False,
) -> None:
    """Import runs that were trained elsewhere."""
    found = connect().import_files(
        paths,
        study=study,
        method=method,
        env=env,
        seed=seed,
        step_interval=step_interval,  # type: ignore[arg-type]  # the server reads 5e3
        step_column=step_column,
        value_column=value_column,
        decimal_mark=decimal_mark,
    )
    text = f"Imported {len(found['run_ids'])} runs with {found['points']:,} points into {study}."
    text += f" {found['already_there']} were already there." if found["already_there"] else ""
    show(found, as_json, "\n".join([text, *found["notices"]]))


@app.command()
def policy(run: str, which: Which = "best", output: Output = None) -> None:
    """Download a run's policy, for critlab.load_policy."""
    data = connect().policy(run, which).to_bytes()
    save(output or Path(f"{run}-{which}.safetensors"), data)
