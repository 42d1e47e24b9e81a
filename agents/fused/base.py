"""What DDPG, TD3 and SAC share: replay, the schedule of updates, and the actor's step."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from torch import Tensor

from critlab.agents.arrays import Values, as_tensor, library, mean, values
from critlab.agents.fused.controls import policy_delay
from critlab.agents.fused.critics import Critics
from critlab.agents.fused.meta_critic import MetaCritic
from critlab.agents.fused.mlp import HostForward, Mlp
from critlab.agents.fused.objective import ActorPass, Objective
from critlab.agents.fused.optimiser import Optimiser
from critlab.agents.graphs import CapturedUpdates, Draws
from critlab.agents.layers import Initialiser
from critlab.agents.learner import Diagnostics, Learner, Setup, layer_arrays
from critlab.agents.replay import Batch, Transition
from critlab.agents.streams import Sampler, gaussian
from critlab.policy import Array
from critlab.spec.algorithms import OffPolicySpec

SATURATED_BEYOND = 5.0  # where the slope of tanh is under 2e-4

Measures = dict[str, Values]  # diagnostics that are not yet tensors


class OffPolicyLearner(Learner):
    spec: OffPolicySpec
    activation = "relu"
    noises: ClassVar[tuple[str, ...]]  # the Gaussian draws of an update, one per action
    has_target_actor = False

    def __init__(self, setup: Setup, outputs: int, critics: int, start: Initialiser) -> None:
        spec = setup.spec_as(OffPolicySpec)
        super().__init__(setup, min(spec.buffer_size, spec.total_steps))
        sizes = [setup.observation_size, *setup.hidden, outputs]
        self.actor = Mlp.initial(setup, "actor", sizes, start)
        self.actor_gradient = self.actor.zeros_like()
        self.target_actor = self.actor.clone() if self.has_target_actor else None
        self.actor_optimiser = Optimiser(
            self.actor.flat,
            self.actor_gradient.flat,
            spec.actor_lr,
            target=self.target_actor.flat if self.target_actor else None,
            tau=spec.tau,
        )
        self.actor_pass = ActorPass(self.actor, spec.batch_size, self.actor_gradient)
        self._host_forward = HostForward(self.actor)
        self._delay = policy_delay(spec)
        self.critics = Critics(setup, critics, start)
        self.meta_critic = MetaCritic(setup, self.actor_pass) if spec.variant == "mc" else None
        self.captured: CapturedUpdates[bool] | None = None
        if setup.device != "cpu":
            self.captured = CapturedUpdates(self.update, self.state, self.notices.append)

    @abstractmethod
    def explore(self, output: Array, noise: Array) -> Array:
        """The action, from the actor network's output and standard Gaussian noise."""

    @abstractmethod
    def objective(self, observation: Values, noise: Values | None) -> Objective:
        """L_critic on these states."""

    @abstractmethod
    def _update(self, draws: Draws, actor_turn: bool) -> Measures:
        """The algorithm's steps."""

    def update(self, draws: Draws, actor_turn: bool) -> Diagnostics:
        """One update. Its shapes never change and it reads nothing back to the host."""
        with np.errstate(all="ignore"):  # the loop reports a run that diverges
            measures = self._update(draws, actor_turn)
        return {name: as_tensor(each) for name, each in measures.items()}

    def act(self, observation: Array) -> Array:
        if self.replay.added < self.spec.warmup_steps:
            return self.random_actions()
        output = self._host_forward(observation)
        return self.explore(output, self.streams.normal("exploration", self.setup.action_size))

    def learn(self, transition: Transition) -> list[Diagnostics]:
        self.replay.add(transition)
        diagnostics, due = [], self._due(self.replay.added)
        while self.updates + 1 <= due:
            self.updates += 1
            actor_turn = self.updates % self._delay == 0
            diagnostics.append((self.captured or self.update)(self.draw(actor_turn), actor_turn))
        return diagnostics

    def _due(self, step: Any) -> Any:
        """The updates that are made by the end of a step, or of each. Fractions carry over."""
        learning_steps = step - max(self.spec.learning_starts, 1) + 1
        return learning_steps * self.setup.updates_per_step + 1e-6

    def draw(self, actor_turn: bool) -> Draws:
        """All the randomness of one update."""
        count, size = self.spec.batch_size, self.setup.action_size
        ahead, tensor = self.streams.draw_ahead, self.setup.tensor
        draws: Draws = {"batch": ahead("batch", count, self._batches(1), tensor)}
        validates = actor_turn and self.meta_critic is not None
        if validates:
            draws["validation"] = ahead("validation", count, self._batches(self._delay), tensor)
        for name in self.noises:
            if validates or name != "validation_noise":
                draws[name] = ahead(name, count * size, gaussian(count, size), tensor)
        return draws

    def _batches(self, every: int) -> Sampler:
        """Indices for this update and each so many after it, into the buffer as it will be then."""
        now, first, size = self.replay.added, self.updates, self.spec.batch_size

        def sample(each: Generator, draws: range) -> Array:
            steps = now + np.arange((draws.stop + 1) * every / self.setup.updates_per_step + 2)
            updates = first + every * np.array(draws)
            then = now + np.searchsorted(self._due(steps), updates)
            return each.integers(
                np.minimum(then, self.replay.capacity)[:, None], size=(len(draws), size)
            )

        return sample

    def update_actor(self, batch: Batch, objective: Objective, draws: Draws) -> Measures:
        """Step φ with ∇φ L_critic, plus ∇φ L_aux where there is a meta-critic."""
        loss = self.actor_pass.loss_and_gradient(objective)
        before_tanh = self.actor_pass.result[:, :, : self.setup.action_size]  # not SAC's log stds
        saturation = mean(
            library(loss).ones_like(before_tanh) * (abs(before_tanh) > SATURATED_BEYOND)
        )
        diagnostics = {"loss/actor": loss, "actor/saturation": saturation}
        if self.meta_critic:
            states = self.replay.batch(draws["validation"]).observation
            noise = values(draws["validation_noise"]) if "validation_noise" in draws else None
            validation = self.objective(states, noise)
            diagnostics |= self.meta_critic.update(batch, self.actor_gradient.flat, validation)
        self.actor_optimiser.descend()
        return diagnostics

    def policy_arrays(self, member: int) -> dict[str, Array]:
        weights = [weight[member] for weight in self.actor.weights]
        biases = [bias[member] for bias in self.actor.biases]
        means = slice(self.setup.action_size)  # SAC's other outputs are its log std
        weights[-1], biases[-1] = weights[-1][:, means], biases[-1][:, means]
        return layer_arrays(weights, biases)

    def state(self) -> dict[str, Tensor]:
        state = self.actor_optimiser.state("actor") | self.critics.state()
        if self.target_actor:
            state["actor.target"] = self.target_actor.flat
        if self.meta_critic:
            state |= self.meta_critic.optimiser.state("meta_critic")
        return state
