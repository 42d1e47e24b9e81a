"""Videos of policies, drawn without a display."""

import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Collection
from pathlib import Path

from critlab.artifacts import Artifacts, DamagedFile
from critlab.errors import CritlabError, Unavailable
from critlab.policy import Policy
from critlab.records import CANNOT_RENDER
from critlab.settings import Settings
from critlab.store import videos
from critlab.store.database import Database

_BACKENDS = ("egl", "osmesa") if sys.platform == "linux" else ("cgl",)


def record(policy: bytes, modules: list[str]) -> bytes:
    """An MP4, by the first OpenGL backend that works."""
    chosen = os.environ.get("MUJOCO_GL")
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        source, video = Path(folder, "policy"), Path(folder, "video.mp4")
        source.write_bytes(policy)
        command = [sys.executable, "-m", "critlab.agents.video", str(source), str(video), *modules]
        for backend in [chosen] if chosen else _BACKENDS:
            result = subprocess.run(
                command,
                env=os.environ | {"MUJOCO_GL": backend, "SDL_VIDEODRIVER": "dummy"},
                capture_output=True,
                errors="replace",
                timeout=videos.LEASE_SECONDS / 2,
            )
            last_line = result.stderr.strip().rpartition("\n")[2]
            if result.returncode == 0:
                return video.read_bytes()
            if result.returncode == CANNOT_RENDER:
                raise Unavailable(last_line)
            failures.append(f"{backend}: {last_line}")
    fix = "Install OSMesa (`apt-get install libosmesa6`), or EGL (`libegl1`) with a driver."
    raise Unavailable(f"Nothing here can draw without a display ({'; '.join(failures)}).", fix)


def serve_request(database: Database, settings: Settings, envs: Collection[str]) -> None:
    """Record one wanted video. This takes no slot, since all may be busy for days."""
    with database.read() as connection:
        wanted = videos.wanted(connection, envs)
    if wanted is None:
        return
    run, artifacts = wanted.run_id, Artifacts(settings.artifact_root)
    with database.write() as connection:
        lease = videos.claim(connection, run)
    if lease is None:
        return
    result: videos.Recording | str
    try:
        policy = artifacts.read(run, wanted.policies[wanted.policy])
        step = Policy.from_bytes(policy).info["step"]
        video = record(policy, settings.modules)
        file = artifacts.write(run, f"video-{uuid.uuid4().hex}.mp4", video)
        result = videos.Recording(file, step, wanted.step)
    except (CritlabError, DamagedFile, KeyError, OSError, subprocess.TimeoutExpired) as error:
        result = str(error)
    with database.write() as connection:
        stored = videos.finish(connection, run, lease, result)
    written = None if isinstance(result, str) else result.file
    if unused := wanted.file if stored else written:
        artifacts.remove(run, [unused["path"]])
