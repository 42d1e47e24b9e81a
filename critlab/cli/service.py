"""Commands that run the service."""

import contextlib
import json
import logging
import os
import platform
import shlex
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from critlab import loading, tokens
from critlab.cli import serving
from critlab.cli.output import AsJson
from critlab.errors import InvalidInput, Unavailable
from critlab.settings import Settings, load_settings

app = typer.Typer()
database = typer.Typer(help="Manage the database.", no_args_is_help=True)
app.add_typer(database, name="db")

Host = Annotated[str, typer.Option(help="Any address but loopback needs CRITLAB_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")]
DataDir = Annotated[Path | None, typer.Option(help="For SQLite and artifacts: ./critlab-data.")]
RunCode = Annotated[
    bool,
    typer.Option(
        "--run-code", help="Run submitted code. Whoever may submit can then do what you can."
    ),
]
WithParent = Annotated[bool, typer.Option("--with-parent", hidden=True)]

DEMO = {
    "name": "demo",
    "methods": ["TD3", "TD3-MC"],
    "envs": ["InvertedDoublePendulum-v5"],
    "seeds": 5,
    "objective": {"score": "auc"},  # which of them learns sooner
    "base": {
        "total_steps": 12_000,
        "warmup_steps": 1000,
        "eval_every": 500,
        "eval_episodes": 3,
        "hidden": [64, 64],
        # At the default rate, networks this small often run their actions to the bounds and stay.
        "actor_lr": 3e-4,
        "tau": 0.02,
    },
}


@app.command()
def up(
    port: Port = 8000,
    workers: Annotated[
        int | None, typer.Option(min=0, help="The worker's slots; one per GPU or core.")
    ] = None,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Submit a small real study.")] = False,
    host: Host = "127.0.0.1",
    run_code: RunCode = False,
) -> None:
    """Start the API, the dashboard and a worker, with no other server. Ctrl-C stops them."""
    with loading.without_gc():
        from critlab import migrations
        from critlab.store.database import Database

    settings = _settings(data_dir, run_code)
    makes_token = settings.run_code and not settings.token
    if makes_token:
        os.environ["CRITLAB_TOKEN"] = tokens.kept_token(settings.data_dir)
        settings = load_settings()
    with (
        serving.listen(host, port, settings) as listener,
        _signing_in(listener, settings) if makes_token else contextlib.nullcontext(),
    ):
        migrations.upgrade(Database(settings))
        arguments = ["worker", *(["--slots", workers] if workers else [])]
        with serving.kept_running("The worker", arguments, copies=0 if workers == 0 else 1):
            server, url = serving.Server(settings, listener), serving.url_of(listener)
            print(f"critlab is at {url}", flush=True)
            if demo:
                print(f"Watch the demo at {url}/#/studies/{DEMO['name']}", flush=True)
                threading.Thread(target=_submit_demo, args=[url], daemon=True).start()
            server.run()
            print("Stopping; runs go on from their checkpoints at the next start.", flush=True)


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    processes: Annotated[
        int, typer.Option(min=1, help="That share the port, to use as many cores.")
    ] = 1,
    parents_socket: Annotated[int | None, typer.Option(hidden=True)] = None,
    with_parent: WithParent = False,
) -> None:
    """Start the API and the dashboard alone."""
    settings = serving.share_of_connections(_settings(data_dir), processes)
    if with_parent:
        serving.stop_with_parent()
        serving.Server(settings, socket.socket(fileno=parents_socket)).run()
        return
    with serving.listen(host, port, settings) as listener:
        server, shared = serving.Server(settings, listener), listener.fileno()
        arguments = ["serve", "--processes", processes, "--parents-socket", shared]
        with serving.kept_running("An API process", arguments, processes - 1, [shared]):
            print(f"critlab is at {serving.url_of(listener)}", flush=True)
            server.run()


@app.command()
def worker(
    slots: Annotated[
        int | None, typer.Option(min=1, help="Runs at once; one per GPU or core.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Work through this API alone, with CRITLAB_TOKEN.")
    ] = None,
    max_runs: Annotated[
        int | None, typer.Option(min=1, help="Exit after so many runs; a pack counts as one.")
    ] = None,
    exit_when_idle: Annotated[
        float | None, typer.Option(min=0, help="Exit after so many seconds without a run.")
    ] = None,
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that one on this host is alive.")
    ] = False,
    run_code: RunCode = False,
    only: Annotated[str | None, typer.Option(hidden=True)] = None,
    with_parent: WithParent = False,
) -> None:
    """Train queued runs. On SIGTERM or Ctrl-C they are checkpointed and handed back."""
    settings = _settings(data_dir, run_code)
    if check and url is not None:
        fix = "Use `critlab doctor --url`, or see the Workers page."
        raise InvalidInput("--check reads the database.", fix)
    if check:
        _check_worker(settings)
        return
    if with_parent:
        serving.stop_with_parent()
    with loading.without_gc():
        from critlab.spec.resources import Needs
        from critlab.worker.node import Limits

        limits = Limits(max_runs, exit_when_idle, Needs(*json.loads(only)) if only else None)
        if url is None:
            from critlab.worker.celery import run_worker
        else:
            from critlab.worker import standalone

    if url is None:
        run_worker(slots, limits)
    else:
        standalone.run_worker(url, settings, slots, limits)


@app.command()
def slurm(
    options: Annotated[
        list[str] | None, typer.Argument(help="For sbatch, after --: --partition gpu, say.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="The service, as the nodes reach it; or CRITLAB_URL.")
    ] = None,
    max_jobs: Annotated[
        int, typer.Option(min=1, max=10_000, help="Pending and running, together.")
    ] = 10,
    run_code: RunCode = False,
    logs: Annotated[Path, typer.Option(help="For the jobs' output.")] = Path("critlab-slurm"),
) -> None:
    """On a login node: ask Slurm for a job for each run that waits. It needs a worker's token."""
    settings = _settings(None, run_code)
    if url is None and "url" not in settings.model_fields_set:
        fix = "Give the address at which the cluster's nodes reach the service."
        raise InvalidInput("A value is required.", fix, field="--url")
    from critlab.worker.slurm.process import run_launcher

    run_launcher(settings.url if url is None else url, settings, max_jobs, options or [], logs)


@app.command()
def doctor(
    url: Annotated[str | None, typer.Option(help="As for `critlab worker --url`.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Check that this machine can be a worker. The exit status is 1 if it cannot."""
    from critlab.cli.doctor import report

    if not report(_settings(data_dir), as_json, url):
        raise typer.Exit(1)


@database.command()
def upgrade(data_dir: DataDir = None) -> None:
    """Bring the database to this version's schema."""
    from critlab import migrations
    from critlab.store.database import Database

    store = Database(_settings(data_dir))
    migrations.upgrade(store)
    print(f"{store} is at schema {migrations.revisions()[0]}.")


def _check_worker(settings: Settings) -> None:
    from critlab import migrations
    from critlab.store import workers
    from critlab.store.database import Database

    store = Database(settings)
    migrations.require_current(store)
    with store.read() as connection:
        if not any(w.alive and w.host == platform.node() for w in workers.known(connection)):
            raise Unavailable(f"No worker on {platform.node()} is alive.")


def _settings(data_dir: Path | None, run_code: bool = False) -> Settings:
    if data_dir:  # through the environment, which child processes read too
        os.environ["CRITLAB_DATA_DIR"] = str(data_dir.resolve())
    if run_code:
        os.environ["CRITLAB_RUN_CODE"] = "true"
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("critlab").setLevel(logging.INFO)
    return load_settings()


@contextlib.contextmanager
def _signing_in(listener: socket.socket, settings: Settings) -> Iterator[None]:
    """The token itself is not printed, since this output often ends in a log that others read."""
    assert settings.token
    file = shlex.quote(str(settings.data_dir.resolve() / tokens.TOKEN_FILE))
    with tokens.shared_with_commands(settings.token, listener.getsockname()[1]) as shared:
        print(f"Running code needs a token. Sign in to the dashboard with: cat {file}")
        others = "Your own commands on this machine find it. Others" if shared else "Commands"
        print(f"{others} need: export CRITLAB_TOKEN=$(cat {file})", flush=True)
        yield


def _submit_demo(url: str) -> None:
    from critlab.client import Client

    with Client(url) as client:
        client.submit(DEMO)
