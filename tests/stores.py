"""Artifact stores that can be made to fail: a bucket on loopback, and a small disk."""

import contextlib
import logging
import subprocess
import threading
from pathlib import Path

import httpx

SLOW_DOWN = b"<Error><Code>ServiceUnavailable</Code><Message>Unavailable</Message></Error>"


def bucket_variables(endpoint, key):
    """Those that lead critlab to s3://lab on that server."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": key,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "CRITLAB_ARTIFACTS": "s3://lab/critlab",
    }


class Bucket:
    """s3://lab, served by moto in a thread. It refuses each request for which `refuses` holds."""

    def __init__(self):
        from moto.moto_server.werkzeug_app import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        self.refuses = lambda request: False  # it takes a WSGI environment
        self._moto = create_backend_app("s3")
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{self._server.server_port}"
        httpx.put(f"{endpoint}/lab").raise_for_status()
        self.env = bucket_variables(endpoint, "test")
        self.env["AWS_MAX_ATTEMPTS"] = "1"  # so that an outage shows at once

    def _answer(self, request, respond):
        if not self.refuses(request):
            return self._moto(request, respond)
        respond("503 Service Unavailable", [("Content-Type", "application/xml")])
        return [SLOW_DOWN]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def on_a_small_disk(folder, size):
    """The words before a command that give it a disk at `folder`, which only it can see.

    None if this user may not mount one.
    """
    Path(folder).mkdir(exist_ok=True)
    words = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    words += [f'mount -t tmpfs -o size={size} none "$0"; exec "$@"', str(folder)]
    return (
        None if subprocess.run(["env", *words, "true"], capture_output=True).returncode else words
    )


def seen_by(pid, folder):
    return Path(f"/proc/{pid}/root", Path(folder).relative_to("/"))


def fill(file):
    """Write until its disk is full. That must be a small one."""
    with contextlib.suppress(OSError), open(file, "ab", buffering=0) as filler:
        for _ in range(2**16):
            filler.write(bytes(2**14))
