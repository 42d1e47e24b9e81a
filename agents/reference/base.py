"""What Algorithms 1-3 share: the networks, the schedule of updates, and the two gradient steps."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, relu
from torch.optim import Adam

from critlab.agents.reference import networks
from critlab.agents.reference.meta_critic import MetaCritic, Metrics
from critlab.agents.reference.networks import (
    Critic,
    checked_network,
    gradient,
    optimiser_step,
    trainable,
)
from critlab.agents.replay import Batch
from critlab.errors import InvalidInput
from critlab.spec import RunSpec

PENALISED_BEYOND = 3.0  # tanh is within 0.5% of its bound there
SATURATED_BEYOND = 5.0


class Experience(Protocol):
    """The transitions that the run has stored."""

    @property
    def steps(self) -> int: ...

    def sample(self, count: int) -> Batch: ...


class ActorCritic(nn.Module, ABC):
    """An off-policy agent. Actions lie in [-1, 1], and batches are [transitions, size]."""

    algo: ClassVar[str]
    critic_count: ClassVar[int] = 2
    outputs_per_action: ClassVar[int] = 1

    def __init__(self, spec: RunSpec, observation_size: int, action_size: int) -> None:
        super().__init__()
        self.spec, self.config = spec, dict(spec.config or {})
        self.observation_size, self.action_size = observation_size, action_size
        self.updates = 0

        # Initialize the critics Q(s, a|θ), the actor π(s|φ), the meta-critic h_ω and the targets
        sizes = (observation_size, action_size * self.outputs_per_action)
        self.actor = checked_network("make_actor", self.make_actor(*sizes), *sizes)
        inputs = observation_size + action_size
        self.critics = nn.ModuleList(
            Critic(checked_network("make_critic", self.make_critic(inputs), inputs, 1))
            for _ in range(self.critic_count)
        )
        self.meta_critic = None
        if spec.variant == "mc":
            self.meta_critic = MetaCritic(spec, self.actor, observation_size, action_size)
        self.target_critics = networks.target_of(self.critics)
        self.actor_optimiser = Adam(self.actor.parameters(), spec.actor_lr, fused=True)
        self.critic_optimiser = Adam(self.critics.parameters(), spec.critic_lr, fused=True)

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
        with networks.eval_mode(self.actor):
            return self.action_from(self.actor(observation[None]), explore)[0]

    def learn(self, replay: Experience) -> Metrics:
        """Make the updates that are due after this step. Fractions of one carry over."""
        steps = replay.steps - max(self.spec.learning_starts, 1) + 1
        metrics: Metrics = {}
        while self.updates < int(steps * float(self.spec.updates_per_step) + 1e-6):
            self.updates += 1
            metrics |= self.update(replay)
        return metrics

    # The two gradient steps

    def update_critics(self, batch: Batch) -> Metrics:
        """θ ← θ - λ ∇θ L."""
        theta = list(trainable(self.critics).values())
        loss = _one_number("critic_loss", self.critic_loss(batch))
        optimiser_step(self.critic_optimiser, theta, gradient(loss, theta))
        return {"loss/critic": loss.detach() / len(self.critics)}

    def update_actor(self, batch: Batch, replay: Experience) -> Metrics:
        """φ ← φ - η (∇φ L_critic + ∇φ L_mcritic), the second only with a meta-critic."""
        phi = list(trainable(self.actor).values())
        loss, u = self._l_critic(batch)
        g = gradient(loss, phi)
        saturation = (u.abs() > SATURATED_BEYOND).to(u.dtype).mean()
        metrics: Metrics = {"loss/actor": loss.detach(), "actor/saturation": saturation}
        if self.meta_critic is not None:
            validation = replay.sample(self.spec.batch_size)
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
            loss = _one_number("actor_loss", self.actor_loss(batch))
        # The loss has nearly always run the actor on these observations already.
        outputs = [y for x, y in calls if x and x[0] is batch.observation and y.requires_grad]
        u = (outputs[0] if outputs else self.actor(batch.observation))[:, : self.action_size]
        if weight := self.spec.saturation_penalty:
            loss = loss + weight * relu(u.abs() - PENALISED_BEYOND).square().sum(-1).mean()
        return loss, u

    # A state dict holds modules, parameters and buffers by itself. These add the rest.

    def get_extra_state(self) -> dict[str, Any]:
        """Every attribute that is an optimiser or the like, a number, a tensor or an array."""
        state = {}
        for name, value in vars(self).items():
            if hasattr(value, "state_dict"):
                state[name] = value.state_dict()
            elif isinstance(value, int | float | Tensor | np.ndarray | np.generic):
                state[name] = value
        return state

    def set_extra_state(self, state: dict[str, Any]) -> None:
        for name, saved in state.items():
            value = getattr(self, name, None)
            if value is not None and hasattr(value, "state_dict"):
                value.load_state_dict(saved)
            elif isinstance(value, Tensor) and value.requires_grad:  # an optimiser may hold it
                value.data = saved
            else:
                setattr(self, name, saved)


def _one_number(hook: str, loss: Any) -> Tensor:
    if not (isinstance(loss, Tensor) and loss.numel() == 1):
        found = f"shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
        raise InvalidInput(f"{hook} returned {found}.", "Return one number, as a tensor.")
    return loss
