"""Slurm's own programs. None of this needs accounting, which many clusters lack."""

import getpass
import math
import re
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from critlab.errors import Unavailable

ANSWER_SECONDS = 120
# Any other state, such as SUSPENDED or COMPLETING, still counts as one of our jobs.
ENDED = (
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY"),
    *("NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED", "REVOKED"),
)


class SlurmError(Unavailable):
    """In Slurm's own words."""


class SlurmJob(NamedTuple):
    id: str
    name: str
    state: str
    reason: str  # why it is pending


def _run(
    command: Sequence[str],
    script: str = "",
    environment: Mapping[str, str] | None = None,
    seconds: float = ANSWER_SECONDS,
) -> str:
    try:
        done = subprocess.run(
            command,
            input=script,
            env=environment,
            capture_output=True,
            errors="replace",
            timeout=seconds,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{command[0]} gave no answer: {error}") from None
    if done.returncode:
        said = " ".join(done.stderr.split())[-2000:]
        raise SlurmError(said or f"{command[0]} exited with status {done.returncode}.")
    return done.stdout


def without_filters(environment: Mapping[str, str]) -> dict[str, str]:
    """A user's SQUEUE_PARTITION, say, would hide jobs of ours, which would then be doubled."""
    return {k: v for k, v in environment.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}


class Slurm:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = without_filters(environment)

    def jobs(self, prefix: str) -> list[SlurmJob]:
        """This user's, whose names begin so, oldest first. Slurm soon forgets those that end."""
        command = ["squeue", "--noheader", "--all", "--states=all", f"--user={getpass.getuser()}"]
        lines = _run([*command, "--format=%i|%j|%T|%r"], environment=self._environment)
        rows = (line.split("|", 3) for line in lines.splitlines())
        ours = [SlurmJob(*row) for row in rows if len(row) == 4 and row[1].startswith(prefix)]
        return sorted(ours, key=lambda job: (len(job.id), job.id))

    def submit(self, options: Sequence[str], script: str) -> str:
        """The job's id. The script goes by sbatch's input, and is in no file of ours."""
        answer = _run(["sbatch", *options, "--parsable"], script, self._environment)
        if not (found := re.search(r"^(\d+)(;.*)?$", answer, re.MULTILINE)):
            raise SlurmError(f"sbatch gave no job id: {answer.strip()[-200:]}")
        return found[1]

    def cancel_pending(self, jobs: Sequence[str]) -> None:
        """One that has started meanwhile is spared, since it may have taken a run."""
        _run(["scancel", "--state=PENDING", *jobs], environment=self._environment)

    def seconds_left(self, job: str, within_seconds: float) -> float:
        command = ["squeue", "--noheader", f"--jobs={job}", "--format=%L"]
        answer = _run(command, environment=self._environment, seconds=within_seconds).strip()
        if answer == "INVALID":  # it is past its limit
            return 0
        if not (found := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", answer)):
            return math.inf
        days, hours, minutes, seconds = map(int, found.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
