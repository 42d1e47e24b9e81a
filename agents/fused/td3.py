"""TD3 (Algorithm 2), and DDPG (Algorithm 1): one critic, no target noise, no delay."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from critlab.agents.fused.base import OffPolicyLearner
from critlab.agents.fused.critics import QFunction
from critlab.agents.fused.graphs import Draws
from critlab.agents.layers import fan_in_uniform
from critlab.agents.learner import Diagnostics, Setup
from critlab.policy import Array


@dataclass
class DeterministicObjective:
    """L_critic = -mean Q₁(s, tanh(output))."""

    q: QFunction
    observation: Tensor

    def loss(self, output: Tensor) -> Tensor:
        return -self.q.value(self.observation, torch.tanh(output)).mean((1, 2))

    def loss_and_gradient(self, output: Tensor) -> tuple[Tensor, Tensor]:
        action = torch.tanh(output)
        value, slope = self.q.value_and_slope(self.observation, action)
        return -value.mean((1, 2)), slope * (action.square() - 1) / output.shape[1]


class Td3(OffPolicyLearner):
    noises: ClassVar[tuple[str, ...]] = ("target_noise",)
    critic_count = 2

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.action_size, self.critic_count, fan_in_uniform)
        self.target_actor = self.actor.clone()

    def explore(self, output: Array, noise: Array) -> Array:
        action: Array = np.tanh(output) + self.spec.exploration_noise * noise
        return action.clip(-1, 1)

    def objective(self, observation: Tensor, noise: Tensor | None) -> DeterministicObjective:
        return DeterministicObjective(self.critics.first, observation)

    def update(self, draws: Draws, actor_turn: bool) -> Diagnostics:
        batch = self.replay.batch(draws["batch"])
        next_action = self.target_actor.forward(batch.next_observation)[-1].tanh_()
        if "target_noise" in draws:
            bound = self.spec.target_noise_clip
            noise = (draws["target_noise"] * self.spec.target_noise).clamp_(-bound, bound)
            next_action.add_(noise).clamp_(-1, 1)
        next_value = self.critics.target.value(batch.next_observation, next_action)
        diagnostics = {"loss/critic": self.critics.update(batch, next_value)}
        if actor_turn:
            diagnostics |= self.update_actor(batch, self.objective(batch.observation, None), draws)
            self.critics.update_target()
            self.target_actor.flat.lerp_(self.actor.flat, self.spec.tau)
        return diagnostics

    def state(self) -> dict[str, Tensor]:
        return super().state() | {"actor.target": self.target_actor.flat}


class Ddpg(Td3):
    noises = ()
    critic_count = 1
