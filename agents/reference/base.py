"""What Algorithms 1-3 share: the networks, the schedule of updates, and the two gradient steps."""

from abc import abstractmethod
from typing import ClassVar

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import mse_loss, relu
from torch.optim import Adam

from critlab.agents.reference import networks
from critlab.agents.reference.agent import Agent, Experience, Metrics, one_number
from critlab.agents.reference.meta_critic import MetaCritic
from critlab.agents.reference.networks import (
    Critic,
    checked_network,
    gradient,
    optimiser_step,
    trainable,
)
from critlab.agents.replay import Batch
from critlab.spec.algorithms import DdpgSpec, MetaCriticSpec, OffPolicySpec

PENALISED_BEYOND = 3.0  # tanh is within 0.5% of its bound there
SATURATED_BEYOND = 5.0


class ActorCritic(Agent):
    """An off-policy agent. Its encoder, if it has weights, learns from the critics' loss alone."""

    spec: OffPolicySpec
    critic_count: ClassVar[int] = 2
    outputs_per_action: ClassVar[int] = 1

    def __init__(
        self, spec: OffPolicySpec, observation_space: Box | int, action_space: Box | int
    ) -> None:
        super().__init__(spec, observation_space, action_space)
        observation_size, action_size = self.observation_size, self.action_size

        # Initialize the critics Q(s, a|θ), the actor π(s|φ), the meta-critic h_ω and the targets
        sizes = (observation_size, action_size * self.outputs_per_action)
        self.actor = checked_network("make_actor", self.make_actor(*sizes), *sizes)
        networks.refuse_final_tanh(self.actor, observation_size)
        inputs = observation_size + action_size
        self.critics = nn.ModuleList(
            Critic(checked_network("make_critic", self.make_critic(inputs), inputs, 1))
            for _ in range(self.critic_count)
        )
        self.meta_critic = None
        if isinstance(spec, MetaCriticSpec):
            self.meta_critic = MetaCritic(spec, self.actor, observation_size, action_size)
        self.target_critics = networks.target_of(self.critics)
        self.actor_optimiser = Adam(self.actor.parameters(), spec.actor_lr, fused=True)
        theta = [*self.critics.parameters(), *self.observation_encoder.parameters()]
        self.critic_optimiser = Adam(theta, spec.critic_lr, fused=True)

    # The hooks

    def make_actor(self, inputs: int, outputs: int) -> nn.Module:
        """A network from observations to actions before their tanh."""
        return networks.mlp([inputs, *self.spec.hidden, outputs])

    def make_critic(self, inputs: int) -> nn.Module:
        """A network from an observation and an action, side by side, to one value."""
        return networks.mlp([inputs, *self.spec.hidden, 1])

    @abstractmethod
    def actor_loss(self, batch: Batch) -> Tensor:
        """What the actor minimises. The saturation penalty is added to it."""

    def critic_loss(self, batch: Batch) -> Tensor:
        """What the critics minimise: Σ_i mean (y - Q_i(s, a))²."""
        y = self.td_target(batch)
        losses = [mse_loss(critic(batch.observation, batch.action), y) for critic in self.critics]
        return torch.stack(losses).sum()

    @torch.no_grad()
    def td_target(self, batch: Batch) -> Tensor:
        """y = r + γ V(s′), with no future where the task terminated."""
        future = self.next_value(batch.next_observation)
        return batch.reward + self.spec.gamma * batch.continues * future

    # What each algorithm fills in

    @abstractmethod
    def action_from(self, output: Tensor, explore: bool) -> Tensor:
        """The action for the actor network's output."""

    @abstractmethod
    def next_value(self, observation: Tensor) -> Tensor:
        """V(s′), by the target networks."""

    @abstractmethod
    def update(self, replay: Experience) -> Metrics:
        """One pass through the pseudocode's loop, from "sample a mini-batch" on."""

    # What the training loop calls

    @torch.no_grad()
    def act(self, observation: Tensor, explore: bool) -> Tensor:
        with networks.eval_mode(self.observation_encoder, self.actor):
            seen = self.observation_encoder(observation[None])
            return self.action_from(self.actor(seen), explore)[0]

    def learn(self, replay: Experience) -> Metrics:
        """Make the updates that are due after this step. Fractions of one carry over."""
        steps = replay.steps - max(self.spec.learning_starts, 1) + 1
        metrics: Metrics = {}
        while self.updates < int(steps * float(self.spec.updates_per_step) + 1e-6):
            self.updates += 1
            metrics |= self.update(replay)
        return metrics

    def encoded(self, batch: Batch) -> Batch:
        """The batch as the hooks get it, with vectors for its observations."""
        with torch.no_grad():
            following = self.observation_encoder(batch.next_observation)
        seen = self.observation_encoder(batch.observation)
        return batch._replace(observation=seen, next_observation=following)

    # The two gradient steps

    def update_critics(self, batch: Batch) -> Metrics:
        """θ ← θ - λ ∇θ L."""
        theta = [*trainable(self.critics).values(), *trainable(self.observation_encoder).values()]
        loss = one_number("critic_loss", self.critic_loss(batch))
        optimiser_step(self.critic_optimiser, theta, gradient(loss, theta))
        return {"loss/critic": loss.detach() / len(self.critics)}

    def update_actor(self, batch: Batch, replay: Experience) -> Metrics:
        """φ ← φ - η (∇φ L_critic + ∇φ L_mcritic), the second only with a meta-critic."""
        phi = list(trainable(self.actor).values())
        batch = batch._replace(observation=batch.observation.detach())
        loss, u = self._l_critic(batch)
        g = gradient(loss, phi)
        saturation = (u.abs() > SATURATED_BEYOND).to(u.dtype).mean()
        metrics: Metrics = {"loss/actor": loss.detach(), "actor/saturation": saturation}
        if self.meta_critic is not None:
            with torch.no_grad():
                validation = self.encoded(replay.sample(self.spec.batch_size))
            g_aux, meta_metrics = self.meta_critic.update(
                self.actor, batch, g, lambda: self._l_critic(validation)[0]
            )
            g = [one + other for one, other in zip(g, g_aux, strict=True)]
            metrics |= meta_metrics
        optimiser_step(self.actor_optimiser, phi, g)
        return metrics

    def _l_critic(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """L_critic = actor_loss + penalty × mean Σ relu(|u| - 3)², and u: π(s) before tanh."""
        with networks.calls_of(self.actor) as calls:
            loss = one_number("actor_loss", self.actor_loss(batch))
        # The loss has nearly always run the actor on these observations already.
        outputs = [y for x, y in calls if x and x[0] is batch.observation and y.requires_grad]
        u = (outputs[0] if outputs else self.actor(batch.observation))[:, : self.action_size]
        if isinstance(self.spec, DdpgSpec) and (weight := self.spec.saturation_penalty):
            loss = loss + weight * relu(u.abs() - PENALISED_BEYOND).square().sum(-1).mean()
        return loss, u
