"""This machine's GPUs, for a process that must hold neither torch nor a CUDA context."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd", "/dev/nvmap")  # CUDA, WSL, ROCm, Jetson
PROBE_SECONDS = 180  # torch alone can take a minute to load from a shared disk


@dataclass(frozen=True)
class Gpu:
    id: str  # as CUDA_VISIBLE_DEVICES names it; empty if torch could not list the cards
    name: str
    free_bytes: int  # beside one process's context
    problem: str | None  # why it cannot train, and the cure
    uuid: str = field(default="", compare=False)  # for nvidia-smi, which numbers cards its own way


class ProbeFailed(Exception):
    pass


def probe(name: str, *arguments: str, **environment: str) -> Any:
    """The answer of a function of `probes`, from a process that a bad driver is free to crash."""
    try:
        result = subprocess.run(
            [sys.executable, "-m", "critlab.agents.probes", name, *arguments],
            env=os.environ | environment,
            capture_output=True,
            errors="replace",
            timeout=PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ProbeFailed(f"It gave no answer in {PROBE_SECONDS} s.") from None
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise ProbeFailed(f"It ended with status {result.returncode}. {last_line}".strip())
    return json.loads(result.stdout)


def find_gpus() -> list[Gpu]:
    """torch takes seconds to load, so it is asked only where a driver is present."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible == "" or not any(map(os.path.exists, DRIVERS)):
        return []
    ids = [each.strip() for each in (visible or "").split(",") if each.strip()]
    if any(each.startswith("MIG-") for each in ids):  # a process sees only one of those
        return [gpu for each in ids for gpu in _probed(CUDA_VISIBLE_DEVICES=each)]
    return _probed()


def gpu_problem(gpu: str) -> str | None:
    """Why a card that worked no longer does, if it does not."""
    found = _probed(CUDA_VISIBLE_DEVICES=gpu)
    return found[0].problem if found else "torch no longer finds the card. See `nvidia-smi`."


def _probed(**environment: str) -> list[Gpu]:
    try:
        return [Gpu(**each) for each in probe("gpus", **environment)]
    except ProbeFailed as error:
        return [Gpu("", "GPU", 0, f"The test of the GPUs failed. {error} See `nvidia-smi`.")]
