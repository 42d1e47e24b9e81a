"""The token that `critlab up --run-code` makes, and how that user's commands find it."""

from __future__ import annotations

import contextlib
import os
import platform
import secrets
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from critlab.errors import InvalidInput

TOKEN_FILE = "critlab.token"


def kept_token(data_dir: Path) -> str:
    """The data folder's token, which is made on first use, so that a restart signs no one out."""
    path = data_dir / TOKEN_FILE
    try:
        if not path.exists() or not (token := path.read_text().strip()):
            _write_private(path, token := secrets.token_hex(32))
        path.chmod(0o600)
    except OSError as error:
        cause = f"{path} cannot be used: {error.strerror}."
        raise InvalidInput(cause, "Set CRITLAB_TOKEN instead.") from None
    return token


@contextlib.contextmanager
def shared_with_commands(token: str, port: int) -> Iterator[bool]:
    """While the service listens, and no longer, since another may take its port.

    Gives whether that worked, as it does not for a user with no home.
    """
    path: Path | None
    try:
        _write_private(path := _shared_path(port), token)
    except (OSError, RuntimeError):
        path = None
    try:
        yield path is not None
    finally:
        if path:
            path.unlink(missing_ok=True)


def saved_token(url: str) -> str | None:
    """The token of this user's own service at that address, if there is one."""
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        address = urlsplit(url.strip())
        if address.hostname in ("127.0.0.1", "localhost", "::1"):
            return _shared_path(address.port or 80).read_text().strip()
    return None


def _shared_path(port: int) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "critlab", f"{platform.node()}-{port}.token")


def _write_private(path: Path, token: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        print(token, file=file)
