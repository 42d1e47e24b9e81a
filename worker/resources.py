"""What this machine has: its tasks and its GPUs."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from critlab.agents.gpus import Gpu, find_gpus
from critlab.errors import InvalidInput
from critlab.settings import Settings
from critlab.worker import quotas


@dataclass(frozen=True)
class Resources:
    envs: list[str]
    missing: dict[str, str]  # why it lacks a built-in task
    gpus: list[Gpu]  # those that work
    gpu_problem: str | None  # why the others do not

    def slots_for(self, max_runs: int | None) -> int:
        """By default. A worker that takes few runs gives them all its cores."""
        return len(self.gpus) or min(quotas.cores(), max_runs or sys.maxsize)


def probe(settings: Settings) -> Resources:
    """Asks other processes, so that the worker holds neither torch nor a CUDA context."""
    envs, missing = find_tasks(settings)
    gpus = find_gpus()
    problems = dict.fromkeys(gpu.problem for gpu in gpus if gpu.problem)
    usable = [gpu for gpu in gpus if not gpu.problem]
    return Resources(envs, missing, usable, " ".join(problems) or None)


def find_tasks(settings: Settings) -> tuple[list[str], dict[str, str]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        answer = Path(folder, "tasks.json")
        command = [sys.executable, "-m", "critlab.agents.envs.available", answer, *settings.modules]
        result = subprocess.run(command, capture_output=True, errors="replace")  # type: ignore[arg-type]
        if result.returncode:
            raise InvalidInput(f"This worker cannot load its tasks. {result.stderr.strip()}")
        found = json.loads(answer.read_text())
    return found["envs"], found["missing"]
