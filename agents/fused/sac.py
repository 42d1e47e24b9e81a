"""SAC (Algorithm 3)."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from critlab.agents.adam import Adam
from critlab.agents.fused.base import OffPolicyLearner
from critlab.agents.fused.critics import QFunction
from critlab.agents.graphs import Draws
from critlab.agents.layers import xavier
from critlab.agents.learner import Diagnostics, Setup
from critlab.policy import Array
from critlab.spec.algorithms import SacSpec

LOG_STD_BOUNDS = (-20, 2)


class Sample(NamedTuple):
    action: Tensor
    log_probability: Tensor
    deviation: Tensor  # std × noise
    unclamped: Tensor  # where the log std is inside its bounds


def sample(output: Tensor, noise: Tensor) -> Sample:
    """a = tanh(mean + std × noise), for an output that holds the means and then the log stds."""
    mean, raw_log_std = output.chunk(2, 2)
    log_std = raw_log_std.clamp(*LOG_STD_BOUNDS)
    deviation = log_std.exp() * noise
    u = mean + deviation
    # -log(1 - tanh²u) = 2 (u + softplus(-2u) - log 2), which stays finite when tanh saturates.
    terms = (
        (u + functional.softplus(-2 * u)).mul_(2).sub_(log_std).addcmul_(noise, noise, value=-0.5)
    )
    constant = noise.shape[2] * (math.log(2 * math.pi) / 2 + 2 * math.log(2))
    log_probability = terms.sum(2, keepdim=True).sub_(constant)
    return Sample(torch.tanh(u), log_probability, deviation, log_std == raw_log_std)


@dataclass
class SoftObjective:
    """L_critic = mean(α log π(a|s) - min Q(s, a)), with the same noise at every call."""

    q: QFunction
    alpha: Tensor
    observation: Tensor
    noise: Tensor
    log_probability: Tensor = field(init=False)  # from the last gradient, for the temperature

    def loss(self, output: Tensor) -> Tensor:
        action, log_probability, *_ = sample(output, self.noise)
        return (self.alpha * log_probability - self.q.value(self.observation, action)).mean((1, 2))

    def loss_and_gradient(self, output: Tensor) -> tuple[Tensor, Tensor]:
        action, self.log_probability, deviation, unclamped = sample(output, self.noise)
        value, slope = self.q.value_and_slope(self.observation, action)
        by_mean = (slope * (action.square() - 1)).addcmul_(self.alpha, action, value=2)
        by_log_std = (by_mean * deviation - self.alpha) * unclamped
        gradient = torch.cat([by_mean, by_log_std], 2) / output.shape[1]
        return (self.alpha * self.log_probability - value).mean((1, 2)), gradient


class Sac(OffPolicyLearner):
    spec: SacSpec
    noises = ("target_noise", "actor_noise", "validation_noise")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, 2 * setup.action_size, 2, xavier)
        alpha = self.spec.alpha
        start = 0.0 if alpha == "auto" else math.log(alpha)
        self.log_alpha = self.actor.flat.new_full((len(setup.seeds), 1, 1), start)
        rate = self.spec.alpha_lr  # which a fixed temperature lacks
        self.alpha_optimiser = Adam(self.log_alpha, rate) if rate else None

    def explore(self, output: Array, noise: Array) -> Array:
        size = self.setup.action_size
        low, high = LOG_STD_BOUNDS
        std = np.exp(np.minimum(np.maximum(output[:, size:], low), high))
        return np.tanh(output[:, :size] + std * noise)  # type: ignore[no-any-return]

    def objective(self, observation: Tensor, noise: Tensor | None) -> SoftObjective:
        assert noise is not None
        return SoftObjective(self.critics.minimum, self.log_alpha.exp(), observation, noise)

    def update(self, draws: Draws, actor_turn: bool) -> Diagnostics:
        batch = self.replay.batch(draws["batch"])
        objective = self.objective(batch.observation, draws["actor_noise"])
        following = sample(self.actor_pass(batch.next_observation), draws["target_noise"])
        next_q = self.critics.target.value(batch.next_observation, following.action)
        next_value = next_q - objective.alpha * following.log_probability
        diagnostics = {"loss/critic": self.critics.update(batch, next_value)}
        self.critics.update_target()
        diagnostics |= self.update_actor(batch, objective, draws)
        if self.alpha_optimiser:
            # J = -log α × mean(log π + target entropy), and the target entropy is -dim A.
            mean_log_probability = objective.log_probability.mean(1, keepdim=True)
            self.alpha_optimiser.step(self.setup.action_size - mean_log_probability)
        return diagnostics | {"sac/alpha": objective.alpha.flatten()}

    def state(self) -> dict[str, Tensor]:
        learned = self.alpha_optimiser.state("log_alpha") if self.alpha_optimiser else {}
        return super().state() | learned
