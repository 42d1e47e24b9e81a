"""Stacks of tanh networks, with their forward, backward and tangent passes written out.

On networks this small, an update costs as many calls as it makes. So there is no autograd, and on
a CPU the calls go to NumPy, whose calls are cheaper than torch's. The same lines run on a GPU, with
torch as the library `xp`.

Activations are [seeds, width, batch]. In a flat row of parameters each layer's bias follows its
weights, so with a row of ones under its input, a layer is a single product.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from critlab.agents.arrays import Values, as_tensor, values
from critlab.agents.learner import Setup

_THROUGH_TANH = torch.ops.aten.tanh_backward.grad_input  # δ (1 - h²), in one pass over memory


class Library:
    """The arrays of a learner's device."""

    def __init__(self, setup: Setup) -> None:
        self._setup, on_cpu = setup, setup.device == "cpu"
        self.xp: Any = np if on_cpu else torch
        self.matmul: Any = np.matmul if on_cpu else torch.bmm  # which takes `out`

    def ones(self, *shape: int) -> Values:
        """An array with a leading axis of seeds."""
        setup = self._setup
        return values(torch.ones(len(setup.seeds), *shape, dtype=setup.dtype, device=setup.device))


def layers(flat: Values, sizes: Sequence[int]) -> list[Values]:
    """Views of each layer's weights with its bias under them: [seeds, inputs + 1, outputs]."""
    found, start = [], 0
    for inputs, outputs in pairwise(sizes):
        stop = start + (inputs + 1) * outputs
        found.append(flat[:, start:stop].reshape(len(flat), inputs + 1, outputs))
        start = stop
    return found


def outputs(xp: Any, flat: Values, sizes: Sequence[int], x: Values) -> Values:
    """One forward pass that keeps nothing, from inputs with no row of ones."""
    for number, layer in enumerate(layers(flat, sizes)):
        x = layer[:, :-1].mT @ (xp.tanh(x) if number else x) + layer[:, -1:].mT
    return x


def dot(a: Values, b: Values) -> Values:
    """Of each seed's two rows: [seeds, 1]."""
    return (a[:, None] @ b[:, :, None])[:, 0]


class Pass:
    """A network on the inputs `x`, whose last row is of ones. Each call overwrites the last."""

    def __init__(
        self, library: Library, flat: Values, gradient: Values, sizes: Sequence[int], x: Values
    ) -> None:
        self._xp, self._matmul, self._sizes, batch = library.xp, library.matmul, sizes, x.shape[2]
        self._inputs = [x, *(library.ones(width + 1, batch) for width in sizes[1:-1])]
        hidden = [each[:, :-1] for each in self._inputs[1:]]
        self.output = library.ones(sizes[-1], batch)
        deltas = [library.ones(width, batch) for width in sizes[1:-1]]
        self._layers, gradients = layers(flat, sizes), layers(gradient, sizes)
        self._transposed = [each.mT for each in self._layers]
        self._forward = list(zip(self._transposed, self._inputs, hidden, strict=False))
        weights = [each[:, :-1] for each in self._layers[1:]]
        in_torch = [tuple(map(as_tensor, each)) for each in zip(deltas, hidden, strict=True)]
        parts = (self._inputs[1:], gradients[1:], weights, deltas, in_torch)
        self._backward = list(zip(*parts, strict=True))[::-1]
        self._first_gradient = gradients[0]

    def forward(self) -> Values:
        xp = self._xp
        for layer, x, hidden in self._forward:
            self._matmul(layer, x, out=hidden)
            xp.tanh(hidden, out=hidden)
        return self._matmul(self._transposed[-1], self._inputs[-1], out=self.output)

    def backward(self, delta: Values) -> None:
        """Write the gradient of Σ delta × output."""
        xp = self._xp
        for x, gradient, weight, earlier, (in_place, hidden) in self._backward:
            self._matmul(x, delta.mT, out=gradient)
            # With one output this is an outer product, at which BLAS is slow.
            delta = (self._matmul if delta.shape[1] > 1 else xp.multiply)(
                weight, delta, out=earlier
            )
            _THROUGH_TANH(in_place, hidden, grad_input=in_place)
        self._matmul(self._inputs[0], delta.mT, out=self._first_gradient)

    def tangent(self, direction: Values) -> Values:
        """The derivative of the last output, as the parameters move that way."""
        first, *later = layers(direction, self._sizes)
        change = first.mT @ self._inputs[0]
        for moved, layer, x in zip(later, self._layers[1:], self._inputs[1:], strict=True):
            hidden = x[:, :-1]
            change = moved.mT @ x + layer[:, :-1].mT @ (change * (1 - hidden * hidden))
        return change
