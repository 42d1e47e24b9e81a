"""The API's socket and server, and the processes that are kept running beside it."""

import contextlib
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence

from critlab import loading
from critlab.errors import InvalidInput
from critlab.settings import Settings

log = logging.getLogger(__name__)

RESTART_SECONDS = (2, 60)  # at first, and at most for a process that keeps ending
LEAST_CONNECTIONS = 2  # of each process: one for its reconciler, and one for requests


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    with loading.without_gc():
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


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def share_of_connections(settings: Settings, processes: int) -> Settings:
    """The settings of one API process among several."""
    from critlab.store.database import API_CONNECTIONS

    total = settings.database_connections or API_CONNECTIONS
    if total < LEAST_CONNECTIONS * processes:
        cause = f"{total} database connections are too few for {processes} processes."
        fix = f"Use fewer, or set CRITLAB_DATABASE_CONNECTIONS to {LEAST_CONNECTIONS * processes}."
        raise InvalidInput(cause, fix, field="--processes")
    return settings.model_copy(update={"database_connections": total // processes})


class Server:
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        if "url" not in settings.model_fields_set:  # a notification links to it
            settings = settings.model_copy(update={"url": url_of(listener)})
        with loading.without_gc():
            import uvicorn

            from critlab.api.app import create_app

            app, self._listener = create_app(settings), listener
        # httptools, which uvicorn would prefer if it is installed, takes headers of any size.
        config = uvicorn.Config(
            app, http="h11", ws="none", log_level="warning", timeout_graceful_shutdown=5
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        # uvicorn raises the signal again once it has stopped, and others are still to be stopped.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            self._server.run([self._listener])


@contextlib.contextmanager
def kept_running(
    name: str, arguments: Sequence[object], copies: int = 1, descriptors: Sequence[int] = ()
) -> Iterator[None]:
    """Processes of a critlab command, which are restarted if they die, and stop when this does."""
    command = [sys.executable, "-m", "critlab", *map(str, arguments), "--with-parent"]
    reading, writing = os.pipe()
    leaving = threading.Event()

    def keep() -> None:
        pause, longest = RESTART_SECONDS
        while True:
            began = time.monotonic()
            status = subprocess.call(
                command, stdin=reading, pass_fds=descriptors, start_new_session=True
            )
            if time.monotonic() - began > longest:
                pause = RESTART_SECONDS[0]
            if leaving.wait(pause):
                return
            log.warning("%s ended with status %s; starting another.", name, status)
            pause = min(2 * pause, longest)

    keepers = [threading.Thread(target=keep, daemon=True) for _ in range(copies)]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        leaving.set()
        os.close(writing)
        for keeper in keepers:
            keeper.join()


def stop_with_parent() -> None:
    """The other end of `kept_running`: its input closes however the parent ends."""

    def wait() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
