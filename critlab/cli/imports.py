"""Commands that bring in runs trained elsewhere."""

from pathlib import Path
from typing import Annotated, Any

import typer

from critlab.cli.output import AsJson, show, table
from critlab.cli.runs import connect
from critlab.errors import InvalidInput
from critlab.wording import plural

app = typer.Typer()


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Log files, folders of them, or a bundle.")],
    study: Annotated[
        str | None, typer.Option(help="A new name makes the study. A bundle has its own.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="Any label.")] = None,
    env: Annotated[str | None, typer.Option(help="The task's name.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of a single run; else from the names.")] = None,
    step_interval: Annotated[str | None, typer.Option(help="For files with no steps.")] = None,
    step_column: Annotated[str | None, typer.Option(help="The column of steps.")] = None,
    value_column: Annotated[
        str | None, typer.Option(help="The one to take as eval/return.")
    ] = None,
    decimal_mark: Annotated[str | None, typer.Option(help="'.' or ',', if it is unclear.")] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show how the files are read, and store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import runs that were trained elsewhere."""
    from critlab.importers.bundle import is_bundle

    if study is None and not any(map(is_bundle, paths)):
        raise InvalidInput("The runs need a study to go into.", "Name one with --study.")
    client = connect()
    found = client.import_files(
        paths,
        study=study,
        method=method,
        env=env,
        seed=seed,
        step_interval=step_interval,  # type: ignore[arg-type]  # the server reads 5e3
        step_column=step_column,
        value_column=value_column,
        decimal_mark=decimal_mark,
        preview=preview,
    )
    if preview:
        lines = _previewed(found, study or "a new study")
    else:
        lines = _imported(found, study or client.study(found["study_id"])["name"])
    show(found, as_json, "\n".join(lines))


def _imported(found: dict[str, Any], study: str) -> list[str]:
    runs, points = plural(len(found["run_ids"]), "run"), plural(found["points"], "point")
    text = f"Imported {runs} with {points} into {study}."
    text += f" {found['already_there']} were already there." if found["already_there"] else ""
    undo = [f"To undo it: critlab undo-import {found['id']}"] if found["id"] else []
    return [text, *found["notices"], *undo]


def _previewed(found: dict[str, Any], study: str) -> list[str]:
    head = ("run", "method", "task", "seed", "score", "step column", "steps", "files")
    rows = [
        (
            run["name"],
            run["method"],
            run["env"],
            "already there" if run["already_there"] else run["seed"],
            f"{run['score_column']} as {run['score']}" if run["score"] else "none",
            run["step_column"],
            f"{run['first_step']:,} to {run['last_step']:,}",
            len(run["files"]),
        )
        for run in found["runs"]
    ]
    new = sum(not run["already_there"] for run in found["runs"])
    end = f"Nothing was stored. Without --preview, this adds {plural(new, 'run')} to {study}."
    return [table(head, rows), *found["notices"], end]


@app.command("imports")
def list_imports(
    study: Annotated[str | None, typer.Option(help="Only this study's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the imports that can be undone."""
    found = connect().imports(study)
    rows = [(each["id"], each["study"], each["runs"], each["created_at"]) for each in found]
    show(found, as_json, table(("id", "study", "runs", "imported"), rows))


@app.command("undo-import")
def undo_import(
    imported: Annotated[str, typer.Argument(metavar="ID", help="As `critlab imports` lists it.")],
) -> None:
    """Remove the runs that an import added."""
    connect().undo_import(imported)
    print(f"Undid import {imported}.")
