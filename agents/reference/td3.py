"""TD3, and with `variant: mc` Algorithm 2: DDPG with twin critics, target noise and a delay."""

import torch
from torch import Tensor

from critlab.agents.reference.agent import Experience, Metrics
from critlab.agents.reference.ddpg import DDPG
from critlab.agents.reference.networks import min_q
from critlab.spec.algorithms import Td3Spec


class TD3(DDPG):
    algo = "td3"
    spec: Td3Spec
    critic_count = 2

    def next_value(self, observation: Tensor) -> Tensor:
        """min_i Q′_i(s′, ã), with ã = π′(s′) + ε and ε ~ clip(N(0, σ̃), -c, c)."""
        action, c = self.target_actor(observation).tanh(), self.spec.target_noise_clip
        noise = (self.spec.target_noise * torch.randn_like(action)).clamp(-c, c)
        return min_q(self.target_critics, observation, (action + noise).clamp(-1, 1))

    def update(self, replay: Experience) -> Metrics:
        batch = self.encoded(replay.sample(self.spec.batch_size))
        metrics = self.update_critics(batch)
        if self.updates % self.spec.policy_delay == 0:
            metrics |= self.update_actor(batch, replay)  # meta-train, meta-test, meta-optimisation
            self.update_targets()
        return metrics
