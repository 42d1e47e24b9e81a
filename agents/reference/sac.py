"""SAC, and with `variant: mc` Algorithm 3."""

import math

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.optim import Adam

from critlab.agents.reference.agent import Experience, Metrics
from critlab.agents.reference.base import ActorCritic
from critlab.agents.reference.networks import (
    eval_mode,
    forked_rng,
    gradient,
    min_q,
    optimiser_step,
    soft_update,
)
from critlab.agents.replay import Batch
from critlab.spec.algorithms import SacSpec

LOG_STD_BOUNDS = (-20, 2)


class SAC(ActorCritic):
    """Its actor gives the means of a Gaussian, and then the log standard deviations."""

    algo = "sac"
    spec: SacSpec
    outputs_per_action = 2

    def __init__(
        self, spec: SacSpec, observation_space: Box | int, action_space: Box | int
    ) -> None:
        super().__init__(spec, observation_space, action_space)
        if spec.alpha_lr:  # which a fixed temperature lacks
            self.log_alpha = nn.Parameter(torch.zeros(()))
            self.alpha_optimiser = Adam([self.log_alpha], spec.alpha_lr, fused=True)

    @property
    def alpha(self) -> Tensor | float:
        """The temperature."""
        return self.log_alpha.detach().exp() if self.spec.alpha == "auto" else self.spec.alpha

    def make_actor(self, inputs: int, outputs: int) -> nn.Module:
        return _xavier(super().make_actor(inputs, outputs))

    def make_critic(self, inputs: int) -> nn.Module:
        return _xavier(super().make_critic(inputs))

    def sample(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """a ~ π(·|s) and log π(a|s), from the actor network's output."""
        mean, log_std = output.chunk(2, -1)
        log_std = log_std.clamp(*LOG_STD_BOUNDS)
        noise = torch.randn(mean.shape, dtype=mean.dtype, device=mean.device)
        u = mean + log_std.exp() * noise
        log_gaussian = -noise.square() / 2 - log_std - math.log(2 * math.pi) / 2
        log_slope = 2 * (math.log(2) - u - softplus(-2 * u))  # log(1 - tanh²u), finite for any u
        return u.tanh(), (log_gaussian - log_slope).sum(-1, keepdim=True)

    def action_from(self, output: Tensor, explore: bool) -> Tensor:
        return self.sample(output)[0] if explore else output[:, : self.action_size].tanh()

    def next_value(self, observation: Tensor) -> Tensor:
        """min_i Q′_i(s′, a′) - α log π(a′|s′), with a′ ~ π(·|s′)."""
        action, log_pi = self.sample(self.actor(observation))
        return min_q(self.target_critics, observation, action) - self.alpha * log_pi

    def actor_loss(self, batch: Batch) -> Tensor:
        """mean(α log π(a|s) - min_i Q_i(s, a)), with a ~ π(·|s)."""
        action, log_pi = self.sample(self.actor(batch.observation))
        return (self.alpha * log_pi - min_q(self.critics, batch.observation, action)).mean()

    def update(self, replay: Experience) -> Metrics:
        batch = self.encoded(replay.sample(self.spec.batch_size))
        metrics = self.update_critics(batch) | {"sac/alpha": self.alpha}
        j_alpha = self.temperature_loss(batch) if self.spec.alpha == "auto" else None
        metrics |= self.update_actor(batch, replay)  # meta-train, meta-test, meta-optimisation
        if j_alpha is not None:  # α ← α - λ ∇α J(α)
            optimiser_step(
                self.alpha_optimiser, [self.log_alpha], gradient(j_alpha, [self.log_alpha])
            )
        soft_update(self.target_critics, self.critics, self.spec.tau)
        return metrics

    def temperature_loss(self, batch: Batch) -> Tensor:
        """J(α) = -log α × mean(log π(a|s) - dim A), on the actions that the actor's loss draws."""
        with torch.no_grad(), eval_mode(self.actor), forked_rng(batch.action):
            _, log_pi = self.sample(self.actor(batch.observation))
        return -self.log_alpha * (log_pi - self.action_size).mean()


def _xavier(network: nn.Module) -> nn.Module:
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return network
