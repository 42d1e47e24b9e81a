"""The two matrix products of a ReLU network, for stacks of matrices.

In float32 on an x86 CPU with a C compiler they go through `sparse_product.c`, which skips the
zeros that ReLU leaves. Everywhere else they go through torch.
"""

import ctypes
import functools
import logging
import os
import struct
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

log = logging.getLogger(__name__)

_PRODUCT = struct.Struct("25q")  # the C file's `Product`
_ABSENT = (0, 0, 0, 0)


@functools.cache
def sparse_kernel() -> Callable[[bytes], int] | None:
    """Compile the kernel for this very CPU. It is not cached on disk, which nodes may share."""
    source = Path(__file__).with_name("sparse_product.c")
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC"]
    # The rows that are copied are too short to repay a call of memcpy.
    flags += ["-mprefer-vector-width=512", "-fno-tree-loop-distribute-patterns"]
    with tempfile.TemporaryDirectory() as folder:
        library = os.path.join(folder, "sparse_product.so")
        command = [os.environ.get("CC", "cc"), *flags, str(source), "-o", library]
        try:
            subprocess.run(command, check=True, capture_output=True)
            return ctypes.CDLL(library).product
        except (OSError, subprocess.CalledProcessError) as error:
            log.info("Using torch's matrix products; the sparse kernel did not build: %s", error)
            return None


def layer_product(
    x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool = False, gate: Tensor | None = None
) -> Tensor:
    """x @ weight + bias; then ReLU, or zero wherever the activations `gate` are zero."""
    if _sparse(x):
        out = x.new_empty((x.shape[0], x.shape[1], weight.shape[2]))
        _call(x, weight, out, bias, relu, gate)
        return out
    out = torch.bmm(x, weight) if bias is None else torch.baddbmm(bias, x, weight)
    if gate is not None:
        return gated(out, gate)
    return out.relu_() if relu else out


def weight_gradient(x: Tensor, delta: Tensor, out: Tensor) -> None:
    """out = xᵀ @ delta."""
    if not _sparse(x):
        torch.bmm(x.mT, delta, out=out)
    elif x.shape[2] < 64 <= delta.shape[2]:  # few long rows suit the kernel, not many short ones
        _call(x.mT, delta, out)
    else:  # the gradient is the sparser factor
        _call(delta.mT, x, out.mT)


def gated(x: Tensor, activations: Tensor) -> Tensor:
    """Zero x, in place, wherever a ReLU's activations are zero."""
    torch.ops.aten.threshold_backward.grad_input(x, activations, 0, grad_input=x)
    return x


def _sparse(x: Tensor) -> bool:
    return x.is_cpu and x.dtype is torch.float32 and sparse_kernel() is not None


def _call(
    a: Tensor,
    b: Tensor,
    c: Tensor,
    bias: Tensor | None = None,
    relu: bool = False,
    gate: Tensor | None = None,
) -> None:
    kernel = sparse_kernel()
    stack, m, k = a.shape
    n = c.shape[2]
    assert kernel
    assert b.shape == (stack, k, n)
    arguments = _PRODUCT.pack(
        *(stack, m, k, n, relu),
        *(a.data_ptr(), *a.stride(), b.data_ptr(), *b.stride(), c.data_ptr(), *c.stride()),
        *(_ABSENT if bias is None else (bias.data_ptr(), *bias.stride())),
        *(_ABSENT if gate is None else (gate.data_ptr(), *gate.stride())),
    )
    if kernel(arguments):
        raise MemoryError("no memory for a matrix product")
