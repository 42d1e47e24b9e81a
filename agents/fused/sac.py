"""SAC (Algorithm 3)."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch import Tensor

from critlab.agents.arrays import Values, library, mean, values
from critlab.agents.fused.base import Measures, OffPolicyLearner
from critlab.agents.fused.critics import QFunction
from critlab.agents.fused.optimiser import Optimiser
from critlab.agents.graphs import Draws
from critlab.agents.layers import xavier
from critlab.agents.learner import Setup
from critlab.policy import Array
from critlab.spec.algorithms import SacSpec

LOG_STD_BOUNDS = (-20, 2)


class Sample(NamedTuple):
    action: Values
    log_probability: Values
    deviation: Values  # std × noise
    unclamped: Values  # where the log std is inside its bounds


def sample(output: Values, noise: Values) -> Sample:
    """a = tanh(mean + std × noise), for an output that holds the means and then the log stds."""
    xp, size = library(output), noise.shape[2]
    raw_log_std = output[:, :, size:]
    log_std = raw_log_std.clip(*LOG_STD_BOUNDS)
    deviation = xp.exp(log_std) * noise
    u = output[:, :, :size] + deviation
    action = xp.tanh(u)
    # -log(1 - tanh²u) = 2 (|u| - log(1 + |tanh u|)), which stays finite when tanh saturates.
    terms = 2 * (abs(u) - xp.log1p(abs(action))) - log_std - 0.5 * noise * noise
    log_probability = terms.sum(2)[:, :, None] - size * math.log(2 * math.pi) / 2
    return Sample(action, log_probability, deviation, log_std == raw_log_std)


@dataclass
class SoftObjective:
    """L_critic = mean(α log π(a|s) - min Q(s, a)), with the same noise at every call."""

    q: QFunction
    alpha: Values
    observation: Values
    noise: Values
    log_probability: Values = field(init=False)  # from the last gradient, for the temperature

    def loss(self, output: Values) -> Values:
        action, log_probability, *_ = sample(output, self.noise)
        return mean(self.alpha * log_probability - self.q.value(self.observation, action))

    def loss_and_gradient(self, output: Values) -> tuple[Values, Values]:
        action, self.log_probability, deviation, unclamped = sample(output, self.noise)
        value, slope = self.q.value_and_slope(self.observation, action)
        by_mean = slope * (action * action - 1) + 2 * self.alpha * action
        by_log_std = (by_mean * deviation - self.alpha) * unclamped
        gradient = library(output).concatenate([by_mean, by_log_std], 2) / output.shape[1]
        return mean(self.alpha * self.log_probability - value), gradient


class Sac(OffPolicyLearner):
    spec: SacSpec
    noises = ("target_noise", "actor_noise", "validation_noise")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, 2 * setup.action_size, 2, xavier)
        alpha = self.spec.alpha
        start = 0.0 if alpha == "auto" else math.log(alpha)
        self.log_alpha = self.actor.flat.new_full((len(setup.seeds), 1, 1), start)
        rate = self.spec.alpha_lr  # which a fixed temperature lacks
        gradient = self.log_alpha.new_zeros(self.log_alpha.shape)
        self.alpha_optimiser = Optimiser(self.log_alpha, gradient, rate) if rate else None
        self._log_alpha, self._alpha_gradient = values(self.log_alpha), values(gradient.flatten())

    def explore(self, output: Array, noise: Array) -> Array:
        size = self.setup.action_size
        low, high = LOG_STD_BOUNDS
        std = np.exp(np.minimum(np.maximum(output[:, size:], low), high))
        return np.tanh(output[:, :size] + std * noise)  # type: ignore[no-any-return]

    def objective(self, observation: Values, noise: Values | None) -> SoftObjective:
        assert noise is not None
        alpha = library(noise).exp(self._log_alpha)
        return SoftObjective(self.critics.minimum, alpha, observation, noise)

    def _update(self, draws: Draws, actor_turn: bool) -> Measures:
        batch = self.replay.batch(draws["batch"])
        objective = self.objective(batch.observation, values(draws["actor_noise"]))
        following = sample(self.actor_pass(batch.next_observation), values(draws["target_noise"]))
        next_q = self.critics.target.value(batch.next_observation, following.action)
        next_value = next_q - objective.alpha * following.log_probability
        diagnostics = {"loss/critic": self.critics.update(batch, next_value)}
        diagnostics |= self.update_actor(batch, objective, draws)
        if self.alpha_optimiser:
            # J = -log α × mean(log π + target entropy), and the target entropy is -dim A.
            self._alpha_gradient[...] = self.setup.action_size - mean(objective.log_probability)
            self.alpha_optimiser.descend()
        return diagnostics | {"sac/alpha": objective.alpha.flatten()}

    def state(self) -> dict[str, Tensor]:
        learned = self.alpha_optimiser.state("log_alpha") if self.alpha_optimiser else {}
        return super().state() | learned
