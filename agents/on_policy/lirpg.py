"""PPO-LIRPG (Zheng, Oh and Singh 2018): PPO on a reward that is learned by meta-gradient.

η holds the intrinsic reward's network and a value function for the task's own reward.
"""

import torch
from torch import Tensor

from critlab.agents.adam import Adam
from critlab.agents.learner import Diagnostics, Setup
from critlab.agents.on_policy import losses
from critlab.agents.on_policy.ppo import ADAM_EPS, Ppo, Samples, take
from critlab.agents.replay import Batch
from critlab.spec.algorithms import LirpgSpec


class Lirpg(Ppo):
    spec: LirpgSpec

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.reward_sizes = [setup.observation_size + setup.action_size, *setup.hidden, 1]
        parts = [
            self.initial("intrinsic_reward", self.reward_sizes),
            self.initial("extrinsic_value", self.value_sizes),
        ]
        self._part_sizes = [part.shape[1] for part in parts]
        self.eta = torch.cat(parts, 1).requires_grad_()
        self.eta_optimiser = Adam(self.eta, self.spec.meta_lr, ADAM_EPS)
        self._times = torch.arange(self.spec.rollout_steps, device=setup.device)
        self._decays = (self.spec.gamma * self.spec.gae_lambda) ** self._times.to(setup.dtype)

    def prepare(self, rollout: Batch) -> Samples:
        samples = super().prepare(rollout)
        self._rollout = rollout
        action = rollout.action
        if self.discrete:  # one-hot
            action = (action == torch.arange(self.setup.action_size).to(action)).to(action.dtype)
        pairs = torch.cat([rollout.observation, action], 2)
        self._reward_input = self.static_buffer("pairs", pairs)
        following = losses.tanh_network(self.value, self.value_sizes, rollout.next_observation)
        self._mixed_values = [samples.value, self.static_buffer("next values", following)]
        self._extrinsic = self.estimate("extrinsic", self.eta[:, self._part_sizes[0] :], rollout)
        ended = rollout.ended[:, :, 0]
        self._episode = self.static_buffer("episodes", ended.cumsum(1) - ended)
        return samples

    def update(self, samples: Samples, indices: Tensor) -> Diagnostics:
        reward_network, extrinsic_network = self.eta.split_with_sizes(self._part_sizes, 1)

        # 1. Advantages of the mixed reward, differentiable in η.
        intrinsic = losses.tanh_network(
            reward_network, self.reward_sizes, self._reward_input
        ).tanh()
        spec, rollout = self.spec, self._rollout
        reward = spec.extrinsic_weight * rollout.reward + spec.intrinsic_weight * intrinsic
        errors = losses.td_errors(rollout, reward, self._mixed_values, spec.gamma)
        batch = samples.take(indices)._replace(advantage=self._gae_rows(indices) @ errors)

        # 2. PPO's gradient, and where Adam would take the policy with it.
        gradients, diagnostics = self.gradients(batch, differentiable=True)
        ahead = self.policy_optimiser.look_ahead(gradients[0])

        # 3. How that policy does on the task's own reward.
        value, advantage = (take(tensor, indices) for tensor in self._extrinsic)
        extrinsic = batch._replace(value=value, advantage=advantage)
        surrogate, value_loss = self.loss_terms(ahead, extrinsic_network, extrinsic)
        meta_loss = surrogate + spec.value_coef * value_loss

        # 4. Step η on that, and the policy with its gradient.
        meta_gradient = torch.autograd.grad(meta_loss.sum(), self.eta)
        self.eta_optimiser.step(*losses.clip_norm(meta_gradient, spec.max_grad_norm))
        self.step(gradients)
        mean_reward = intrinsic.detach().mean((1, 2))
        return diagnostics | {"meta/loss": meta_loss.detach(), "meta/intrinsic_reward": mean_reward}

    def _gae_rows(self, indices: Tensor) -> Tensor:
        """GAE as a matrix: row i weighs the TD error at t ≥ i, in i's episode, by (γλ)^(t-i)."""
        lag = self._times - indices[:, :, None]
        same_episode = self._episode[:, None] == self._episode.gather(1, indices)[:, :, None]
        return self._decays[lag] * (same_episode & (lag >= 0))

    def state(self) -> dict[str, Tensor]:
        return super().state() | self.eta_optimiser.state("intrinsic")
