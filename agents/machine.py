"""The machine that a job trains on: setting it up, and describing it for the record."""

import contextlib
import platform
import re
from collections.abc import Iterator
from typing import Any

import torch

from critlab.agents.fused.products import sparse_kernel
from critlab.errors import InvalidInput, Unavailable
from critlab.records import Emit, Job, Notice, package_versions

GPU_FIX = (
    "Install a torch that is built for this card and driver (see pytorch.org/get-started), "
    "or a newer driver."
)


def with_fix(cause: object) -> str:
    """Later lines of torch's errors are advice on debugging torch."""
    line = str(cause).strip().partition("\n")[0].rstrip(".")
    busy = re.search("out of memory|busy", line)
    return f"{line}. {'See in `nvidia-smi` what else holds the card.' if busy else GPU_FIX}"


def device_problem(device: str) -> str | None:
    """Why a device cannot train. A card that torch has no code for fails only when it is used."""
    try:
        column = torch.ones((2, 2, 1), device=device)
        torch.bmm(column, column.mT).cpu()
    except (RuntimeError, AssertionError) as error:  # the latter from a torch without CUDA
        return with_fix(error)
    return None


def on_working_device(job: Job, emit: Emit) -> Job:
    """The job, moved to the CPU if its GPU fails and its runs may train anywhere."""
    if job.device == "cpu" or not (problem := device_problem(job.device)):
        return job
    if any(each.spec["device"] == "cuda" for each in job.runs):
        raise Unavailable(f"The GPU cannot be used: {problem}")
    for each in job.runs:
        emit(Notice(run=each.run, text=f"Training on the CPU, since the GPU fails: {problem}"))
    return job.model_copy(update={"device": "cpu"})


def choose_device(wanted: str) -> str:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InvalidInput("torch finds no GPU here.", "Use cpu or auto.", field="device")
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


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
        "products": "sparse" if on_cpu and uses_kernel and sparse_kernel() else "torch",
        "pack": len(job.runs),
        "versions": package_versions(),
    }
