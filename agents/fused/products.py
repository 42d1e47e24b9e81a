"""The matrix products of a ReLU network, for stacks of matrices.

In float32 on an x86 CPU with a C compiler they go through `sparse_product.c`, which skips the
zeros that ReLU leaves. Everywhere else they go through torch.
"""

import contextlib
import ctypes
import functools
import hashlib
import logging
import os
import shutil
import struct
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import platformdirs
import torch
from torch import Tensor

log = logging.getLogger(__name__)

_SOURCE = Path(__file__).with_name("sparse_product.c")
_FLAGS = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC"]
# The rows that are copied are too short to repay a call of memcpy.
_FLAGS += ["-mprefer-vector-width=512", "-fno-tree-loop-distribute-patterns"]
_PRODUCT = struct.Struct("25q")  # the C file's `Product`
_ABSENT = (0, 0, 0, 0)


class KernelError(Exception):
    pass


def build_kernel() -> ctypes.CDLL:
    """Compile the kernel for this very CPU, or take the one that an earlier run has left."""
    compiler = [os.environ.get("CC", "cc"), *_FLAGS]
    try:
        # Nodes may share a home, so the name covers what the compiler says of itself and the CPU.
        macros = _run([*compiler, "-dM", "-E", "-x", "c", os.devnull])
        key = hashlib.sha256(f"{compiler}{macros}{_SOURCE.read_text()}".encode()).hexdigest()
        kept = platformdirs.user_cache_path("critlab") / f"kernel-{key[:32]}.so"
        with contextlib.suppress(OSError):
            return ctypes.CDLL(str(kept))
        # NFS keeps a stand-in for a deleted file while it is loaded, so the folder may stay.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            library = Path(folder, "sparse_product.so")
            _run([*compiler, str(_SOURCE), "-o", str(library)])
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
def sparse_kernel() -> Callable[[bytes, int], int] | None:
    try:
        return build_kernel().products
    except KernelError as error:
        log.info("Using torch's matrix products; the sparse kernel did not build: %s", error)
        return None


class Product(NamedTuple):
    """out = x @ weight + bias; then ReLU, or zero wherever the activations `gate` are zero."""

    x: Tensor
    weight: Tensor
    out: Tensor
    bias: Tensor | None = None
    relu: bool = False
    gate: Tensor | None = None


class Products:
    """Products that are done in turn, on the same tensors at every call.

    They are described to the kernel once. It then takes each matrix of the stack through all of
    them, while that one's activations are still in the cache.
    """

    def __init__(self, products: Iterable[Product]) -> None:
        self._products = list(products)  # which keeps alive the memory that the kernel points to
        x = self._products[0].x
        self._kernel = sparse_kernel() if x.is_cpu and x.dtype is torch.float32 else None
        if self._kernel:
            assert all(len(each.out) == len(x) for each in self._products)
            self._described = b"".join(map(_described, self._products))

    def __call__(self) -> None:
        if not self._kernel:
            self.in_torch()
        elif self._kernel(self._described, len(self._products)):
            raise MemoryError("no memory for a matrix product")

    def in_torch(self) -> None:
        for x, weight, out, bias, relu, gate in self._products:
            if bias is None:
                torch.bmm(x, weight, out=out)
            else:
                torch.baddbmm(bias, x, weight, out=out)
            if gate is not None:
                torch.ops.aten.threshold_backward.grad_input(out, gate, 0, grad_input=out)
            elif relu:
                out.relu_()


def _described(product: Product) -> bytes:
    a, b, c, bias, relu, gate = product
    stack, m, k = a.shape
    n = c.shape[2]
    assert (b.shape, c.shape) == ((stack, k, n), (stack, m, n))
    plain = bias is None and gate is None and not relu
    if plain and a.stride(2) != 1 and not m < 64 <= n:
        # A weight's gradient, xᵀ δ. As (δᵀ x)ᵀ it skips the zeros of δ, the sparser factor.
        a, b, c, m, n = b.mT, a.mT, c.mT, n, m
    matrices = (
        _ABSENT if x is None else (x.data_ptr(), *x.stride()) for x in (a, b, c, bias, gate)
    )
    return _PRODUCT.pack(stack, m, k, n, relu, *(word for each in matrices for word in each))
