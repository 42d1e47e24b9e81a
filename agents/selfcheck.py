"""Whether this machine can train, and how fast: the training core's part of `critlab doctor`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from critlab.agents.gpus import ProbeFailed, find_gpus, probe
from critlab.errors import CritlabError
from critlab.policy import Policy
from critlab.spec import RunSpec

_REINSTALL = "Install critlab again, in a fresh virtual environment."


@dataclass(frozen=True)
class Check:
    """A warning is for what works more slowly, or is not needed to train."""

    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


def run_checks(record: Callable[[bytes], bytes]) -> Iterator[Check]:
    """`record` makes a video of a policy file, as a worker does."""
    yield _compiler()
    yield _rendering(record)
    yield _training("cpu", "cpu", "")
    for gpu in find_gpus():
        name = f"gpu {gpu.id}".strip()
        if gpu.problem:
            yield Check(name, "failed", f"{gpu.name}: {gpu.problem}")
        else:
            about = f"{gpu.name}, {gpu.free_bytes / 2**30:.1f} GiB free: "
            yield _training(name, "cuda", gpu.id, about)


def _compiler() -> Check:
    try:
        problem = probe("kernel")
    except ProbeFailed as error:
        return Check("compiler", "failed", f"The test of the compiler failed. {error}", _REINSTALL)
    if problem:
        detail = f"The sparse kernel does not build, so a CPU trains more slowly: {problem}"
        fix = "It needs x86 with AVX2, a C compiler (`apt-get install gcc`, or set CC), and a "
        return Check("compiler", "warning", detail, fix + "TMPDIR from which programs may run.")
    return Check("compiler", "ok", "The sparse kernel builds.")


def _rendering(record: Callable[[bytes], bytes]) -> Check:
    spec = RunSpec(method="TD3", env="InvertedPendulum-v5", env_kwargs={"max_episode_steps": 2})
    one = np.ones(1, np.float32)
    arrays = {"weight.0": np.zeros((4, 1), np.float32), "bias.0": 0 * one}
    arrays |= {"action_low": -one, "action_high": one}
    try:
        record(Policy(arrays, "relu", {"spec": spec.model_dump()}).to_bytes())
    except CritlabError as error:
        (problem,) = error.problems
        detail = f"No video can be recorded. {problem.cause}"
        return Check("rendering", "warning", detail, problem.fix or "")
    return Check("rendering", "ok", "MuJoCo draws a video without a display.")


def _training(name: str, device: str, visible: str, about: str = "") -> Check:
    try:
        answer = probe("training", device, CUDA_VISIBLE_DEVICES=visible)
    except ProbeFailed as error:
        fix = _REINSTALL if device == "cpu" else "See `nvidia-smi`, and the kernel's log."
        return Check(name, "failed", f"{about}The test of training failed. {error}", fix)
    if answer["errors"]:
        return Check(name, "failed", about + answer["errors"][0])
    speeds = " and ".join(f"{method} at {x:,.0f}" for method, x in answer["speeds"].items())
    detail = f"{about}{speeds} steps/s."
    if answer["notices"]:
        fix = "Runs are right, but slower. Another release of torch may mend it."
        return Check(name, "warning", f"{detail} {answer['notices'][0]}", fix)
    if device != "cpu":
        detail += " Captured updates equal eager ones."
    return Check(name, "ok", detail)
