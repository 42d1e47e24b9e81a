"""PPO-LIRPG (Zheng, Oh and Singh 2018): PPO on a reward that is learned by meta-gradient.

η holds the intrinsic reward's network and a value function for the task's own reward. η's reward
reaches the meta-loss only through the advantages in PPO's gradient. So the meta-gradient needs a
tangent pass through each of PPO's networks, where autograd needs a second backward pass.
"""

import numpy as np
import torch
from torch import Tensor

from critlab.agents.adam import Adam
from critlab.agents.arrays import Values, as_tensor, values
from critlab.agents.layers import parameter_count
from critlab.agents.learner import Setup
from critlab.agents.on_policy import losses
from critlab.agents.on_policy.networks import Pass, dot
from critlab.agents.on_policy.ppo import ADAM_EPS, Minibatch, Ppo
from critlab.agents.replay import Batch
from critlab.spec.algorithms import LirpgSpec


class Lirpg(Ppo):
    spec: LirpgSpec

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        library, steps = self.library, self.spec.rollout_steps
        sizes = [setup.observation_size + setup.action_size, *setup.hidden, 1]
        reward = self.initial("intrinsic_reward", sizes)
        self.eta = torch.cat([reward, self.initial("extrinsic_value", self.value_sizes)], 1)
        self.eta_optimiser = Adam(self.eta, self.spec.meta_lr, ADAM_EPS)
        self.eta_gradient = torch.zeros_like(self.eta)
        eta, gradient, split = values(self.eta), values(self.eta_gradient), parameter_count(sizes)
        self._extrinsic, self._extrinsic_gradient = eta[:, split:], gradient[:, split:]
        self._pairs = library.ones(sizes[0] + 1, steps)
        self._reward = Pass(library, eta, gradient, sizes, self._pairs)
        self._ahead, self._slope = (library.ones(self.policy.shape[1]) for _ in range(2))
        self._meta_losses: dict[Minibatch, tuple[losses.Surrogate, losses.ValueLoss]] = {}

        # Row i of this view has (γλ)^(t-i) at each t ≥ i, and zeros before.
        decays = (self.spec.gamma * self.spec.gae_lambda) ** np.arange(steps, dtype=float)
        padded = setup.tensor(np.concatenate([np.zeros(steps - 1), decays]))
        self._windows = values(padded.unfold(0, steps, 1))  # from the last row to the first
        self._times = values(torch.arange(steps, dtype=torch.int32, device=setup.device))

    def describe(self, rollout: Batch) -> list[Values]:
        """PPO's rows, and then the extrinsic value and advantage."""
        rows, library = super().describe(rollout), self.library
        seen, _, action = rows[:3]
        self._pairs[:, :-1] = library.xp.concatenate([seen, action], 1)
        extrinsic = self.spec.extrinsic_weight * values(rollout.reward).mT
        self._other_errors = self.static_buffer("errors", extrinsic + self.value_errors)
        ended = rollout.ended[:, :, 0].cpu().numpy()
        times = np.arange(ended.shape[1], dtype=np.int32)
        ends = np.minimum.accumulate(np.where(ended, times, times[-1])[:, ::-1], 1)[:, ::-1].copy()
        self._ends = self.static_buffer("ends", values(self.setup.tensor(ends)))
        value, errors = self.estimates(self._extrinsic, rollout)
        return [*rows, value, self.advantages(rollout, errors)]

    def update(self, batch: Minibatch, indices: Values) -> dict[str, Values]:
        spec, xp = self.spec, self.library.xp
        surrogate, value_loss = self._meta_losses.get(batch) or self._make_meta_losses(batch)

        # 1. Advantages of the mixed reward.
        intrinsic, weights = xp.tanh(self._reward.forward()), self._gae_rows(indices)
        advantage = (self._other_errors + spec.intrinsic_weight * intrinsic) @ weights.mT

        # 2. PPO's gradient g, and where Adam would take the policy with it.
        metrics, norm = self.write_gradients(batch, advantage)
        by_policy, by_value = self.gradients
        ahead, ahead_by_g = self.policy_optimiser.look_ahead(as_tensor(by_policy))
        self._ahead[...] = values(ahead)

        # 3. How that policy does on the task's own reward.
        value, own_advantage = batch.more
        meta_loss = surrogate(batch.action, batch.log_probability, own_advantage)
        meta_loss = meta_loss + spec.value_coef * value_loss(value, own_advantage)

        # 4. Back from that loss to g, through its clipping, to the advantages, and to the reward.
        by_g, bound = self._slope * values(ahead_by_g), spec.max_grad_norm
        along_g = dot(by_g, by_policy) * (norm > bound) / bound**2
        scale = bound / norm.clip(min=bound)
        by_advantage = batch.surrogate.by_advantage(scale * (by_g - along_g * by_policy))
        by_advantage += batch.value_loss.by_advantage(-scale * along_g * by_value)
        by_reward = (spec.intrinsic_weight * by_advantage) @ weights
        self._reward.backward(by_reward * (1 - intrinsic * intrinsic))

        # 5. Step η on that, and the policy with its gradient.
        losses.clip_norm(xp, [values(self.eta_gradient)], bound)
        self.eta_optimiser.step(self.eta_gradient)
        self.step()
        return metrics | {"meta/loss": meta_loss, "meta/intrinsic_reward": intrinsic[:, 0].mean(1)}

    def _make_meta_losses(self, batch: Minibatch) -> tuple[losses.Surrogate, losses.ValueLoss]:
        library, clip, weight = self.library, self.spec.clip_range, self.spec.value_coef
        network, gradient = self._extrinsic, self._extrinsic_gradient
        self._meta_losses[batch] = (
            losses.Surrogate(library, self._ahead, self._slope, self.policy_sizes, batch.x, clip),
            losses.ValueLoss(library, network, gradient, self.value_sizes, batch.x, clip, weight),
        )
        return self._meta_losses[batch]

    def _gae_rows(self, indices: Values) -> Values:
        """GAE as a matrix: row i weighs the TD error at t ≥ i, in i's episode, by (γλ)^(t-i)."""
        rows = self._windows[len(self._times) - 1 - indices]
        rows *= self._times <= self._ends[self._seeds, indices][:, :, None]
        return rows

    def state(self) -> dict[str, Tensor]:
        return super().state() | self.eta_optimiser.state("intrinsic")
