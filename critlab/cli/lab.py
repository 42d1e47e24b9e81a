"""Commands for a critlab that several people share."""

from typing import Annotated

import typer
from rich.filesize import decimal

from critlab.cli.output import AsJson, show, table
from critlab.cli.runs import Target, connect, status_text
from critlab.cli.studies import StudyKey
from critlab.errors import InvalidInput
from critlab.spec.values import listed
from critlab.wording import plural

app = typer.Typer()
tokens = typer.Typer(help="Give, list and revoke people's tokens. This takes CRITLAB_TOKEN.")
app.add_typer(tokens, name="token", no_args_is_help=True)

Holder = Annotated[str, typer.Argument(help="The name of its holder.")]


@app.command()
def edit(
    target: Target,
    name: str | None = None,
    notes: str | None = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tags", "--tag", help="In place of those that it has.")
    ] = None,
    priority: Annotated[int | None, typer.Option(help="Higher goes first.")] = None,
    archived: Annotated[
        bool | None, typer.Option("--archived/--no-archived", help="Hide it from the lists.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Change the name, notes, tags or priority of a run or a study, or archive it."""
    if all(each is None for each in (name, notes, tags, priority, archived)):
        fix = "Give --name, --notes, --tags, --priority or --archived."
        raise InvalidInput("There is nothing to change.", fix)
    split = tags and [tag for text in tags for tag in listed(text)]
    found = connect().edit(
        target, name=name, notes=notes, tags=split, priority=priority, archived=archived
    )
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
    done = client.drop_checkpoints(found)
    freed = f"Freed {decimal(done['bytes'])} of {plural(done['runs'], 'run')}."
    show(done, as_json, f"{freed} {done['notice']}")


@tokens.command("add")
def add_token(
    name: Holder,
    read_only: Annotated[bool, typer.Option("--read-only", help="It changes nothing.")] = False,
    run_code: Annotated[
        bool, typer.Option("--run-code", help="It may submit code and commands.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print it. It is shown only this once."""
    token = connect().add_token(name, read_only=read_only, run_code=run_code)
    show({"name": name, "token": token}, as_json, token)


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the holders of tokens."""
    found = connect().tokens()
    rights = {(True, False): "read", (False, False): "write", (False, True): "write, run code"}
    rows = [[t["name"], rights[t["read_only"], t["run_code"]], t["created_at"][:10]] for t in found]
    show(found, as_json, table(["name", "may", "since"], rows) if rows else "No tokens.")


@tokens.command("revoke")
def revoke_token(name: Holder) -> None:
    """End a token and its sessions, at once. Its holder's runs go on."""
    connect().revoke_token(name)
    print(f"Revoked the token of {name}.")
