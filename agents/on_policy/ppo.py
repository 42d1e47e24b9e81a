"""PPO with normalised observations and rewards."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from critlab.agents.adam import Adam
from critlab.agents.arrays import Values, as_tensor, values
from critlab.agents.graphs import CapturedUpdates, Draws
from critlab.agents.layers import Initialiser, orthogonal, parameter_count, unflatten
from critlab.agents.learner import Diagnostics, Learner, Setup, layer_arrays
from critlab.agents.on_policy import losses, networks
from critlab.agents.on_policy.networks import Library
from critlab.agents.on_policy.normaliser import Normaliser
from critlab.agents.replay import Batch, Transition
from critlab.agents.streams import generator, gumbel
from critlab.policy import Array
from critlab.spec.algorithms import PpoSpec

ADAM_EPS = 1e-5


class Minibatch:
    """Steps of the rollout, with what the networks said before this round of updates."""

    def __init__(self, ppo: "Ppo", size: int) -> None:
        seen, actions = ppo.setup.observation_size + 1, ppo.setup.action_size
        self.columns = ppo.library.ones(ppo.samples.shape[2], size)
        self.x, self.action = self.columns[:, :seen], self.columns[:, seen : seen + actions]
        rows = (self.columns[:, i : i + 1] for i in range(seen + actions, self.columns.shape[1]))
        self.log_probability, self.value, self.advantage, *self.more = rows
        library, clip, weight = ppo.library, ppo.spec.clip_range, ppo.spec.value_coef
        policy, value = values(ppo.policy), values(ppo.value)
        by_policy, by_value = ppo.gradients
        self.surrogate = losses.Surrogate(
            library, policy, by_policy, ppo.policy_sizes, self.x, clip
        )
        self.value_loss = losses.ValueLoss(
            library, value, by_value, ppo.value_sizes, self.x, clip, weight
        )


class Ppo(Learner):
    """Its policy is a Gaussian with a learned std, or over discrete actions a softmax."""

    spec: PpoSpec
    activation = "tanh"

    def __init__(self, setup: Setup) -> None:
        spec, seeds = setup.spec_as(PpoSpec), len(setup.seeds)
        super().__init__(setup, spec.rollout_steps)
        self.library, self.discrete = Library(setup), setup.spaces.discrete
        self.policy_sizes = [setup.observation_size, *setup.hidden, setup.action_size]
        self.value_sizes = [setup.observation_size, *setup.hidden, 1]
        network = self.initial("actor", self.policy_sizes, partial(orthogonal, output_gain=0.01))
        log_std = network.new_zeros((seeds, 0 if self.discrete else setup.action_size))
        self.policy = torch.cat([network, log_std], 1)
        self.value = self.initial("critic", self.value_sizes)
        self.policy_optimiser = Adam(self.policy, spec.actor_lr, ADAM_EPS)
        self.value_optimiser = Adam(self.value, spec.critic_lr, ADAM_EPS)
        self._gradients = [torch.zeros_like(self.policy), torch.zeros_like(self.value)]
        self.gradients = [values(each) for each in self._gradients]
        self.normaliser = Normaliser(seeds, setup.observation_size, spec.rollout_steps, spec.gamma)
        self._unscaled = 0  # the newest steps of the rollout, which are stored as they came
        self._actor: _Actor | None = None
        self._seeds = values(torch.arange(seeds, device=setup.device)[:, None])
        self._minibatches: dict[int, Minibatch] = {}
        self._static_buffers: dict[str, Values] = {}
        self.captured: CapturedUpdates[int] | None = None
        if setup.device != "cpu":
            self.captured = CapturedUpdates(self._update_on, self.state, self.notices.append)

    def static_buffer(self, name: str, content: Values) -> Values:
        """The content, at the same address in every round, where an update reads them."""
        if name in self._static_buffers:
            self._static_buffers[name][...] = content
        return self._static_buffers.setdefault(name, content)

    def initial(self, name: str, sizes: Sequence[int], start: Initialiser = orthogonal) -> Tensor:
        rows = [start(generator(seed, name), sizes) for seed in self.setup.seeds]
        return self.setup.tensor(np.array(rows))

    def act(self, observation: Array) -> Array:
        actor = self._actor = self._actor or _Actor(self.policy.cpu(), self.policy_sizes)
        place, size = self.replay.added % self.replay.capacity, self.setup.action_size
        self.normaliser.observe(observation, place, out=actor.input)
        if not self.discrete:
            action: Array = actor() + actor.std * self.streams.normal("exploration", size)
            return action
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        noisy = actor() + self.streams.draw_ahead("exploration", size, gumbel(size), iter)
        chosen = noisy.argmax(1, keepdims=True).astype(np.float32)
        return np.where(np.isfinite(noisy.sum(1, keepdims=True)), chosen, np.nan)

    def learn(self, transition: Transition) -> list[Diagnostics]:
        self.replay.add(transition)
        self._unscaled += 1
        if self.replay.added % self.replay.capacity:
            return []
        self._scale_new_steps()
        self._actor, diagnostics = None, []
        update = self.captured or self._update_on
        with np.errstate(all="ignore"):  # a seed that diverges is found by its losses
            self.prepare(self.replay.everything())
            for _ in range(self.spec.epochs):
                order = self.streams.draw("batch", lambda each: each.permutation(len(self.replay)))
                for indices in self.setup.tensor(order).split(self.spec.batch_size, 1):  # type: ignore[no-untyped-call]
                    # An epoch's last minibatch may be shorter, and is then a kind of its own.
                    diagnostics.append(update({"batch": indices}, indices.shape[1]))
                    self.updates += 1
        return diagnostics

    def save(self, member: int) -> tuple[dict[str, Array], dict[str, Any]]:
        self._scale_new_steps()
        return super().save(member)

    def _scale_new_steps(self) -> None:
        if not self._unscaled:
            return
        stop = (self.replay.added - 1) % self.replay.capacity + 1
        places, self._unscaled = slice(stop - self._unscaled, stop), 0
        new = Batch(*(column[:, places] for column in self.replay.everything()))
        for column in (new.observation, new.next_observation):
            scaled = self.normaliser.scaled_observations(column.cpu().numpy(), places)
            column.copy_(torch.from_numpy(scaled))
        rewards = self.normaliser.scaled_rewards(new.reward.cpu().numpy(), new.ended.cpu().numpy())
        new.reward.copy_(torch.from_numpy(rewards))

    def prepare(self, rollout: Batch) -> None:
        """Write `samples`, with a row for each step: the columns of a `Minibatch`."""
        columns = self.library.xp.concatenate([each.mT for each in self.describe(rollout)], 2)
        self.samples = self.static_buffer("samples", columns)

    def describe(self, rollout: Batch) -> list[Values]:
        """Rows of [seeds, width, steps]: the observation, ones, the action, log π, V and Â."""
        library, xp, action = self.library, self.library.xp, rollout.action
        if self.discrete:  # one-hot
            action = (action == torch.arange(self.setup.action_size).to(action)).to(action.dtype)
        seen, taken = values(rollout.observation).mT, values(action).mT
        policy = values(self.policy)
        output = networks.outputs(xp, policy, self.policy_sizes, seen)
        log_std = policy[:, parameter_count(self.policy_sizes) :, None]
        log_probability = losses.log_probability(xp, output, log_std, taken)[0]
        value, self.value_errors = self.estimates(values(self.value), rollout)
        advantage = self.advantages(rollout, self.value_errors)
        return [seen, library.ones(1, seen.shape[2]), taken, log_probability, value, advantage]

    def estimates(self, network: Values, rollout: Batch) -> tuple[Values, Values]:
        """V(s), and γ V(s′) - V(s): the TD errors without their rewards."""
        now, then = (
            networks.outputs(self.library.xp, network, self.value_sizes, values(each).mT)
            for each in (rollout.observation, rollout.next_observation)
        )
        return now, self.spec.gamma * values(rollout.continues).mT * then - now

    def advantages(self, rollout: Batch, value_errors: Values) -> Values:
        """Those of the task's reward."""
        errors = rollout.reward.mT + as_tensor(value_errors)
        rows = zip(errors[:, 0].cpu().tolist(), rollout.ended[:, :, 0].cpu().tolist(), strict=True)
        decay = self.spec.gamma * self.spec.gae_lambda
        found = np.array([[losses.advantages(*row, decay)] for row in rows])
        return values(self.setup.tensor(found))

    def _update_on(self, draws: Draws, size: int) -> Diagnostics:
        if size not in self._minibatches:
            self._minibatches[size] = Minibatch(self, size)
        batch, indices = self._minibatches[size], values(draws["batch"])
        batch.columns[...] = self.samples[self._seeds, indices].mT
        return {k: as_tensor(v) for k, v in self.update(batch, indices).items()}

    def update(self, batch: Minibatch, indices: Values) -> dict[str, Values]:
        metrics, _ = self.write_gradients(batch, batch.advantage)
        self.step()
        return metrics

    def write_gradients(
        self, batch: Minibatch, advantage: Values
    ) -> tuple[dict[str, Values], Values]:
        """Fill `gradients`, clipped. Gives the losses, and the norm before clipping."""
        metrics = {
            "loss/actor": batch.surrogate(batch.action, batch.log_probability, advantage),
            "loss/critic": batch.value_loss(batch.value, advantage),
        }
        return metrics, losses.clip_norm(self.library.xp, self.gradients, self.spec.max_grad_norm)

    def step(self) -> None:
        self.policy_optimiser.step(self._gradients[0])
        self.value_optimiser.step(self._gradients[1])

    def policy_arrays(self, member: int) -> dict[str, Array]:
        network = self.policy[:, : parameter_count(self.policy_sizes)]
        weights, biases = unflatten(network, self.policy_sizes)
        moments = self.normaliser.observations
        return layer_arrays([w[member] for w in weights], [b[member] for b in biases]) | {
            "observation_mean": moments.mean[member].copy(),
            "observation_variance": moments.variance[member].copy(),
        }

    def state(self) -> dict[str, Tensor]:
        return {
            **self.policy_optimiser.state("actor"),
            **self.value_optimiser.state("critics"),
            **self.normaliser.state(),
        }


class _Actor:
    """The policy stands still during a rollout, so it acts on the host, in NumPy."""

    def __init__(self, policy: Tensor, sizes: Sequence[int]) -> None:
        flat = policy.numpy()
        *self._layers, self._last = networks.layers(flat, sizes)
        self._inputs = [np.ones((len(flat), 1, width + 1), flat.dtype) for width in sizes[:-1]]
        hidden = (each[:, :, :-1] for each in self._inputs[1:])
        self._steps = list(zip(self._inputs, self._layers, hidden, strict=False))
        self.input = self._inputs[0][:, 0, :-1]
        self.std = policy[:, parameter_count(sizes) :].exp().numpy()

    def __call__(self) -> Array:
        """The network's output for `input`."""
        for x, layer, hidden in self._steps:
            np.tanh(x @ layer, out=hidden)
        output: Array = (self._inputs[-1] @ self._last)[:, 0]
        return output
