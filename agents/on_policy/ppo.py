"""PPO with normalised observations and rewards."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from critlab.agents.adam import Adam
from critlab.agents.graphs import CapturedUpdates, Draws
from critlab.agents.layers import Initialiser, orthogonal, unflatten
from critlab.agents.learner import Diagnostics, Learner, Setup, layer_arrays
from critlab.agents.on_policy import losses
from critlab.agents.on_policy.normaliser import RunningMoments
from critlab.agents.replay import Batch, Transition
from critlab.agents.streams import generator, gumbel
from critlab.policy import Array, normalised
from critlab.spec.algorithms import PpoSpec

ADAM_EPS = 1e-5


class Samples(NamedTuple):
    """A rollout or a minibatch of it, with what the networks said before this round of updates."""

    observation: Tensor
    action: Tensor
    log_probability: Tensor
    value: Tensor
    advantage: Tensor

    def take(self, indices: Tensor) -> "Samples":
        return Samples(*(take(tensor, indices) for tensor in self))


def take(tensor: Tensor, indices: Tensor) -> Tensor:
    return tensor.gather(1, indices[:, :, None].expand(-1, -1, tensor.shape[2]))


class Ppo(Learner):
    """Its policy is a Gaussian with a learned std, or over discrete actions a softmax."""

    spec: PpoSpec
    activation = "tanh"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.spec_as(PpoSpec).rollout_steps)
        seeds = len(setup.seeds)
        self.policy_sizes = [setup.observation_size, *setup.hidden, setup.action_size]
        self.value_sizes = [setup.observation_size, *setup.hidden, 1]
        network = self.initial("actor", self.policy_sizes, partial(orthogonal, output_gain=0.01))
        self.discrete, self._network_size = setup.spaces.discrete, network.shape[1]
        self.log_probability = (
            losses.log_probability_of_choice if self.discrete else losses.log_probability
        )
        log_std = network.new_zeros((seeds, 0 if self.discrete else setup.action_size))
        self.policy = torch.cat([network, log_std], 1).requires_grad_()
        self.value = self.initial("critic", self.value_sizes).requires_grad_()
        self.policy_optimiser = Adam(self.policy, self.spec.actor_lr, ADAM_EPS)
        self.value_optimiser = Adam(self.value, self.spec.critic_lr, ADAM_EPS)
        self.observations = RunningMoments(seeds, setup.observation_size)
        self.returns = RunningMoments(seeds, 1)
        self.running_return = np.zeros((seeds, 1))
        self._numpy_layers: list[tuple[Array, Array]] = []
        self._std = np.empty(0)
        self._static_buffers: dict[str, Tensor] = {}
        self.captured: CapturedUpdates[int] | None = None
        if setup.device != "cpu":
            self.captured = CapturedUpdates(self._update_on, self.state, self.notices.append)

    def static_buffer(self, name: str, tensor: Tensor) -> Tensor:
        """Its values, at the same address in every round, where a captured update reads them."""
        return self._static_buffers.setdefault(name, tensor).copy_(tensor)

    def initial(self, name: str, sizes: Sequence[int], start: Initialiser = orthogonal) -> Tensor:
        rows = [start(generator(seed, name), sizes) for seed in self.setup.seeds]
        return self.setup.tensor(np.array(rows))

    def act(self, observation: Array) -> Array:
        # The policy stands still during a rollout, so it acts from a copy, in NumPy.
        if not self._numpy_layers:
            flat = self.policy.detach().cpu()
            layers = zip(*self._layers(flat), strict=True)
            self._numpy_layers = [(weight.numpy(), bias.numpy()) for weight, bias in layers]
            self._std = flat[:, self._network_size :].exp().numpy()
        self.observations.add(observation)
        x = self._normalised(observation)[:, None]
        for layer, (weight, bias) in enumerate(self._numpy_layers):
            x = (np.tanh(x) if layer else x) @ weight + bias
        size = self.setup.action_size
        if not self.discrete:
            return x[:, 0] + self._std * self.streams.normal("exploration", size)
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        noisy = x[:, 0] + self.streams.draw_ahead("exploration", size, gumbel(size), iter)
        chosen = noisy.argmax(1, keepdims=True).astype(np.float32)
        return np.where(np.isfinite(noisy.sum(1, keepdims=True)), chosen, np.nan)

    def learn(self, transition: Transition) -> list[Diagnostics]:
        self.running_return *= self.spec.gamma
        self.running_return += transition.reward
        self.returns.add(self.running_return)
        self.running_return *= 1 - transition.ended
        scaled = transition._replace(
            observation=self._normalised(transition.observation),
            reward=normalised(transition.reward, np.zeros(1), self.returns.variance),
            next_observation=self._normalised(transition.next_observation),
        )
        self.replay.add(scaled)
        if self.replay.added % self.spec.rollout_steps:
            return []
        self._numpy_layers = []
        with torch.no_grad():
            self._samples = self.prepare(self.replay.everything())
        diagnostics = []
        for _ in range(self.spec.epochs):
            order = self.streams.draw("batch", lambda each: each.permutation(len(self.replay)))
            for indices in self.setup.tensor(order).split(self.spec.batch_size, 1):  # type: ignore[no-untyped-call]
                # An epoch's last minibatch may be shorter, and is then a kind of its own.
                update = self.captured or self._update_on
                diagnostics.append(update({"batch": indices}, indices.shape[1]))
                self.updates += 1
        return diagnostics

    def _update_on(self, draws: Draws, length: int) -> Diagnostics:
        return self.update(self._samples, draws["batch"])

    def prepare(self, rollout: Batch) -> Samples:
        observation, action = rollout.observation, rollout.action
        log_probability = self.log_probability(self.policy, self.policy_sizes, observation, action)
        estimates = self.estimate("critic", self.value, rollout)
        return Samples(
            observation, action, self.static_buffer("log π", log_probability), *estimates
        )

    def estimate(self, name: str, value_network: Tensor, rollout: Batch) -> tuple[Tensor, Tensor]:
        """The values, and the advantages of the task's reward."""
        values = self.values(value_network, rollout)
        errors = losses.td_errors(rollout, rollout.reward, values, self.spec.gamma)
        decay = self.spec.gamma * self.spec.gae_lambda
        advantages = losses.advantages(errors, rollout.ended, decay)
        return (
            self.static_buffer(f"{name} values", values[0]),
            self.static_buffer(f"{name} advantages", advantages),
        )

    def values(self, value_network: Tensor, rollout: Batch) -> list[Tensor]:
        observations = (rollout.observation, rollout.next_observation)
        return [losses.tanh_network(value_network, self.value_sizes, x) for x in observations]

    def update(self, samples: Samples, indices: Tensor) -> Diagnostics:
        gradients, diagnostics = self.gradients(samples.take(indices))
        self.step(gradients)
        return diagnostics

    def gradients(
        self, batch: Samples, differentiable: bool = False
    ) -> tuple[list[Tensor], Diagnostics]:
        """The clipped gradients of the policy and of the value function."""
        actor_loss, critic_loss = self.loss_terms(self.policy, self.value, batch)
        total = (actor_loss + self.spec.value_coef * critic_loss).sum()
        raw = torch.autograd.grad(total, [self.policy, self.value], create_graph=differentiable)
        diagnostics = {"loss/actor": actor_loss.detach(), "loss/critic": critic_loss.detach()}
        return losses.clip_norm(raw, self.spec.max_grad_norm), diagnostics

    def loss_terms(
        self, policy: Tensor, value_network: Tensor, batch: Samples
    ) -> tuple[Tensor, Tensor]:
        clip = self.spec.clip_range
        now = self.log_probability(policy, self.policy_sizes, batch.observation, batch.action)
        value = losses.tanh_network(value_network, self.value_sizes, batch.observation)
        return (
            losses.surrogate_loss(now - batch.log_probability, batch.advantage, clip),
            losses.value_loss(value, batch.value, batch.advantage, clip),
        )

    def step(self, gradients: Sequence[Tensor]) -> None:
        self.policy_optimiser.step(gradients[0].detach())
        self.value_optimiser.step(gradients[1].detach())

    def policy_arrays(self, member: int) -> dict[str, Array]:
        weights, biases = self._layers(self.policy.detach())
        return layer_arrays([w[member] for w in weights], [b[member] for b in biases]) | {
            "observation_mean": self.observations.mean[member].copy(),
            "observation_variance": self.observations.variance[member].copy(),
        }

    def state(self) -> dict[str, Tensor]:
        return {
            **self.policy_optimiser.state("actor"),
            **self.value_optimiser.state("critics"),
            **self.observations.state("observations"),
            **self.returns.state("returns"),
            "running_return": torch.from_numpy(self.running_return),
        }

    def _layers(self, policy: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        return unflatten(policy[:, : self._network_size], self.policy_sizes)

    def _normalised(self, observation: Array) -> Array:
        return normalised(observation, self.observations.mean, self.observations.variance)
