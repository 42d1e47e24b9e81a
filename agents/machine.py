"""The machine that a job trains on: setting it up, and describing it for the record."""

import contextlib
import platform
from collections.abc import Iterator
from typing import Any

import torch

from critlab.agents.fused.products import sparse_kernel
from critlab.errors import InvalidInput
from critlab.records import Job, package_versions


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
