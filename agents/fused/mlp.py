"""A stack of ReLU networks, with its forward, backward and tangent passes written out.

Without autograd an update is a fixed sequence of products, with no graph to build and no
gradient that nobody uses. Tensors are [stack, batch, width].
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from critlab.agents.fused.products import layer_product, weight_gradient
from critlab.agents.layers import Initialiser, unflatten
from critlab.agents.learner import Setup
from critlab.agents.streams import generator


class Mlp:
    def __init__(self, flat: Tensor, sizes: Sequence[int]) -> None:
        self.flat, self.sizes = flat, sizes
        self.weights, self.biases = unflatten(flat, sizes)
        self._transposed = [weight.mT for weight in self.weights]

    @classmethod
    def initial(
        cls, setup: Setup, name: str, sizes: Sequence[int], start: Initialiser, copies: int = 1
    ) -> "Mlp":
        """`copies` independent networks per seed, next to each other in the stack."""
        rows = [start(generator(s, name, i), sizes) for s in setup.seeds for i in range(copies)]
        return cls(setup.tensor(np.array(rows)), sizes)

    def clone(self) -> "Mlp":
        return Mlp(self.flat.clone(), self.sizes)

    def zeros_like(self) -> "Mlp":
        return Mlp(torch.zeros_like(self.flat), self.sizes)

    def forward(self, x: Tensor) -> list[Tensor]:
        """The input, each hidden activation, and the output."""
        activations = [x]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            hidden = weight is not self.weights[-1]
            activations.append(layer_product(activations[-1], weight, bias, relu=hidden))
        return activations

    def backward(self, activations: Sequence[Tensor], delta: Tensor) -> list[Tensor]:
        """From the gradient at the last of `activations`, the one at each pre-activation."""
        deltas = [delta]
        for layer in range(len(activations) - 2, 0, -1):
            below = layer_product(deltas[0], self._transposed[layer], None, gate=activations[layer])
            deltas.insert(0, below)
        return deltas

    def input_gradient(
        self, deltas: Sequence[Tensor], columns: slice, gate: Tensor | None = None
    ) -> Tensor:
        return layer_product(deltas[0], self._transposed[0][:, :, columns], None, gate=gate)

    def write_gradient(self, activations: Sequence[Tensor], deltas: Sequence[Tensor]) -> None:
        """Make this network's buffer the gradient of the layers that `deltas` covers."""
        for layer, delta in enumerate(deltas):
            weight_gradient(activations[layer], delta, self.weights[layer])
            torch.sum(delta, 1, keepdim=True, out=self.biases[layer])

    def feature_tangent(self, activations: Sequence[Tensor], direction: "Mlp") -> Tensor:
        """The derivative of the last hidden activation as the parameters move along `direction`."""
        tangent = None
        for layer, (x, h) in enumerate(pairwise(activations[:-1])):
            moved = layer_product(x, direction.weights[layer], direction.biases[layer], gate=h)
            if tangent is not None:
                moved += layer_product(tangent, self.weights[layer], None, gate=h)
            tangent = moved
        assert tangent is not None
        return tangent

    def input_tangents(self, activations: Sequence[Tensor], tangent: Tensor) -> list[Tensor]:
        """The derivative of each of `activations` as the input moves along `tangent`."""
        tangents = [tangent]
        for weight, gate in zip(self.weights, [*activations[1:-1], None], strict=True):
            tangents.append(layer_product(tangents[-1], weight, None, gate=gate))
        return tangents
