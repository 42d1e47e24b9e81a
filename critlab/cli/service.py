"""Commands that run the service."""

import contextlib
import logging
import os
import platform
import shlex
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from critlab import tokens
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

RESTART_SECONDS = 2
DEMO = {
    "name": "demo",
    "methods": ["TD3", "TD3-MC"],
    "envs": ["InvertedDoublePendulum-v5"],
    "seeds": 3,
    "base": {
        "total_steps": 20_000,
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
    workers: Annotated[int | None, typer.Option(min=0, help="Slots; one per GPU or core.")] = None,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Submit a small real study.")] = False,
    host: Host = "127.0.0.1",
    run_code: RunCode = False,
) -> None:
    """Start the API, the dashboard and a worker, with no other server. Ctrl-C stops them."""
    from critlab import migrations
    from critlab.store.database import Database

    settings = _settings(data_dir, run_code)
    makes_token = settings.run_code and not settings.token
    if makes_token:
        os.environ["CRITLAB_TOKEN"] = tokens.kept_token(settings.data_dir)
        settings = load_settings()
    with (
        _listen(host, port, settings) as listener,
        _signing_in(listener, settings) if makes_token else contextlib.nullcontext(),
    ):
        migrations.upgrade(Database(settings))
        with contextlib.nullcontext() if workers == 0 else _kept_running(workers):
            _serve(listener, settings, _submit_demo if demo else None)


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Start the API and the dashboard alone."""
    settings = _settings(data_dir)
    with _listen(host, port, settings) as listener:
        _serve(listener, settings, None)


@app.command()
def worker(
    slots: Annotated[
        int | None, typer.Option(min=1, help="Runs at once; one per GPU or core.")
    ] = None,
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that one on this host is alive.")
    ] = False,
    run_code: RunCode = False,
    with_parent: Annotated[bool, typer.Option("--with-parent", hidden=True)] = False,
) -> None:
    """Train queued runs. On SIGTERM or Ctrl-C they are checkpointed and handed back."""
    settings = _settings(data_dir, run_code)
    if check:
        _check_worker(settings)
        return
    if with_parent:
        threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    from critlab.worker.celery import run_worker

    run_worker(slots)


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


def _listen(host: str, port: int, settings: Settings) -> socket.socket:
    from critlab.api.access import is_loopback

    if not settings.token and not is_loopback(host):
        fix = "Set it to a long random secret, such as `openssl rand -hex 32` prints."
        raise InvalidInput(f"Listening on {host} needs a token.", fix, field="CRITLAB_TOKEN")
    if settings.read_token and not settings.token:
        cause = "Without CRITLAB_TOKEN, everyone could still write."
        raise InvalidInput(cause, "Set that too.", field="CRITLAB_READ_TOKEN")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = f"Port {port} of {host} cannot be used: {error.strerror}."
        raise InvalidInput(cause, "Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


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


def _serve(listener: socket.socket, settings: Settings, then: Callable[[str], None] | None) -> None:
    import uvicorn

    from critlab.api.app import create_app

    config = uvicorn.Config(create_app(settings), log_level="warning", timeout_graceful_shutdown=5)
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"critlab is at {url}", flush=True)
    if then:
        threading.Thread(target=then, args=[url], daemon=True).start()
    # uvicorn raises the signal again once it has stopped, and the worker is still to be stopped.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _submit_demo(url: str) -> None:
    from critlab.client import Client

    with Client(url) as client:
        print(f"Watch the demo at {url}/#/studies/{client.submit(DEMO)['id']}", flush=True)


@contextlib.contextmanager
def _kept_running(slots: int | None) -> Iterator[None]:
    """A worker process, which is restarted if it dies, and stops when this one does."""
    command = [sys.executable, "-m", "critlab", "worker", "--with-parent"]
    command += ["--slots", str(slots)] if slots else []
    reading, writing = os.pipe()
    leaving = threading.Event()

    def keep() -> None:
        while True:
            status = subprocess.call(command, stdin=reading, start_new_session=True)
            if leaving.wait(RESTART_SECONDS):
                return
            logging.warning("The worker ended with status %s; starting another.", status)

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        leaving.set()
        os.close(writing)
        print("Stopping; runs go on from their checkpoints at the next start.", flush=True)
        keeper.join()


def _stop_when_input_closes() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
