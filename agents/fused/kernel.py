"""The C kernel of the off-policy learners, which needs an x86 CPU with AVX2 and a compiler."""

import contextlib
import ctypes
import functools
import hashlib
import logging
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import platformdirs
import torch
from torch import Tensor

log = logging.getLogger(__name__)

_SOURCES = [Path(__file__).with_name(name) for name in ("sparse_product.c", "adam.c")]
_FLAGS = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC"]
# The rows that are copied are too short to repay a call of memcpy.
_FLAGS += ["-mprefer-vector-width=512", "-fno-tree-loop-distribute-patterns"]
_FLAGS += ["-fno-math-errno"]  # without which a square root is taken one number at a time


class KernelError(Exception):
    pass


def build_kernel() -> ctypes.CDLL:
    """Compile the kernel for this very CPU, or take the one that an earlier run has left."""
    compiler = [os.environ.get("CC", "cc"), *_FLAGS]
    try:
        # Nodes may share a home, so the name covers what the compiler says of itself and the CPU.
        macros = _run([*compiler, "-dM", "-E", "-x", "c", os.devnull])
        code = [source.read_text() for source in _SOURCES]
        key = hashlib.sha256(f"{compiler}{macros}{code}".encode()).hexdigest()
        kept = platformdirs.user_cache_path("critlab") / f"kernel-{key[:32]}.so"
        with contextlib.suppress(OSError):
            return ctypes.CDLL(str(kept))
        # NFS keeps a stand-in for a deleted file while it is loaded, so the folder may stay.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            library = Path(folder, "kernel.so")
            _run([*compiler, *map(str, _SOURCES), "-lm", "-o", str(library)])
            with contextlib.suppress(OSError):
                kept.parent.mkdir(parents=True, exist_ok=True)
                os.replace(shutil.copy(library, f"{kept}.{uuid.uuid4().hex}"), kept)
            return ctypes.CDLL(str(library))
    except subprocess.CalledProcessError as error:
        errors = [line for line in error.stderr.splitlines() if "error" in line]
        raise KernelError(errors[0] if errors else str(error)) from error
    except OSError as error:
        raise KernelError(str(error)) from error


def _run(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, errors="replace").stdout


@functools.cache
def loaded_kernel() -> ctypes.CDLL | None:
    try:
        return build_kernel()
    except KernelError as error:
        log.info("Using torch's arithmetic; the kernel did not build: %s", error)
        return None


def kernel_for(tensor: Tensor) -> ctypes.CDLL | None:
    """None where torch has to do the work."""
    return loaded_kernel() if tensor.is_cpu and tensor.dtype is torch.float32 else None
