"""TD3 (Algorithm 2), and DDPG (Algorithm 1): one critic, no target noise, no delay."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from critlab.agents.arrays import Values, library, mean, values
from critlab.agents.fused.base import Measures, OffPolicyLearner
from critlab.agents.fused.critics import QFunction
from critlab.agents.fused.mlp import Pass
from critlab.agents.graphs import Draws
from critlab.agents.layers import fan_in_uniform
from critlab.agents.learner import Setup
from critlab.policy import Array
from critlab.spec.algorithms import DdpgSpec, Td3Spec

PENALISED_BEYOND = 3.0  # tanh 3 is 99.5% of the way to an action's bound


@dataclass
class DeterministicObjective:
    """L_critic = mean(-Q₁(s, tanh u) + penalty × Σ relu(|u| - 3)²), u being the actor's output."""

    q: QFunction
    penalty: float
    observation: Values

    def loss(self, output: Values) -> Values:
        value = self.q.value(self.observation, library(output).tanh(output))
        return self._penalised(value, output)[0]

    def loss_and_gradient(self, output: Values) -> tuple[Values, Values]:
        action = library(output).tanh(output)
        value, slope = self.q.value_and_slope(self.observation, action)
        loss, by_penalty = self._penalised(value, output)
        return loss, (slope * (action * action - 1) + by_penalty) / output.shape[1]

    def _penalised(self, value: Values, output: Values) -> tuple[Values, Values]:
        """The loss, and the penalty's derivative by each output."""
        excess = output - output.clip(-PENALISED_BEYOND, PENALISED_BEYOND)
        loss = mean(excess * excess) * (self.penalty * output.shape[2]) - mean(value)
        return loss, 2 * self.penalty * excess


class Td3(OffPolicyLearner):
    spec: DdpgSpec
    noises: ClassVar[tuple[str, ...]] = ("target_noise",)
    critic_count = 2
    has_target_actor = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.action_size, self.critic_count, fan_in_uniform)
        assert self.target_actor
        self._target_pass = Pass(self.target_actor, self.spec.batch_size, self.actor_pass)

    def explore(self, output: Array, noise: Array) -> Array:
        action = np.tanh(output) + self.spec.exploration_noise * noise
        return np.minimum(np.maximum(action, -1), 1)

    def objective(self, observation: Values, noise: Values | None) -> DeterministicObjective:
        return DeterministicObjective(self.critics.first, self.spec.saturation_penalty, observation)

    def _update(self, draws: Draws, actor_turn: bool) -> Measures:
        batch = self.replay.batch(draws["batch"])
        output = self._target_pass(batch.next_observation)
        next_action = library(output).tanh(output)
        if isinstance(self.spec, Td3Spec):
            bound = self.spec.target_noise_clip
            noise = (values(draws["target_noise"]) * self.spec.target_noise).clip(-bound, bound)
            next_action = (next_action + noise).clip(-1, 1)
        next_value = self.critics.target.value(batch.next_observation, next_action)
        diagnostics = {"loss/critic": self.critics.update(batch, next_value, actor_turn)}
        if actor_turn:
            diagnostics |= self.update_actor(batch, self.objective(batch.observation, None), draws)
        return diagnostics


class Ddpg(Td3):
    noises = ()
    critic_count = 1
