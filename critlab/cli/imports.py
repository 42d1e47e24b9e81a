"""Commands that bring in runs trained elsewhere."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Optional

import typer

from critlab.cli.output import AsJson, show, table
from critlab.cli.runs import connect
from critlab.errors import InvalidInput
from critlab.wording import plural

app = typer.Typer()

_MAPPING = "What the files mean, where the preview shows otherwise"
_NAMES_SHOWN = 8
_MEANINGS = ("step", "seed", "method", "task", "run", "eval/return", "train/return")


def _told(text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=_MAPPING)


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Log files, folders, archives or a bundle.")],
    study: Annotated[
        Optional[str], typer.Option(help="A new name makes the study. A bundle has its own.")
    ] = None,
    method: Annotated[Optional[str], typer.Option(help="Any label.")] = None,
    env: Annotated[Optional[str], typer.Option(help="The task's name.")] = None,
    seed: Annotated[
        Optional[int], typer.Option(help="Of a single run; else from the names.")
    ] = None,
    step_column: Annotated[Optional[str], _told("The column or tag of steps.")] = None,
    length_column: Annotated[
        Optional[str], _told("The one with each episode's length, to sum for the step.")
    ] = None,
    value_column: Annotated[Optional[str], _told("The one to take as eval/return.")] = None,
    train_column: Annotated[Optional[str], _told("The one to take as train/return.")] = None,
    seed_column: Annotated[Optional[str], _told("The one that tells the seeds apart.")] = None,
    method_column: Annotated[Optional[str], _told("The one that names the method.")] = None,
    env_column: Annotated[Optional[str], _told("The one that names the task.")] = None,
    settings: Annotated[
        Optional[list[str]], _told("Those that set arms apart, as in lr,tau.", metavar="NAMES")
    ] = None,
    ignore: Annotated[
        Optional[list[str]], _told("Those to skip, which set nothing apart.", metavar="NAMES")
    ] = None,
    step_interval: Annotated[
        Optional[str], _told("The steps between values, in files with none.", metavar="N")
    ] = None,
    step_scale: Annotated[
        Optional[str], _told("Multiply the steps, as where they count iterations.", metavar="N")
    ] = None,
    resumed: Annotated[
        bool, _told("Where steps go back, one training was resumed.", "--resumed")
    ] = False,
    split_seeds: Annotated[
        bool, _told("Where steps go back, another seed begins.", "--split-seeds")
    ] = False,
    same_tasks: Annotated[
        Optional[bool],
        _told("Whether tasks spelt nearly alike are one.", "--same-tasks/--other-tasks"),
    ] = None,
    decimal_mark: Annotated[Optional[str], _told("'.' or ',', if it is unclear.")] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show how the files are read, and store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import runs that were trained outside critlab."""
    if study is None and not any(path.suffix.lower() in (".zip", ".points") for path in paths):
        raise InvalidInput("The runs need a study to go into.", "Name one with --study.")
    client = connect()
    found = client.import_files(
        paths,
        study=study,
        method=method,
        env=env,
        seed=seed,
        step_column=step_column,
        length_column=length_column,
        value_column=value_column,
        train_column=train_column,
        seed_column=seed_column,
        method_column=method_column,
        env_column=env_column,
        settings=settings or (),
        ignore=ignore or (),
        step_interval=step_interval,  # type: ignore[arg-type]  # the server reads 5e3
        step_scale=step_scale,  # type: ignore[arg-type]
        resumed=resumed,
        split_seeds=split_seeds,
        same_tasks=same_tasks,
        decimal_mark=decimal_mark,
        preview=preview,
    )
    if preview:
        lines = _previewed(found, study or "a new study")
    else:
        lines = _imported(found, study or client.study(found["study_id"])["name"])
    show(found, as_json, "\n".join(lines))


def _account(uses: list[dict[str, Any]]) -> list[str]:
    """A line for each thing that columns were read as, and for each reason to skip them."""
    alike: dict[str, list[dict[str, Any]]] = {}
    for use in uses:
        if not use["read_as"]:
            start = f"Skipped ({use['why'].rstrip('.')})"
        elif use["read_as"] == use["column"] and use["column"] not in _MEANINGS:
            start = "Kept by name"
        else:
            start = f"Read as {use['read_as']}"
        alike.setdefault(start, []).append(use)
    lines = []
    for start, each in alike.items():
        names = list(dict.fromkeys(map(_named, each)))
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        values = sum(use["values"] or 0 for use in each)
        count = f" ({plural(values, 'value')})" if values else ""
        lines.append(f"{start}: {', '.join(names[:_NAMES_SHOWN])}{more}{count}")
    return lines


def _named(use: dict[str, Any]) -> str:
    others = f" and {plural(use['files'] - 1, 'other file')}" if use["files"] > 1 else ""
    return str(use["column"] or use["file"] + others)


def _imported(found: dict[str, Any], study: str) -> list[str]:
    runs, points = plural(len(found["run_ids"]), "run"), plural(found["points"], "point")
    text = f"Imported {runs} with {points} into {study}."
    text += f" {found['already_there']} were already there." if found["already_there"] else ""
    undo = [f"To undo it: critlab undo-import {found['id']}"] if found["id"] else []
    return [text, *_account(found["account"]), *found["notices"], *undo]


def _arm(run: dict[str, Any]) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in run.get("config", {}).items())
    return f"{run['method']} ({settings})" if settings else str(run["method"])


def _previewed(found: dict[str, Any], study: str) -> list[str]:
    head = ("run", "method", "task", "seed", "score", "step column", "steps", "files")
    rows = [
        (
            run["name"],
            _arm(run),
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
    return [table(head, rows), *_account(found["account"]), *found["notices"], end]


@app.command("imports")
def list_imports(
    study: Annotated[Optional[str], typer.Option(help="Only this study's.")] = None,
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
