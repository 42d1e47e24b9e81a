"""Commands for a critlab that several people share."""

from __future__ import annotations

from typing import Annotated, Any, Optional

import typer
from rich.filesize import decimal

from critlab.cli.output import AsJson, show, table
from critlab.cli.results import Goal, Score, Threshold
from critlab.cli.runs import Target, connect, status_text
from critlab.cli.studies import StudyKey
from critlab.errors import InvalidInput
from critlab.spec_text import listed
from critlab.wording import plural

app = typer.Typer()
tokens = typer.Typer(help="Give, list and revoke people's tokens. This takes CRITLAB_TOKEN.")
app.add_typer(tokens, name="token", no_args_is_help=True)

Holder = Annotated[str, typer.Argument(help="The name of its holder.")]


@app.command()
def edit(
    target: Target,
    name: Optional[str] = None,
    notes: Optional[str] = None,
    tags: Annotated[
        Optional[list[str]], typer.Option("--tags", "--tag", help="In place of those that it has.")
    ] = None,
    priority: Annotated[Optional[int], typer.Option(help="Higher goes first.")] = None,
    archived: Annotated[
        Optional[bool], typer.Option("--archived/--no-archived", help="Hide it from the lists.")
    ] = None,
    metric: Annotated[Optional[str], typer.Option(help="Of a study's objective.")] = None,
    goal: Goal = None,
    score: Score = None,
    threshold: Threshold = None,
    exclude: Annotated[
        Optional[str],
        typer.Option(metavar="REASON", help="Leave a run out of every score. '' counts it again."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Change how a run or a study is filed, set a study's objective, or exclude a run."""
    parts = {"metric": metric, "goal": goal, "score": score, "threshold": threshold}
    objective = {part: value for part, value in parts.items() if value is not None} or None
    if all(each is None for each in (name, notes, tags, priority, archived, objective, exclude)):
        fix = "Give --name, --notes, --tags, --priority, --archived, --score or --exclude."
        raise InvalidInput("There is nothing to change.", fix)
    split = tags and [tag for text in tags for tag in listed(text)]
    filing: dict[str, Any] = {
        "name": name,
        "notes": notes,
        "tags": split,
        "priority": priority,
        "archived": archived,
    }
    found = connect().edit(target, **filing, objective=objective, excluded=exclude)
    if exclude is not None:
        done = f"is excluded: {found['excluded']}" if found["excluded"] else "counts again."
        show(found, as_json, f"Run {found['id']} {done}")
    elif objective:
        now = ", ".join(f"{k} {v}" for k, v in found["objective"].items() if v is not None)
        show(found, as_json, f"The objective of {found['name']}: {now}.")
    else:
        show(found, as_json, status_text(found))


@app.command()
def drop_checkpoints(
    study: StudyKey,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Free the disk that a study's succeeded runs use. They can then not be extended."""
    client = connect()
    found = client.study(study)
    question = (
        f"Of its {decimal(found['bytes'])}, {decimal(found['checkpoint_bytes'])} are checkpoints "
        "of succeeded runs. Without them, those cannot be extended. Drop them?"
    )
    if not yes and not typer.confirm(question, err=True):
        raise InvalidInput("Nothing was dropped.")
    done = client.drop_checkpoints(study)
    freed = f"Freed {decimal(done['bytes'])} of {plural(done['runs'], 'run')}."
    show(done, as_json, f"{freed} {done['notice']}")


@tokens.command("add")
def add_token(
    name: Holder,
    read_only: Annotated[bool, typer.Option("--read-only", help="It changes nothing.")] = False,
    run_code: Annotated[
        bool, typer.Option("--run-code", help="It may submit code, such as scripts.")
    ] = False,
    worker: Annotated[
        bool, typer.Option("--worker", help="It trains runs, and does nothing else.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print it. It is shown only this once."""
    token = connect().add_token(name, read_only=read_only, run_code=run_code, worker=worker)
    show({"name": name, "token": token}, as_json, token)


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the holders of tokens."""
    found = connect().tokens()
    rights = {(True, False): "read", (False, False): "write", (False, True): "write, run code"}
    rows = [
        [
            t["name"],
            "train runs" if t["worker"] else rights[t["read_only"], t["run_code"]],
            t["created_at"][:10],
        ]
        for t in found
    ]
    show(found, as_json, table(["name", "may", "since"], rows) if rows else "No tokens.")


@tokens.command("revoke")
def revoke_token(name: Holder) -> None:
    """End a token and its sessions, at once. Its holder's runs go on."""
    connect().revoke_token(name)
    print(f"Revoked the token of {name}.")
