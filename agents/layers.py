"""Stacks of fully connected networks, each laid out in one row of a flat buffer."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from torch import Tensor

from critlab.policy import Array

Initialiser = Callable[[Generator, Sequence[int]], Array]


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def unflatten(flat: Tensor, sizes: Sequence[int]) -> tuple[list[Tensor], list[Tensor]]:
    """Views of the weights, [stack, inputs, outputs], and of the biases, [stack, 1, outputs]."""
    shapes = [(rows, outputs) for inputs, outputs in pairwise(sizes) for rows in (inputs, 1)]
    parts = flat.split_with_sizes([rows * columns for rows, columns in shapes], 1)
    views = [part.unflatten(1, shape) for part, shape in zip(parts, shapes, strict=True)]  # type: ignore[no-untyped-call]
    return views[0::2], views[1::2]


def fan_in_uniform(generator: Generator, sizes: Sequence[int]) -> Array:
    """As torch.nn.Linear starts."""
    layers = [generator.uniform(-1, 1, (n + 1) * m) / n**0.5 for n, m in pairwise(sizes)]
    return np.concatenate(layers)


def xavier(generator: Generator, sizes: Sequence[int]) -> Array:
    weights = [generator.uniform(-1, 1, (n, m)) * (6 / (n + m)) ** 0.5 for n, m in pairwise(sizes)]
    return _with_zero_biases(weights)


def orthogonal(generator: Generator, sizes: Sequence[int], output_gain: float = 1.0) -> Array:
    weights = []
    for layer, (n, m) in enumerate(pairwise(sizes), start=2):
        q, r = np.linalg.qr(generator.standard_normal((max(n, m), min(n, m))))
        q *= np.sign(np.diag(r)) * (output_gain if layer == len(sizes) else 2**0.5)
        weights.append(q if n >= m else q.T)
    return _with_zero_biases(weights)


def _with_zero_biases(weights: Sequence[Array]) -> Array:
    return np.concatenate([np.append(weight, np.zeros(weight.shape[1])) for weight in weights])
