"""TD3 (Algorithm 2), and DDPG (Algorithm 1): one critic, no target noise, no delay."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from critlab.agents.fused.base import OffPolicyLearner
from critlab.agents.fused.critics import QFunction
from critlab.agents.fused.mlp import Pass
from critlab.agents.graphs import Draws
from critlab.agents.layers import fan_in_uniform
from critlab.agents.learner import Diagnostics, Setup
from critlab.policy import Array
from critlab.spec.algorithms import DdpgSpec, Td3Spec

PENALISED_BEYOND = 3.0  # tanh 3 is 99.5% of the way to an action's bound


@dataclass
class DeterministicObjective:
    """L_critic = mean(-Q₁(s, tanh u) + penalty × Σ relu(|u| - 3)²), u being the actor's output."""

    q: QFunction
    penalty: float
    observation: Tensor

    def loss(self, output: Tensor) -> Tensor:
        loss = -self.q.value(self.observation, torch.tanh(output)).mean((1, 2))
        if self.penalty:
            self._penalise(loss, output)
        return loss

    def loss_and_gradient(self, output: Tensor) -> tuple[Tensor, Tensor]:
        action = torch.tanh(output)
        value, slope = self.q.value_and_slope(self.observation, action)
        loss, gradient = -value.mean((1, 2)), slope * (action.square() - 1)
        if self.penalty:
            gradient.add_(self._penalise(loss, output), alpha=2 * self.penalty)
        return loss, gradient.div_(output.shape[1])

    def _penalise(self, loss: Tensor, output: Tensor) -> Tensor:
        """Add the penalty to `loss`, and return how far each output lies past the free range."""
        excess = functional.softshrink(output, PENALISED_BEYOND)
        loss.add_(excess.square().sum((1, 2)), alpha=self.penalty / output.shape[1])
        return excess


class Td3(OffPolicyLearner):
    spec: DdpgSpec
    noises: ClassVar[tuple[str, ...]] = ("target_noise",)
    critic_count = 2

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.action_size, self.critic_count, fan_in_uniform)
        self.target_actor = self.actor.clone()
        self._target_pass = Pass(self.target_actor, self.spec.batch_size, self.actor_pass)

    def explore(self, output: Array, noise: Array) -> Array:
        action = np.tanh(output) + self.spec.exploration_noise * noise
        return np.minimum(np.maximum(action, -1), 1)

    def objective(self, observation: Tensor, noise: Tensor | None) -> DeterministicObjective:
        return DeterministicObjective(self.critics.first, self.spec.saturation_penalty, observation)

    def update(self, draws: Draws, actor_turn: bool) -> Diagnostics:
        batch = self.replay.batch(draws["batch"])
        next_action = self._target_pass(batch.next_observation).tanh_()
        if isinstance(self.spec, Td3Spec):
            bound = self.spec.target_noise_clip
            noise = (draws["target_noise"] * self.spec.target_noise).clamp_(-bound, bound)
            next_action.add_(noise).clamp_(-1, 1)
        next_value = self.critics.target.value(batch.next_observation, next_action)
        diagnostics = {"loss/critic": self.critics.update(batch, next_value)}
        if actor_turn:
            self.critics.update_target()  # now, while the critics are in the cache
            diagnostics |= self.update_actor(batch, self.objective(batch.observation, None), draws)
            self.target_actor.flat.lerp_(self.actor.flat, self.spec.tau)
        return diagnostics

    def state(self) -> dict[str, Tensor]:
        return super().state() | {"actor.target": self.target_actor.flat}


class Ddpg(Td3):
    noises = ()
    critic_count = 1
