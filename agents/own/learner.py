"""What the training loop needs of an algorithm, from a user's class."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from critlab import limits
from critlab.agents.learner import BaseLearner, Diagnostics, Setup
from critlab.agents.own import randomness, state
from critlab.agents.own.loading import algo_of, construct, load_class
from critlab.agents.own.placement import moved_from_cpu
from critlab.agents.own.policies import AgentCaller, own_policy
from critlab.agents.own.stored import StoredSteps
from critlab.agents.replay import Transition
from critlab.agents.streams import generator
from critlab.errors import InvalidInput
from critlab.policy import Array, Policy
from critlab.spec.algorithms import AlgorithmSpec, OffPolicySpec, PpoSpec
from critlab.spec.kinds import AgentSpec
from critlab.spec.values import MetricName, parse

PLAIN_BUFFER_SIZE = 1_000_000  # for a class that has no `buffer_size` setting
PROBES = 16  # stored observations, and as many random ones, on which a traced policy is checked
_LOOP_METRICS = (
    *("eval/return", "eval/length", "train/return"),
    *("time/seconds", "time/updates", "time/steps_per_second"),
)


class OwnLearner(BaseLearner):
    """One seed. The class's file is found from the working directory."""

    def __init__(self, setup: Setup) -> None:
        spec, (seed,) = setup.spec_as(AgentSpec), setup.seeds
        super().__init__(setup, min(_buffer_size(spec), spec.total_steps))
        kind = load_class(spec.agent, Path.cwd())
        self._algo = spec.algo if isinstance(spec, AlgorithmSpec) else None
        if algo_of(kind) != self._algo:
            cause = f"What {kind.__name__} derives from could not be read from its source."
            fix = "Name DDPG, TD3, SAC or PPO of critlab.reference among the bases of its class."
            raise InvalidInput(cause, fix, field="agent")
        randomness.seed(seed)
        self.agent = construct(kind, spec.model_copy(update={"device": setup.device}), setup.spaces)
        if isinstance(self.agent, nn.Module):
            self.agent.to(setup.device)
        self._caller = AgentCaller(self.agent, setup.spaces, setup.device)
        self._stored = StoredSteps(self.replay, self.streams, setup.spaces.discrete)
        self._warmup_steps = spec.warmup_steps if isinstance(spec, OffPolicySpec) else 0
        self._is_bounded = not (setup.spaces.discrete or self._algo == "ppo")  # unlike a Gaussian
        self._metric_names = set(_LOOP_METRICS)
        self._sent_notices: set[str] = set()
        state.pack(self.agent.state_dict())  # fail now, and not at the first checkpoint

    def act(self, observation: Array) -> Array:
        if self.replay.added < self._warmup_steps:
            return self.random_actions()
        action = self._caller.action(observation[0], explore=True)
        if self._is_bounded and max(map(abs, action.tolist())) > 1:
            self._notify_once(
                "act gave an action outside [-1, 1], which was clipped. "
                "critlab stretches that range to the task's own."
            )
        return action[None]

    def begin_episode(self, member: int) -> None:
        self._caller.reset()

    def learn(self, transition: Transition) -> list[Diagnostics]:
        self.replay.add(transition)
        metrics = self.agent.learn(self._stored)
        if metrics is None:
            return []
        if not isinstance(metrics, Mapping):
            fix = "Return a dict of metrics, such as {'loss/critic': loss}, or None."
            raise InvalidInput(f"learn returned {type(metrics).__name__}.", fix)
        self.updates = self.agent.updates if self._algo else self.updates + bool(metrics)
        return [{name: self._metric(name, value) for name, value in metrics.items()}]

    def export_policy(self, member: int, info: dict[str, Any]) -> Policy:
        size, seed = self.setup.observation_size, self.setup.seeds[0]
        probes = self.setup.spaces.random_observations(generator(seed, "probes"), PROBES)
        if len(self.replay):
            probes = np.concatenate([self._stored.latest(PROBES).observation.cpu().numpy(), probes])
        policy = own_policy(self._caller, seed, probes, info | {"observation_size": size})
        if policy.agent:
            self._notify_once(
                f"The policy file of this run needs your class, since act {policy.agent['reason']}."
                " Open it with critlab.load_policy(file, agent=YourClass)."
            )
        return policy

    def save(self, member: int) -> tuple[dict[str, Array], dict[str, Any]]:
        agent, arrays = state.pack(self.agent.state_dict())
        generators, more = state.pack(randomness.get_state(self.setup.device), "generators")
        return arrays | more, {"agent": agent, "generators": generators}

    def restore(self, member: int, arrays: dict[str, Array], values: dict[str, Any]) -> None:
        device = self.setup.device
        saved, generators = (
            state.unpack(values[name], arrays, device) for name in ("agent", "generators")
        )
        if device != "cpu" and "cuda" not in generators:
            saved = moved_from_cpu(saved, self.agent.state_dict(), device)
        self.agent.load_state_dict(saved)
        randomness.set_state(generators, device)

    def parameter_counts(self) -> dict[str, int]:
        parts = self.agent.named_children() if isinstance(self.agent, nn.Module) else []
        counts = {n: sum(p.numel() for p in x.parameters() if p.requires_grad) for n, x in parts}
        return {name: count for name, count in counts.items() if count}

    def _metric(self, name: str, value: Any) -> Tensor:
        if name in _LOOP_METRICS:
            raise InvalidInput(f"learn returned {name}, which critlab logs itself.", "Rename it.")
        if name not in self._metric_names:
            if not isinstance(name, str) or parse(MetricName, name).root != name:
                raise InvalidInput(f"learn returned a metric named {name!r}.", "Name it in words.")
            self._metric_names.add(name)
            limits.check_metric_names(len(self._metric_names))
        try:
            number = torch.as_tensor(value).detach().reshape(1)
        except (TypeError, ValueError, RuntimeError):
            cause = f"learn returned a {name} that is not one number."
            raise InvalidInput(cause, "Give its mean, say.") from None
        return number.to(self.setup.device, torch.float32, copy=True)

    def _notify_once(self, text: str) -> None:
        if text not in self._sent_notices:
            self._sent_notices.add(text)
            self.notices.append(text)


def _buffer_size(spec: AgentSpec) -> int:
    if isinstance(spec, PpoSpec):
        return spec.rollout_steps
    return spec.buffer_size if isinstance(spec, OffPolicySpec) else PLAIN_BUFFER_SIZE
