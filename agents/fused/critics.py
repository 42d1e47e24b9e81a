"""Q(s, a): one critic or twins, and their slow-moving targets."""

from torch import Tensor

from critlab.agents.arrays import Values, library, mean, values
from critlab.agents.fused.mlp import Gradient, Mlp, Pass
from critlab.agents.fused.optimiser import Optimiser
from critlab.agents.layers import Initialiser
from critlab.agents.learner import Setup
from critlab.agents.replay import Batch
from critlab.spec.algorithms import OffPolicySpec


class QFunction(Pass):
    """The minimum over each seed's networks. A result holds until the next call."""

    def __init__(self, network: Mlp, setup: Setup, scratch: Pass | None = None) -> None:
        super().__init__(network, setup.spec_as(OffPolicySpec).batch_size, scratch)

        def by_seed(stacked: Tensor) -> Values:
            """[seeds × count, batch, width] as [seeds, count, batch, width]."""
            return values(stacked.view(len(setup.seeds), -1, *stacked.shape[1:]))

        seen = setup.observation_size
        inputs = by_seed(self.input).swapaxes(0, 1)  # so that one batch is copied to every network
        self._observation, self._action = inputs[..., :seen], inputs[..., seen:]
        self.values, self.value_deltas = by_seed(self.output), by_seed(self.deltas[-1])
        self._single = len(inputs) == 1
        slopes = self.input.new_zeros((*self.input.shape[:2], setup.action_size))
        self._slopes = by_seed(slopes)
        self._write_slopes = self.input_gradient(slice(seen, None), slopes)

    def evaluate(self, observation: Values, action: Values) -> None:
        """Fill `values`, for each network."""
        self._observation[...] = observation
        self._action[...] = action
        self.forward()

    def value(self, observation: Values, action: Values) -> Values:
        self.evaluate(observation, action)
        if self._single:
            return self.result
        return library(action).minimum(self.values[:, 0], self.values[:, 1])

    def value_and_slope(self, observation: Values, action: Values) -> tuple[Values, Values]:
        """Q and ∂Q/∂a."""
        value = self.value(observation, action)
        if self._single:
            self.value_deltas[...] = 1
            self._write_slopes()
            return value, self._slopes[:, 0]
        second_is_lower = self.values[:, 1] < self.values[:, 0]
        self.value_deltas[:, 0], self.value_deltas[:, 1] = ~second_is_lower, second_is_lower
        self._write_slopes()
        return value, self._slopes[:, 0] + self._slopes[:, 1]


class Critics:
    def __init__(self, setup: Setup, count: int, start: Initialiser) -> None:
        self.spec = setup.spec_as(OffPolicySpec)
        sizes = [setup.observation_size + setup.action_size, *setup.hidden, 1]
        self.network = Mlp.initial(setup, "critic", sizes, start, count)
        self.gradient = self.network.zeros_like()
        self.minimum = QFunction(self.network, setup)
        self.first = QFunction(Mlp(self.network.flat[::count], sizes), setup, self.minimum)
        self.target = QFunction(self.network.clone(), setup, self.minimum)
        self._gradient = Gradient(self.minimum, self.gradient)
        self.optimiser = Optimiser(
            self.network.flat,
            self.gradient.flat,
            self.spec.critic_lr,
            target=self.target.network.flat,
            tau=self.spec.tau,
        )

    def update(self, batch: Batch, next_value: Values, move_target: bool = True) -> Values:
        """Step each critic on mean (y - Q)², with y = r + γ V(s'), and return that loss."""
        y = batch.reward + self.spec.gamma * batch.continues * next_value
        self.minimum.evaluate(batch.observation, batch.action)
        error = self.minimum.values - y[:, None]
        self.minimum.value_deltas[...] = error * (2 / y.shape[1])
        loss = mean(error * error)
        self._gradient.write()
        self.optimiser.descend(move_target)
        return loss

    def state(self) -> dict[str, Tensor]:
        return self.optimiser.state("critics") | {"critics.target": self.target.network.flat}
