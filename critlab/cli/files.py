"""Commands for the files that runs keep."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Optional

import typer
from rich.filesize import decimal

from critlab.cli.output import AsJson, show, table
from critlab.cli.runs import connect
from critlab.errors import InvalidInput, NotFound
from critlab.wording import plural

app = typer.Typer()


@app.command()
def files(
    run: Annotated[str, typer.Argument(help="A run's id.")],
    patterns: Annotated[
        Optional[list[str]], typer.Argument(help="Only these, written as in .gitignore.")
    ] = None,
    output: Annotated[
        Optional[Path], typer.Option("--output", "-o", help="Download them into this folder.")
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete them from the service.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """List, download or delete the files that a run has kept."""
    if delete and not patterns:
        raise InvalidInput("--delete needs a pattern.", "Give '*' for all the files.")
    client = connect()
    found = client.files(run, output, patterns=patterns or ())
    if patterns and not found:
        raise NotFound(f"No file of run {run} matches.", f"`critlab files {run}` lists them.")
    rows = [(each["path"], decimal(each["bytes"])) for each in found]
    show(found, as_json, table(("file", "size"), rows) if rows else "No files.")
    count = plural(len(found), "file")
    if output and found:
        typer.echo(f"Wrote {count} to {output}", err=True)
    if delete:
        if not yes and not typer.confirm(f"Delete {count} for good?", err=True):
            raise InvalidInput("Nothing was deleted.")
        for each in found:
            client.delete_file(run, each["path"])
        typer.echo(f"Deleted {count}.", err=True)
