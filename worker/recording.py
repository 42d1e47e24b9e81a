"""Videos of policies, drawn without a display."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from critlab.code.archive import Snapshot
from critlab.errors import Conflict, CritlabError, Unavailable
from critlab.policy import Policy
from critlab.protocol import Coordinator
from critlab.records import CANNOT_RENDER
from critlab.settings import Settings
from critlab.spec.tasks import imports_code
from critlab.worker.runners.environment import joined_path, without_secrets
from critlab.worker.runners.pythons import task_python

RECORDING_SECONDS = 300  # for each backend, within the request's lease
_BACKENDS = ("egl", "osmesa") if sys.platform == "linux" else ("cgl",)


def record(
    policy: bytes, modules: list[str], folder: Path | None = None, python: str | None = None
) -> bytes:
    """An MP4, by the first OpenGL backend that works. With a `folder`, its task's code is run."""
    chosen, environment = os.environ.get("MUJOCO_GL"), without_secrets(os.environ)
    if folder and modules:  # which the worker may have found in its own folder
        environment["PYTHONPATH"] = joined_path(os.environ.get("PYTHONPATH"), os.getcwd())
    # Among a user's files, -P keeps one such as random.py from replacing a library's module.
    program = [python or sys.executable, *(["-P"] if folder else [])]
    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        source, video = Path(scratch, "policy"), Path(scratch, "video.mp4")
        source.write_bytes(policy)
        command = [*program, "-m", "critlab.agents.video", str(source), str(video), *modules]
        command += ["--run-code"] if folder else []
        for backend in [chosen] if chosen else _BACKENDS:
            result = subprocess.run(
                command,
                cwd=folder,
                env=environment | {"MUJOCO_GL": backend, "SDL_VIDEODRIVER": "dummy"},
                capture_output=True,
                errors="replace",
                timeout=RECORDING_SECONDS,
            )
            last_line = result.stderr.strip().rpartition("\n")[2]
            if result.returncode == 0:
                return video.read_bytes()
            if result.returncode == CANNOT_RENDER:
                raise Unavailable(last_line)
            failures.append(f"{backend}: {last_line}")
    fix = "Install OSMesa (`apt-get install libosmesa6`), or EGL (`libegl1`) with a driver."
    raise Unavailable(f"Nothing here can draw without a display ({'; '.join(failures)}).", fix)


def serve_request(coordinator: Coordinator, worker: str, settings: Settings) -> None:
    """Record one wanted video. This takes no slot, since all may be busy for days."""
    if (request := coordinator.claim_video(worker)) is None:
        return
    result: bytes | str
    try:
        policy = coordinator.video_policy(request)
        request = request.model_copy(update={"policy_step": Policy.from_bytes(policy).info["step"]})
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            if code := request.task.get("code"):
                Snapshot.from_zip(coordinator.video_code(request, code)).write_to(Path(folder))
            with task_python(request.task, Path(folder), settings.environments_dir) as python:
                own = Path(folder) if imports_code(request.task) else None
                result = record(policy, settings.modules, own, python)
    except (CritlabError, KeyError, OSError, subprocess.TimeoutExpired) as error:
        result = str(error)
    with contextlib.suppress(Conflict):  # it has been asked for anew, or its run is deleted
        try:
            coordinator.finish_video(request, result)
        except CritlabError as error:
            coordinator.finish_video(request, str(error))
