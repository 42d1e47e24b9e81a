"""Commands that look after a study's arms."""

from __future__ import annotations

from typing import Annotated, Optional

import typer

from critlab.cli.output import AsJson, show, table
from critlab.cli.runs import connect, preview_text, status_text
from critlab.errors import InvalidInput
from critlab.spec_text import listed

app = typer.Typer()

StudyKey = Annotated[str, typer.Argument(help="The study's name or id.")]
Preview = Annotated[bool, typer.Option("--preview", help="Only say what it would queue.")]


def _split_lists(given: list[str] | None) -> list[str] | None:
    return [item for text in given for item in listed(text)] if given else None


@app.command()
def add(
    study: StudyKey,
    seeds: Annotated[
        Optional[str],
        typer.Option(help="How many there should be in all, or a list such as [7, 8]."),
    ] = None,
    envs: Annotated[Optional[list[str]], typer.Option("--envs", "--env", help="Tasks.")] = None,
    methods: Annotated[
        Optional[list[str]], typer.Option("--methods", "--method", help="Labels such as SAC-MC.")
    ] = None,
    preview: Preview = False,
    as_json: AsJson = False,
) -> None:
    """Add seeds or tasks to every arm of a study, or methods to the study."""
    if not (seeds or envs or methods):
        raise InvalidInput("There is nothing to add.", "Give --seeds, --envs or --methods.")
    more = {"envs": _split_lists(envs), "methods": _split_lists(methods)}
    found = connect().add(study, seeds=seeds, preview=preview, **more)
    show(found, as_json, preview_text(found) if preview else status_text(found))


@app.command()
def confirm(study: StudyKey, preview: Preview = False, as_json: AsJson = False) -> None:
    """Take each method's best arm of a grid, by the study's objective, to fresh seeds."""
    found = connect().confirm(study, preview=preview)
    show(found, as_json, preview_text(found) if preview else status_text(found))


@app.command()
def arms(study: StudyKey, as_json: AsJson = False) -> None:
    """List a study's arms: its methods, each with its settings and code."""
    found = connect().study(study)["arms"]
    rows = [
        [arm["id"], arm["label"], ", ".join(arm["envs"]), len(arm["seeds"]), arm["total_steps"]]
        for arm in found
    ]
    show(
        found,
        as_json,
        table(["id", "arm", "tasks", "seeds", "steps"], rows) if rows else "No arms.",
    )


@app.command()
def remove_arm(
    study: StudyKey,
    arm: Annotated[str, typer.Argument(help="Its id or label, as `critlab arms` lists them.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete an arm's runs, with their points and files."""
    if not yes and not typer.confirm(f"Delete every run of {arm} for good?"):
        raise InvalidInput("Nothing was deleted.")
    connect().remove_arm(study, arm)
    print(f"Removed {arm} from {study}.")
