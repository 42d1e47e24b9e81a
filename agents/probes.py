"""Questions about this machine that need torch: `python -m critlab.agents.probes NAME`.

Each prints its answer as JSON. `critlab.agents.gpus.probe` asks them.
"""

import json
import os
import sys
import warnings
from dataclasses import asdict
from typing import Any

import torch

from critlab.agents import machine
from critlab.agents.fused.kernel import KernelError, build_kernel
from critlab.agents.gpus import Gpu
from critlab.agents.training import train
from critlab.records import Assignment, Job, Record
from critlab.spec import RunSpec

# Each is timed over its second half, when its updates have been captured and checked.
TRIALS: dict[str, dict[str, Any]] = {
    "TD3-MC": {"total_steps": 200, "eval_every": 100, "warmup_steps": 50, "learning_starts": 50},
    "PPO": {"total_steps": 1024, "eval_every": 512, "rollout_steps": 512},
}


def gpus() -> list[dict[str, Any]]:
    if problem := _driver_problem():
        return [asdict(Gpu("", "GPU", 0, problem))]
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = visible.split(",") if visible else map(str, range(count))
    found = []
    for index, name in zip(range(count), ids, strict=False):
        problem = machine.device_problem(f"cuda:{index}")
        free = 0 if problem else torch.cuda.mem_get_info(index)[0]
        uuid = "" if problem else f"GPU-{torch.cuda.get_device_properties(index).uuid}"
        model = torch.cuda.get_device_name(index)
        found.append(asdict(Gpu(name.strip(), model, free, problem, uuid)))
    return found


def _driver_problem() -> str | None:
    """torch only warns of a driver that it cannot use, and then finds no card."""
    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        return f"torch {torch.__version__} is built for CPUs alone. {machine.GPU_FIX}"
    with warnings.catch_warnings(record=True, action="always") as caught:
        available = torch.cuda.is_available()
    return machine.with_fix(caught[0].message) if caught and not available else None


def kernel() -> str | None:
    """Why the sparse kernel does not build, if it does not."""
    try:
        build_kernel()
    except KernelError as error:
        return str(error)
    return None


def training(device: str) -> dict[str, Any]:
    """Steps per second by method, with the notices and the errors of those short runs."""
    answer: dict[str, Any] = {"speeds": {}, "notices": [], "errors": []}
    clocks: dict[str, list[float]] = {method: [] for method in TRIALS}

    def collect(record: Record) -> None:
        if record.kind == "progress":
            clocks[record.run] += [x for name, _, x in record.points if name == "time/seconds"]
        elif record.kind == "notice":
            answer["notices"].append(record.text)
        elif record.kind == "ended" and record.error:
            answer["errors"].append(f"{record.run}: {record.error}")

    for method, settings in TRIALS.items():
        task = {"env": "HalfCheetah-v5", "env_kwargs": {"max_episode_steps": 20}}
        spec = RunSpec(method=method, device=device, eval_episodes=1, **task, **settings)
        run = Assignment(run=method, attempt=1, spec=spec.model_dump())
        train(Job(runs=[run], device=device), collect)
        if not answer["errors"]:
            _, halfway, end, *_ = clocks[method]
            answer["speeds"][method] = settings["eval_every"] / (end - halfway)
    return answer


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as answer_file:
        os.dup2(2, 1)  # native libraries may print
        json.dump(globals()[sys.argv[1]](*sys.argv[2:]), answer_file)
