"""The process of `critlab slurm`: how it is set up, and kept going."""

import contextlib
import fcntl
import logging
import os
import platform
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from critlab.errors import Conflict, InvalidInput, Unavailable
from critlab.protocol import Description
from critlab.records import RUN_FORMAT
from critlab.settings import VERSION, Settings
from critlab.worker.packages import reported_versions
from critlab.worker.remote import HttpCoordinator, take_token
from critlab.worker.resources import find_tasks
from critlab.worker.slurm.commands import Slurm
from critlab.worker.slurm.launcher import QUIET_SECONDS, TICK_SECONDS, SlurmLauncher
from critlab.worker.slurm.matching import name_prefix
from critlab.worker.slurm.options import Options

log = logging.getLogger(__name__)

# The service's own settings, and what describes this machine or a job that it runs in.
_NOT_FOR_JOBS = re.compile(
    r"CRITLAB_(DATABASE_URL|BROKER_URL|ARTIFACTS|READ_TOKEN|NOTIFY)|CUDA_VISIBLE_DEVICES"
    r"|SLURM_(?!CONF|JWT).*"
)


def run_launcher(
    url: str, settings: Settings, max_jobs: int, words: Sequence[str], logs: Path
) -> None:
    options, token = Options(words), take_token()
    coordinator = HttpCoordinator(url, token)
    for program in ("sbatch", "squeue", "scancel"):
        if not shutil.which(program):
            raise InvalidInput(f"There is no {program} here.", "Run this on a login node.")
    try:
        logs.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"{logs} cannot be made: {error.strerror}.", field="--logs") from None
    command = [sys.executable, "-m", "critlab", "worker", "--url", coordinator.url]
    launcher = SlurmLauncher(
        coordinator,
        Slurm(_job_environment(os.environ, token)),
        _description(settings, max_jobs),
        options,
        [*command, "--max-runs", "1", "--exit-when-idle", "0"],
        logs.resolve(),
        settings.pack_size,
    )
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    threading.Thread(target=_keep_announcing, args=[launcher, stop], daemon=True).start()
    try:
        _keep_ticking(launcher, stop)
    finally:
        with contextlib.suppress(Exception):
            launcher.announce(stopped=True)
    log.info("Stopped. Its jobs stay in Slurm's queue, and the next start finds them.")


def _keep_ticking(launcher: SlurmLauncher, stop: threading.Event) -> None:
    last_error = site = None
    with contextlib.ExitStack() as stack:
        while not stop.is_set():
            began = time.monotonic()
            try:
                if site is None:
                    stack.enter_context(_alone(site := launcher.site()))
                    log.info("Asking Slurm for jobs named %s*, as runs wait.", name_prefix(site))
                launcher.tick()
                last_error = None
            except Unavailable as error:
                if str(error) != last_error:
                    log.warning("Will try again. %s", error)
                last_error = str(error)
            # A service or a Slurm that is slow to answer is asked less often.
            stop.wait(min(max(TICK_SECONDS, 4 * (time.monotonic() - began)), QUIET_SECONDS))


def _keep_announcing(launcher: SlurmLauncher, stop: threading.Event) -> None:
    """Also while a busy Slurm keeps the other thread waiting, which reports any error."""
    seconds: float = TICK_SECONDS
    while not stop.wait(seconds):
        with contextlib.suppress(Exception):
            seconds = launcher.announce()


@contextlib.contextmanager
def _alone(site: str) -> Iterator[None]:
    """The lock goes with the process, however that ends."""
    path = Path(tempfile.gettempdir(), f"critlab-slurm-{os.getuid()}-{site}.lock")
    with os.fdopen(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o600), "w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fix = "Stop that one, or give this one a token of its own."
            raise Conflict("`critlab slurm` already runs here with this token.", fix) from None
        yield


def _job_environment(environment: Mapping[str, str], token: str | None) -> dict[str, str]:
    """Slurm shows a job's environment to nobody, unlike its script and its command line."""
    kept = {name: value for name, value in environment.items() if not _NOT_FOR_JOBS.fullmatch(name)}
    return kept | ({"CRITLAB_TOKEN": token} if token else {})


def _description(settings: Settings, max_jobs: int) -> Description:
    """The nodes run this same installation, so they have its tasks and its packages."""
    envs, missing = find_tasks(settings)
    python = settings.find_python() if settings.run_code else None
    return Description(
        name=f"{platform.node()}-slurm-{os.getpid()}",
        host=platform.node(),
        version=VERSION,
        versions=reported_versions(settings.run_code, python),
        format=RUN_FORMAT,
        slots=max_jobs,
        envs=envs,
        missing=missing,
        runs_code=settings.run_code,
    )
