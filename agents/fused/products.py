"""The matrix products of a ReLU network, for stacks of matrices.

In float32 on an x86 CPU with a C compiler they go through `sparse_product.c`, which skips the
zeros that ReLU leaves. Everywhere else they go through torch.
"""

import struct
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from critlab.agents.fused.kernel import kernel_for

_PRODUCT = struct.Struct("25q")  # the C file's `Product`
_ABSENT = (0, 0, 0, 0)


class Product(NamedTuple):
    """out = x @ weight + bias; then ReLU, or zero wherever the activations `gate` are zero.

    The bias is one row, or a whole matrix.
    """

    x: Tensor
    weight: Tensor
    out: Tensor
    bias: Tensor | None = None
    relu: bool = False
    gate: Tensor | None = None


class Products:
    """Products that are done in turn, on the same tensors at every call.

    They are described to the kernel once. It then takes each matrix of the stack through all of
    them, while that one's activations are still in the cache. None may write over a tensor of the
    first: if that is a gated outer product, the others read its factors in place of its result.
    """

    def __init__(self, products: Iterable[Product]) -> None:
        self._products = list(products)  # which keeps alive the memory that the kernel points to
        x = self._products[0].x
        self._kernel = kernel_for(x)
        if self._kernel:
            assert all(len(each.out) == len(x) for each in self._products)
            self._described = b"".join(map(_described, self._products))

    def __call__(self) -> None:
        if not self._kernel:
            self._in_torch()
        elif self._kernel.products(self._described, len(self._products)):
            raise MemoryError("no memory for a matrix product")

    def _in_torch(self) -> None:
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
    bias = None if bias is None else bias.expand_as(c)
    plain = bias is None and gate is None and not relu
    if plain and a.stride(2) != 1 and not m < 64 <= n:
        # A weight's gradient, xᵀ δ. As (δᵀ x)ᵀ it skips the zeros of δ, the sparser factor.
        a, b, c, m, n = b.mT, a.mT, c.mT, n, m
    matrices = (
        _ABSENT if x is None else (x.data_ptr(), *x.stride()) for x in (a, b, c, bias, gate)
    )
    return _PRODUCT.pack(stack, m, k, n, relu, *(word for each in matrices for word in each))
