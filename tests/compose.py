"""docker-compose.yml, as Compose itself reads it."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.servers import ROOT

SECRETS = {"CRITLAB_TOKEN": "t0ken", "POSTGRES_PASSWORD": "PG_SECRET", "REDIS_PASSWORD": "r3dis"}


@functools.cache
def find_compose():
    """Version 2 or later, as Docker's plugin or by itself."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            asked = subprocess.run([*command, "version"], capture_output=True, text=True)
            if asked.stdout.startswith("Docker Compose version"):
                return command
    return None


def compose_config(settings):
    """With these settings in .env, and the GPU profile on."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "docker-compose.yml", folder)
        Path(folder, ".env").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        return subprocess.run(
            [*find_compose(), "--profile", "gpu", "config", "--format", "json"],
            cwd=folder,
            env={name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ},
            capture_output=True,
            text=True,
        )


def compose_services(settings=SECRETS):
    done = compose_config(settings)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]
