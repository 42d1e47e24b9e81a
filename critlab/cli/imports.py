"""Commands that bring in runs trained elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from critlab.cli.output import AsJson, show
from critlab.cli.runs import connect

app = typer.Typer()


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
