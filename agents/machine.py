"""The machine that a job trains on: setting it up, and describing it for the record."""

import contextlib
import platform
import re
import sys
from collections.abc import Iterator
from typing import Any

import torch

from critlab.agents.fused.kernel import loaded_kernel
from critlab.errors import InvalidInput, Unavailable
from critlab.records import Job, package_versions

GPU_FIX = (
    "Install a torch that is built for this card and driver (see pytorch.org/get-started), "
    "or a newer driver."
)


_FIXES = {
    "out of memory|busy": "See in `nvidia-smi` what else holds the card.",
    "C compiler|Python\\.h|[Tt]riton": "Unset TORCH_DISABLE_NATIVE_JIT, or install gcc.",
    "ECC|launch failure|unknown error": "See `nvidia-smi`, and the kernel's log.",
}


def with_fix(cause: object) -> str:
    """Later lines of torch's errors are advice on debugging torch."""
    line = str(cause).strip().partition("\n")[0].rstrip(".")
    fix = next((fix for signs, fix in _FIXES.items() if re.search(signs, line)), GPU_FIX)
    return f"{line}. {fix}"


def device_problem(device: str) -> str | None:
    """Why a device cannot train. A card that torch has no code for fails only when it is used."""
    try:
        column = torch.ones((2, 2, 1), device=device)
        torch.bmm(column, column.mT).cpu()
    except (RuntimeError, AssertionError) as error:  # the latter from a torch without CUDA
        return with_fix(error)
    return None


def require_device(job: Job) -> None:
    """A worker then tests the card itself, and hands the runs back if it has died."""
    if job.device != "cpu" and (problem := device_problem(job.device)):
        raise Unavailable(f"The GPU cannot be used: {problem}")


def choose_device(wanted: str) -> str:
    """For a run in the foreground."""
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return "cpu"
    if not torch.cuda.is_available():
        raise InvalidInput("torch finds no GPU here.", "Use cpu or auto.", field="device")
    if wanted == "auto" and (problem := device_problem("cuda")):
        print(f"Training on the CPU, since the GPU fails: {problem}", file=sys.stderr)
        return "cpu"
    return "cuda"


@contextlib.contextmanager
def prepared(job: Job) -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(job.threads)
    # The moments of dead units, and decayed weights, become denormal, which slows a CPU manyfold.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def provenance(job: Job, uses_kernel: bool) -> dict[str, Any]:
    on_cpu = job.device == "cpu"
    processor = f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}"
    return {
        "host": platform.node(),
        "device": job.device,
        "processor": processor if on_cpu else torch.cuda.get_device_name(),
        "threads": job.threads,
        "products": "sparse" if on_cpu and uses_kernel and loaded_kernel() else "torch",
        "pack": len(job.runs),
        "versions": package_versions(),
    }
