"""Commands that submit and manage runs and studies. A TARGET is a run's id or a study's name."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Optional

import typer
from rich.filesize import decimal

from critlab.caller import ADMIN
from critlab.cli.output import WHOLE, AsJson, show, table
from critlab.errors import AccessDenied, InvalidInput, Unavailable
from critlab.wording import plural

if TYPE_CHECKING:
    from critlab.client import Client

app = typer.Typer()

Target = Annotated[str, typer.Argument(help="A run's id, or a study's name or id.")]
Search = Annotated[
    Optional[str], typer.Option(help="Words of its name, tags or notes; for runs, also lr<1e-3.")
]
Mine = Annotated[bool, typer.Option("--mine", help="Only your own.")]
Archived = Annotated[bool, typer.Option("--archived", help="Only the archived ones.")]


def connect() -> Client:
    from critlab.client import Client

    return Client()


def status_text(found: dict[str, Any]) -> str:
    from critlab.client.progress import tally, time_left, waiting

    if "counts" in found:
        text = f"Study {found['name']} ({found['id']}): {tally(found['counts'])}."
        adds = found.get("added") or ("added" in found and not found.get("extended"))
        verb = "is" if found.get("added") == 1 else "are"
        text += f" {found['added']} of them {verb} new." if adds else ""
        text += f" {found['reused']} are copies of earlier runs." if found.get("reused") else ""
        text += f" {found['extended']} train on to more steps." if found.get("extended") else ""
        return "\n".join([text, *found.get("notices", []), *time_left(found)])
    reason = found["error"] or waiting(found)
    return f"Run {found['id']} is {found['status']}. {reason}".strip()


def preview_text(found: dict[str, Any]) -> str:
    from critlab.client.progress import duration

    least = f"{found['new_runs']:,} to " if found["most_runs"] > found["new_runs"] else ""
    text = f"{least}{plural(found['most_runs'], 'new run')} would be queued"
    text += " and {extended_runs:,} extended".format(**found) if found["extended_runs"] else ""
    lines = [f"{text}, with {'at least ' if least else ''}{found['total_steps']:,} steps to train."]
    if found["reused_runs"]:
        lines.append(f"{found['reused_runs']:,} of them would be copied from earlier runs.")
    costs = [duration(found["seconds"])] if found["seconds"] else []
    costs += [f"{decimal(found['bytes'])} of disk"] if found["bytes"] else []
    lines += [f"That takes about {' and '.join(costs)}."] if costs else []
    return "\n".join(filter(None, [*lines, found["estimate_note"], *found["notices"]]))


def _preview(file: Path, as_json: bool) -> None:
    """Its own size needs no service. What is new, and what plans may add, does."""
    if file.suffix.lower() == ".zip" or not WHOLE:
        found = connect().preview(file)
        return show(found, as_json, preview_text(found))

    from critlab.spec import StudySpec
    from critlab.spec.files import parse_spec
    from critlab.spec_text import read_mapping

    spec = parse_spec(read_mapping(file))
    specs = spec.runs() if isinstance(spec, StudySpec) else [spec]
    size = {"runs": len(specs), "total_steps": sum(each.total_steps for each in specs)}
    planned = isinstance(spec, StudySpec) and (spec.tune or spec.settle)
    scope = "before tuning and settling" if planned else "in all"
    lines, found = [f"{plural(size['runs'], 'run')}, {size['total_steps']:,} steps {scope}."], {}
    if isinstance(spec, StudySpec):
        try:
            found = connect().preview(file)
            lines.append(preview_text(found))
        except (Unavailable, AccessDenied) as error:
            lines.append(f"The service would add what is new, and what it takes. {error}")
    return show(found | size, as_json, "\n".join(lines))


@app.command()
def submit(
    file: Annotated[Path, typer.Argument(help="A spec in YAML, JSON or TOML, or a bundle.")],
    preview: Annotated[
        bool, typer.Option("--preview", help="Only say what it would queue.")
    ] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Watch it until it ends.")] = False,
    as_json: AsJson = False,
) -> None:
    """Queue a run or a study. A study that exists gains only the runs that it lacks."""
    if preview:
        return _preview(file, as_json)
    client = connect()
    found = client.submit(file)
    if not as_json:
        page = client.page_url("studies" if "counts" in found else "runs", found["id"])
        typer.echo(f"Its page is {page}", err=True)
    if wait:
        for notice in found["notices"] if "counts" in found else ():
            typer.echo(notice, err=True)
        return watch(found["id"], as_json)
    return show(found, as_json, status_text(found))


@app.command()
def runs(
    study: Optional[str] = None,
    status: Optional[str] = None,
    method: Optional[str] = None,
    env: Optional[str] = None,
    tag: Optional[str] = None,
    search: Search = None,
    owner: Optional[str] = None,
    mine: Mine = False,
    archived: Archived = False,
    as_json: AsJson = False,
) -> None:
    """List runs."""
    client = connect()
    filters = _list_filters(client, search, owner, mine, archived)
    found = client.runs(study=study, status=status, method=method, env=env, tag=tag, **filters)
    head = ["id", "study", "name", "method", "env", "seed", "status", "step", *_owner_column(found)]
    rows = [
        [*(run[key] for key in head), run["last_return"] and f"{run['last_return']:,.1f}"]
        for run in found
    ]
    show(found, as_json, table([*head, "return"], rows) if found else "No runs.")


@app.command()
def studies(
    search: Search = None,
    owner: Optional[str] = None,
    mine: Mine = False,
    archived: Archived = False,
    as_json: AsJson = False,
) -> None:
    """List studies."""
    client = connect()
    found = client.studies(**_list_filters(client, search, owner, mine, archived))
    shared = _owner_column(found)
    lines = [status_text(each) + (f" Owner: {each['owner']}." if shared else "") for each in found]
    show(found, as_json, "\n".join(lines) or "No studies.")


def _list_filters(
    client: Client, search: str | None, owner: str | None, mine: bool, archived: bool
) -> dict[str, Any]:
    owner = client.whoami()["name"] if mine else owner
    return {"search": search, "owner": owner, "archived": archived or None}


def _owner_column(found: list[dict[str, Any]]) -> list[str]:
    """None for a single user."""
    return ["owner"] if any(each["owner"] != ADMIN for each in found) else []


@app.command()
def watch(target: Target, as_json: AsJson = False) -> None:
    """Show progress until it ends. The exit status is 1 if a run, other than a trial, failed."""
    client = connect()
    found = client.wait(target)
    show(found, as_json, status_text(found))
    if not _succeeded(client, found):
        raise typer.Exit(1)


def _succeeded(client: Client, found: dict[str, Any]) -> bool:
    if "counts" not in found or set(found["counts"]) <= {"succeeded"}:
        return bool(found.get("status", "succeeded") == "succeeded")
    runs = client.runs(study=found)
    failed_trials = sum(run["status"] == "failed" and run["trial"] is not None for run in runs)
    has_final_runs = any(run["trial"] is None for run in runs)
    return has_final_runs and found["counts"].get("succeeded", 0) + failed_trials == len(runs)


@app.command()
def cancel(target: Target, as_json: AsJson = False) -> None:
    """Cancel a run or a study. Checkpoints are kept."""
    client = connect()
    found = client.wait(client.cancel(target), progress=False)
    show(found, as_json, status_text(found))


@app.command()
def retry(
    target: Target,
    cancelled: Annotated[
        bool, typer.Option("--cancelled", help="A study's cancelled runs too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Queue a run, or a study's failed runs, again."""
    found = connect().retry(target, cancelled=cancelled)
    show(found, as_json, status_text(found))


@app.command()
def extend(
    run: Target,
    total_steps: Annotated[str, typer.Option(help="The new total, such as 2e6.")],
    as_json: AsJson = False,
) -> None:
    """Train a run that has ended, or all the runs of a study, on to more steps."""
    found = connect().extend(run, total_steps)  # type: ignore[arg-type]  # the server reads 2e6
    show(found, as_json, status_text(found))


@app.command()
def delete(
    target: Target, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete a run or a study, with its points and files."""
    if not yes and not typer.confirm(f"Delete {target} for good?"):
        raise InvalidInput("Nothing was deleted.")
    connect().delete(target)
    print(f"Deleted {target}.")


@app.command()
def delete_code(
    code: Annotated[str, typer.Argument(help="A snapshot's hash, or its start.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete a snapshot of your code. Its runs keep their results."""
    if not yes and not typer.confirm(f"Delete the code {code} for good?"):
        raise InvalidInput("Nothing was deleted.")
    connect().delete_code(code)
    print(f"Deleted the code {code}.")
