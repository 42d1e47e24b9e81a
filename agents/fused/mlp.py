"""A stack of ReLU networks, with its forward, backward and tangent passes written out.

Without autograd an update is a fixed sequence of products on fixed buffers, with no graph to
build and no gradient that nobody uses. Tensors are [stack, batch, width].
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from critlab.agents.arrays import Values, values
from critlab.agents.fused.products import Product, Products
from critlab.agents.layers import Initialiser, unflatten
from critlab.agents.learner import Setup
from critlab.agents.streams import generator
from critlab.policy import Array


class Mlp:
    """The parameters of a stack of networks, or something of their shape, such as a gradient."""

    def __init__(self, flat: Tensor, sizes: Sequence[int]) -> None:
        self.flat, self.sizes = flat, sizes
        self.weights, self.biases = unflatten(flat, sizes)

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


class Pass:
    """A network on batches of one size. Each call overwrites the results of the last.

    `activations` are the input, each hidden activation and the output; `deltas` are the gradients
    at each layer's pre-activation. Passes that take turns can be given one's hidden layers as
    `scratch`, so that less memory passes through the cache.
    """

    def __init__(
        self, network: Mlp, batch: int, scratch: "Pass | None" = None, x: Tensor | None = None
    ) -> None:
        self.network = network
        stack = len(network.flat)

        def buffer(width: int) -> Tensor:
            return network.flat.new_zeros((stack, batch, width))

        inputs, *hidden, outputs = network.sizes
        if scratch:
            activations = [each[:stack] for each in scratch.activations[1:-1]]
            deltas = [each[:stack] for each in scratch.deltas[:-1]]
        else:
            activations, deltas = list(map(buffer, hidden)), list(map(buffer, hidden))
        self.input, self.output = buffer(inputs) if x is None else x, buffer(outputs)
        self.activations: list[Tensor] = [self.input, *activations, self.output]
        self.deltas: list[Tensor] = [*deltas, buffer(outputs)]
        self._given, self.result = values(self.input), values(self.output)
        layers = zip(
            self.activations, network.weights, self.activations[1:], network.biases, strict=False
        )
        self.forward = Products(
            Product(x, weight, out, bias, relu=out is not self.output)
            for x, weight, out, bias in layers
        )

    def __call__(self, x: Values) -> Values:
        self._given[...] = x
        self.forward()
        return self.result

    def backward(self, layers: int) -> list[Product]:
        """The products that take the delta of the last of so many layers back to the first."""
        weights, deltas = self.network.weights, self.deltas
        return [
            Product(deltas[i], weights[i].mT, deltas[i - 1], gate=self.activations[i])
            for i in range(layers - 1, 0, -1)
        ]

    def input_gradient(self, columns: slice, out: Tensor, gate: Tensor | None = None) -> Products:
        """From the last delta, the gradient at some columns of the input."""
        last = Product(self.deltas[0], self.network.weights[0].mT[:, :, columns], out, gate=gate)
        return Products([*self.backward(len(self.deltas)), last])


class HostForward:
    """A stack of networks on one input each, from the host's memory and back to it."""

    def __init__(self, network: Mlp) -> None:
        self._pass = Pass(network, 1)
        self._on_host = network.flat.is_cpu

    def __call__(self, x: Array) -> Array:
        if self._on_host:
            output: Array = self._pass(x[:, None])
            return output[:, 0]
        self._pass.input[:, 0].copy_(torch.from_numpy(x), non_blocking=True)
        self._pass.forward()
        return self._pass.output[:, 0].cpu().numpy()


class Gradient:
    """Writes the gradient of a pass's parameters into `out`, from the delta of its last layer.

    With `trunk`, the output layer is left out, and the delta is that of the last hidden one.
    """

    def __init__(self, of: Pass, out: Mlp, trunk: bool = False) -> None:
        deltas = of.deltas[:-1] if trunk else of.deltas
        self.delta = deltas[-1]
        ones = self.delta.new_ones((len(self.delta), 1, self.delta.shape[1]))
        layers = zip(of.activations, deltas, out.weights, out.biases, strict=False)
        gradients = [
            product
            for x, delta, weight, bias in layers
            for product in (Product(ones, delta, bias), Product(x.mT, delta, weight))
        ]
        self.write = Products(of.backward(len(deltas)) + gradients)


def feature_tangent(of: Pass, direction: Mlp, out: Tensor) -> list[Product]:
    """Products that write how the last hidden activation changes, moving along `direction`."""
    hidden = of.activations[1:-1]
    tangents = [*map(torch.zeros_like, hidden[:-1]), out]
    products = []
    for i, (tangent, gate) in enumerate(zip(tangents, hidden, strict=True)):
        x, weight, bias = of.activations[i], direction.weights[i], direction.biases[i]
        if i:  # the layers below add their share
            carried = torch.zeros_like(gate)
            products.append(
                Product(tangents[i - 1], of.network.weights[i], carried, bias, gate=gate)
            )
            bias = carried
        products.append(Product(x, weight, tangent, bias, gate=gate))
    return products
