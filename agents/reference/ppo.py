"""PPO (Schulman et al. 2017), for continuous and discrete actions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal
from torch.optim import Adam

from critlab.agents.reference import networks
from critlab.agents.reference.agent import Agent, Experience, Metrics, one_number
from critlab.agents.reference.networks import checked_network, eval_mode
from critlab.agents.reference.normaliser import Normaliser
from critlab.agents.replay import Batch
from critlab.spec.algorithms import PpoSpec

ADAM_EPS = 1e-5
ENCODED_AT_ONCE = 1024  # observations of a rollout, which bounds the memory that images take


class Samples(NamedTuple):
    """Steps of a rollout, with what the networks said of them before this round of updates."""

    observation: Tensor
    action: Tensor
    log_probability: Tensor
    value: Tensor
    advantage: Tensor


class PPO(Agent):
    algo = "ppo"
    spec: PpoSpec

    def __init__(
        self, spec: PpoSpec, observation_space: Box | int, action_space: Box | Discrete[Any] | int
    ) -> None:
        super().__init__(spec, observation_space, action_space)
        self.discrete = isinstance(self.action_space, Discrete)
        self.normaliser = Normaliser(self.observation_space, spec.rollout_steps, spec.gamma)

        # Initialize the policy π(a|s, θ) and the value function V(s|φ)
        inputs, outputs = self.observation_size, self.action_size
        actor, critic = self.make_actor(inputs, outputs), self.make_critic(inputs)
        self.actor = checked_network("make_actor", actor, inputs, outputs)
        self.critic = checked_network("make_critic", critic, inputs, 1)
        self.log_std = nn.Parameter(torch.zeros(0 if self.discrete else outputs))
        theta = [*self.actor.parameters(), self.log_std]
        phi = [*self.critic.parameters(), *self.observation_encoder.parameters()]
        self.actor_optimiser = Adam(theta, spec.actor_lr, eps=ADAM_EPS, fused=True)
        self.critic_optimiser = Adam(phi, spec.critic_lr, eps=ADAM_EPS, fused=True)

    # The hooks

    def make_actor(self, inputs: int, outputs: int) -> nn.Module:
        """A network from observations to the means of the actions, or to the choices' logits."""
        return _orthogonal(networks.mlp([inputs, *self.spec.hidden, outputs], nn.Tanh), 0.01)

    def make_critic(self, inputs: int) -> nn.Module:
        """A network from an observation to its value."""
        return _orthogonal(networks.mlp([inputs, *self.spec.hidden, 1], nn.Tanh), 1.0)

    def actor_loss(self, batch: Samples) -> Tensor:
        """-mean min(r Â, clip(r, 1 - ε, 1 + ε) Â), with r = π(a|s) / π_old(a|s)."""
        now, epsilon = self.log_probability(batch.observation, batch.action), self.spec.clip_range
        ratio = (now - batch.log_probability).exp()
        variance, mean = torch.var_mean(batch.advantage, correction=0)
        advantage = (batch.advantage - mean) / (variance + 1e-16).sqrt()
        clipped = ratio.clamp(1 - epsilon, 1 + epsilon)
        return -torch.minimum(ratio * advantage, clipped * advantage).mean()

    def critic_loss(self, batch: Samples) -> Tensor:
        """mean (V(s) - V_old(s) - Â)², with no gain from moving V further than ε."""
        change, epsilon = self.critic(batch.observation) - batch.value, self.spec.clip_range
        errors = change - batch.advantage, change.clamp(-epsilon, epsilon) - batch.advantage
        return torch.maximum(errors[0].square(), errors[1].square()).mean()

    def advantages(self, rollout: Batch, value: Tensor, next_value: Tensor) -> Tensor:
        """GAE: Â_t = δ_t + γ λ Â_t+1 within an episode, with δ_t = r_t + γ V(s_t+1) - V(s_t)."""
        gamma, decay = self.spec.gamma, self.spec.gamma * self.spec.gae_lambda
        errors = rollout.reward + gamma * rollout.continues * next_value - value
        advantage, backwards = 0.0, []
        for error, ended in reversed(torch.cat([errors, rollout.ended], 1).tolist()):
            advantage = error + decay * (1 - ended) * advantage
            backwards.append([advantage])
        return errors.new_tensor(backwards[::-1])

    # The policy

    def distribution(self, observation: Tensor) -> Distribution:
        """π(·|s), for a batch of encoded observations."""
        output = self.actor(observation)
        if self.discrete:
            return Categorical(logits=output, validate_args=False)
        normal = Normal(output, self.log_std.exp(), validate_args=False)
        return Independent(normal, 1, validate_args=False)

    def log_probability(self, observation: Tensor, action: Tensor) -> Tensor:
        """log π(a|s), of shape [transitions, 1]."""
        chosen = action[:, 0] if self.discrete else action
        return self.distribution(observation).log_prob(chosen)[:, None]

    # What the training loop calls

    @torch.no_grad()
    def act(self, observation: Tensor, explore: bool) -> Tensor:
        with eval_mode(self.observation_encoder, self.actor):
            seen = self.observation_encoder(self.normaliser(observation, explore)[None])
            if explore:
                return self.distribution(seen).sample()[0]
            output: Tensor = self.actor(seen)[0]
        return output.argmax() if self.discrete else output

    def learn(self, replay: Experience) -> Metrics:
        """After each `rollout_steps` steps, optimise for `epochs` epochs on just those."""
        length = self.spec.rollout_steps
        self.normaliser.record((replay.steps - 1) % length, replay.latest(1))
        if replay.steps % length:
            return {}
        samples = self.prepare(self.normaliser.rollout(replay.latest(length)))
        logged = defaultdict(list)
        for rows in self.minibatches():
            self.updates += 1
            for name, value in self.update(Samples(*(each[rows] for each in samples))).items():
                logged[name].append(value)
        return {name: sum(values) / len(values) for name, values in logged.items()}

    # A round of updates

    @torch.no_grad()
    def prepare(self, rollout: Batch) -> Samples:
        """Compute π_old, V_old and the advantages."""
        with eval_mode(self):
            seen, following = (
                torch.cat([self.observation_encoder(x) for x in each.split(ENCODED_AT_ONCE)])  # type: ignore[no-untyped-call]
                for each in (rollout.observation, rollout.next_observation)
            )
            log_probability, value = self.log_probability(seen, rollout.action), self.critic(seen)
            next_value = self.critic(following)
        advantage = self.advantages(rollout, value, next_value)
        return Samples(rollout.observation, rollout.action, log_probability, value, advantage)

    def minibatches(self) -> Iterator[Tensor]:
        """The rows of each, in a new order in each epoch."""
        for _ in range(self.spec.epochs):
            yield from torch.randperm(self.spec.rollout_steps).split(self.spec.batch_size)  # type: ignore[no-untyped-call]

    def update(self, batch: Samples) -> Metrics:
        """One step on L_actor + c L_critic, with the whole gradient's norm bounded."""
        batch = batch._replace(observation=self.observation_encoder(batch.observation))
        actor_loss = one_number("actor_loss", self.actor_loss(batch))
        critic_loss = one_number("critic_loss", self.critic_loss(batch))
        self.zero_grad()
        (actor_loss + self.spec.value_coef * critic_loss).backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self.parameters(), self.spec.max_grad_norm)
        self.actor_optimiser.step()
        self.critic_optimiser.step()
        return {"loss/actor": actor_loss.detach(), "loss/critic": critic_loss.detach()}


def _orthogonal(network: nn.Sequential, output_gain: float) -> nn.Sequential:
    for layer in network:
        if isinstance(layer, nn.Linear):
            nn.init.orthogonal_(layer.weight, output_gain if layer is network[-1] else 2**0.5)
            nn.init.zeros_(layer.bias)
    return network
