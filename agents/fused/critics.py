"""Q(s, a): one critic or twins, and their slow-moving targets."""

import torch
from torch import Tensor

from critlab.agents.adam import Adam
from critlab.agents.fused.mlp import Mlp
from critlab.agents.layers import Initialiser
from critlab.agents.learner import Setup
from critlab.agents.replay import Batch


class QFunction:
    """The minimum over `count` networks per seed."""

    def __init__(self, network: Mlp, count: int) -> None:
        self.network, self.count = network, count

    def forward(self, observation: Tensor, action: Tensor) -> list[Tensor]:
        x = torch.cat([observation, action], 2)
        return self.network.forward(x[:, None].expand(-1, self.count, -1, -1).flatten(0, 1))

    def each(self, stacked: Tensor) -> Tensor:
        """[seeds × count, batch, width] as [seeds, count, batch, width]."""
        return stacked.view(-1, self.count, *stacked.shape[1:])

    def value(self, observation: Tensor, action: Tensor) -> Tensor:
        return self.each(self.forward(observation, action)[-1]).amin(1)

    def value_and_slope(self, observation: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """Q and ∂Q/∂a."""
        activations = self.forward(observation, action)
        q = self.each(activations[-1])
        value, lowest = q.min(1, keepdim=True)
        chosen = torch.zeros_like(q).scatter_(1, lowest, 1.0)
        deltas = self.network.backward(activations, chosen.flatten(0, 1))
        slopes = self.network.input_gradient(deltas, slice(observation.shape[2], None))
        return value[:, 0], self.each(slopes).sum(1)


class Critics:
    def __init__(self, setup: Setup, count: int, start: Initialiser) -> None:
        self.spec = setup.spec
        sizes = [setup.observation_size + setup.action_size, *setup.hidden, 1]
        self.network = Mlp.initial(setup, "critic", sizes, start, count)
        self.gradient = self.network.zeros_like()
        self.optimiser = Adam(self.network.flat, self.spec.critic_lr)
        self.minimum = QFunction(self.network, count)
        self.first = QFunction(Mlp(self.network.flat[::count], sizes), 1)
        self.target = QFunction(self.network.clone(), count)

    def update(self, batch: Batch, next_value: Tensor) -> Tensor:
        """Step each critic on mean (y - Q)², with y = r + γ V(s'), and return that loss."""
        y = torch.addcmul(batch.reward, batch.continues, next_value, value=self.spec.gamma)
        activations = self.minimum.forward(batch.observation, batch.action)
        error = self.minimum.each(activations[-1]) - y[:, None]
        delta = error.flatten(0, 1) * (2 / y.shape[1])
        self.gradient.write_gradient(activations, self.network.backward(activations, delta))
        self.optimiser.step(self.gradient.flat)
        return error.square().mean((1, 2, 3))

    def update_target(self) -> None:
        self.target.network.flat.lerp_(self.network.flat, self.spec.tau)

    def state(self) -> dict[str, Tensor]:
        return self.optimiser.state("critics") | {"critics.target": self.target.network.flat}
