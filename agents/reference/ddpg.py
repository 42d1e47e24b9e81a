"""DDPG, and with `variant: mc` Algorithm 1."""

from typing import ClassVar

import torch
from gymnasium.spaces import Box
from torch import Tensor

from critlab.agents.reference.agent import Experience, Metrics
from critlab.agents.reference.base import ActorCritic
from critlab.agents.reference.networks import min_q, soft_update, target_of
from critlab.agents.replay import Batch
from critlab.spec.algorithms import DdpgSpec


class DDPG(ActorCritic):
    algo = "ddpg"
    spec: DdpgSpec
    critic_count: ClassVar[int] = 1

    def __init__(
        self, spec: DdpgSpec, observation_space: Box | int, action_space: Box | int
    ) -> None:
        super().__init__(spec, observation_space, action_space)
        self.target_actor = target_of(self.actor)

    def action_from(self, output: Tensor, explore: bool) -> Tensor:
        """a = π(s|φ) + N."""
        action = output.tanh()
        if explore:
            action = action + self.spec.exploration_noise * torch.randn_like(action)
        return action.clamp(-1, 1)

    def next_value(self, observation: Tensor) -> Tensor:
        """Q′(s′, π′(s′))."""
        return min_q(self.target_critics, observation, self.target_actor(observation).tanh())

    def actor_loss(self, batch: Batch) -> Tensor:
        """-mean Q(s, π(s)), by the first critic."""
        value: Tensor = self.critics[0](batch.observation, self.actor(batch.observation).tanh())
        return -value.mean()

    def update(self, replay: Experience) -> Metrics:
        batch = self.encoded(replay.sample(self.spec.batch_size))
        metrics = self.update_critics(batch)
        metrics |= self.update_actor(batch, replay)  # meta-train, meta-test, meta-optimisation
        self.update_targets()
        return metrics

    def update_targets(self) -> None:
        soft_update(self.target_critics, self.critics, self.spec.tau)
        soft_update(self.target_actor, self.actor, self.spec.tau)
