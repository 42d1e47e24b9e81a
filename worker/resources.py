"""What this machine has: its tasks, its GPUs, and the slots that share them."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from critlab.errors import InvalidInput
from critlab.settings import Settings


@dataclass(frozen=True)
class Slot:
    gpu: str | None  # as CUDA_VISIBLE_DEVICES names it
    threads: int


@dataclass(frozen=True)
class Resources:
    envs: list[str]
    missing: dict[str, str]
    gpus: list[str]

    @property
    def default_slots(self) -> int:
        return len(self.gpus) or cores()

    def slots(self, count: int, threads: int | None = None) -> list[Slot]:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        ids = visible.split(",") if visible else [str(index) for index in range(len(self.gpus))]
        share = threads or max(1, cores() // count)
        gpus = [name.strip() for name in ids[: len(self.gpus)]]
        return [Slot(gpus[index % len(gpus)] if gpus else None, share) for index in range(count)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def probe(settings: Settings) -> Resources:
    """Asks a process of its own, so that the worker holds neither torch nor a CUDA context."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "resources.json")
        command = [sys.executable, "-m", "critlab.agents.envs.available", answer, *settings.modules]
        result = subprocess.run(command, capture_output=True, errors="replace")  # type: ignore[arg-type]
        if result.returncode:
            raise InvalidInput(f"This worker cannot load its tasks. {result.stderr.strip()}")
        return Resources(**json.loads(answer.read_text()))
