"""Q(s, a): one critic or twins, and their slow-moving targets."""

import torch
from torch import Tensor

from critlab.agents.adam import Adam
from critlab.agents.fused.mlp import Gradient, Mlp, Pass
from critlab.agents.layers import Initialiser
from critlab.agents.learner import Setup
from critlab.agents.replay import Batch
from critlab.spec.algorithms import OffPolicySpec


class QFunction(Pass):
    """The minimum over each seed's networks. A result holds until the next call."""

    def __init__(self, network: Mlp, setup: Setup, scratch: Pass | None = None) -> None:
        super().__init__(network, setup.spec_as(OffPolicySpec).batch_size, scratch)

        def by_seed(stacked: Tensor) -> Tensor:
            """[seeds × count, batch, width] as [seeds, count, batch, width]."""
            return stacked.view(len(setup.seeds), -1, *stacked.shape[1:])

        columns = [setup.observation_size, setup.action_size]
        inputs = by_seed(self.input).transpose(0, 1)  # so that one batch is copied to every network
        self._observation, self._action = inputs.split_with_sizes(columns, 3)
        self.values, self.value_deltas = by_seed(self.output), by_seed(self.deltas[-1])
        self._single = len(inputs) == 1
        self._slope = self.input.new_zeros((*self.input.shape[:2], setup.action_size))
        self._slopes = by_seed(self._slope)
        self._write_slopes = self.input_gradient(slice(setup.observation_size, None), self._slope)

    def evaluate(self, observation: Tensor, action: Tensor) -> None:
        """Fill `values`, for each network."""
        self._observation.copy_(observation)
        self._action.copy_(action)
        self.forward()

    def value(self, observation: Tensor, action: Tensor) -> Tensor:
        self.evaluate(observation, action)
        return self.output if self._single else self.values.amin(1)

    def value_and_slope(self, observation: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """Q and ∂Q/∂a."""
        self.evaluate(observation, action)
        if self._single:
            self.value_deltas.fill_(1)
            self._write_slopes()
            return self.output, self._slope
        value, lowest = self.values.min(1, keepdim=True)
        self.value_deltas.zero_().scatter_(1, lowest, 1.0)
        self._write_slopes()
        return value[:, 0], self._slopes.sum(1)


class Critics:
    def __init__(self, setup: Setup, count: int, start: Initialiser) -> None:
        self.spec = setup.spec_as(OffPolicySpec)
        sizes = [setup.observation_size + setup.action_size, *setup.hidden, 1]
        self.network = Mlp.initial(setup, "critic", sizes, start, count)
        self.gradient = self.network.zeros_like()
        self.optimiser = Adam(self.network.flat, self.spec.critic_lr)
        self.minimum = QFunction(self.network, setup)
        self.first = QFunction(Mlp(self.network.flat[::count], sizes), setup, self.minimum)
        self.target = QFunction(self.network.clone(), setup, self.minimum)
        self._gradient = Gradient(self.minimum, self.gradient)

    def update(self, batch: Batch, next_value: Tensor) -> Tensor:
        """Step each critic on mean (y - Q)², with y = r + γ V(s'), and return that loss."""
        y = torch.addcmul(batch.reward, batch.continues, next_value, value=self.spec.gamma)
        self.minimum.evaluate(batch.observation, batch.action)
        error = self.minimum.values - y[:, None]
        torch.mul(error, 2 / y.shape[1], out=self.minimum.value_deltas)
        loss = error.square().mean((1, 2, 3))
        self._gradient.write()
        self.optimiser.step(self.gradient.flat)
        return loss

    def update_target(self) -> None:
        self.target.network.flat.lerp_(self.network.flat, self.spec.tau)

    def state(self) -> dict[str, Tensor]:
        return self.optimiser.state("critics") | {"critics.target": self.target.network.flat}
