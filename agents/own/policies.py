"""The policy of a user's agent: a graph where `act` can be traced, and otherwise its state."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from critlab.agents.own import state
from critlab.agents.own.loading import construct, remembers
from critlab.agents.own.randomness import IsolatedGenerators
from critlab.agents.own.tracing import Untraceable, trace
from critlab.agents.spaces import Spaces
from critlab.errors import InvalidInput
from critlab.policy import Array, Policy, graph
from critlab.spec.kinds import AgentSpec

TOLERANCE = 1e-3  # between the graph's action and the agent's own, in [-1, 1]


class AgentCaller:
    """Calls an agent's `act` with arrays, and checks what comes back."""

    def __init__(self, agent: Any, spaces: Spaces, device: str) -> None:
        self.agent, self.spaces, self.device = agent, spaces, device
        self.remembers = remembers(type(agent))
        self._discrete, self._size = spaces.discrete, spaces.action_size

    def action(self, observation: Array, explore: bool) -> Array:
        found = self.call(torch.from_numpy(observation.copy()).to(self.device), explore)
        try:
            action = found.float().numpy(force=True) if isinstance(found, Tensor) else found
            action = np.array(action, np.float32)
        except (TypeError, ValueError):
            found = None
        if found is None:
            raise self._wrong("no array of numbers")
        if action.size != 1 if self._discrete else action.shape != (self._size,):
            raise self._wrong(f"an action of shape {action.shape}")
        checked: Array = action.reshape(-1)
        if self._discrete and not (
            np.isnan(choice := checked.item()) or choice in range(self._size)
        ):
            raise self._wrong(f"{choice:g}")
        return checked

    def call(self, observation: Tensor, explore: bool = False) -> Any:
        with torch.no_grad():
            return self.agent.act(observation, explore)

    def reset(self) -> None:
        if self.remembers:
            with torch.no_grad():
                self.agent.reset()

    def _wrong(self, what: str) -> InvalidInput:
        fix = f"This task needs a tensor or an array of shape ({self._size},)."
        if self._discrete:
            fix = f"This task needs one whole number, from 0 to {self._size - 1}."
        return InvalidInput(f"{type(self.agent).__name__}.act returned {what}.", fix)


class Noiseless:
    """An agent's actions without exploration. What it draws meanwhile leaves training alone."""

    def __init__(self, caller: AgentCaller, seed: int) -> None:
        self._caller, self._generators = caller, IsolatedGenerators(seed, caller.device)

    def __call__(self, observations: Array) -> Array:
        with self._generators.in_use():
            return np.array([self._caller.action(each, explore=False) for each in observations])

    def reset(self) -> None:
        if self._caller.remembers:
            with self._generators.in_use():
                self._caller.reset()


def own_policy(caller: AgentCaller, seed: int, probes: Array, info: dict[str, Any]) -> Policy:
    """A graph is kept only if it gives the agent's own actions for these observations."""
    if caller.remembers:  # a copy is evaluated, since training is in the middle of an episode
        twin = AgentCaller(_copy_of(caller.agent), caller.spaces, caller.device)
        return _as_state(twin, seed, "has a memory", info)
    expected = Noiseless(caller, seed)(probes)
    try:
        with IsolatedGenerators(seed, caller.device).in_use():
            traced, arrays = trace(caller.call, torch.tensor(probes[0], device=caller.device))
        if not _agrees(traced, arrays, probes, expected):
            raise Untraceable("gives other actions than a trace of it does")
    except Untraceable as reason:
        if not _close(Noiseless(caller, seed)(probes), expected):
            cause = "With explore false, act gave other actions when asked the same again."
            fix = "It must remember nothing then, unless the class has a reset() that forgets it."
            raise InvalidInput(cause, fix) from None
        return _as_state(caller, seed, str(reason), info)
    return Policy(arrays, None, info, graph=traced)


def _copy_of(agent: Any) -> Any:
    try:
        return copy.deepcopy(agent)
    except (TypeError, RuntimeError) as error:
        cause = f"An agent with a memory is evaluated on a copy, and copying it failed: {error}"
        fix = "Detach the tensors that it keeps, and keep no open file or the like."
        raise InvalidInput(cause[:500], fix) from None


def _as_state(caller: AgentCaller, seed: int, reason: str, info: dict[str, Any]) -> Policy:
    tree, arrays = state.pack(caller.agent.state_dict())
    seen = caller.spaces.observation
    arrays |= {"observation_low": seen.low, "observation_high": seen.high}
    saved = {"state": tree, "reason": reason, "remembers": caller.remembers}
    return Policy(arrays, None, info, agent=saved, act=Noiseless(caller, seed))


def with_agent(policy: Policy, kind: type) -> Policy:
    """The policy, run by a new instance of the class that learned it."""
    assert policy.agent
    spec, spaces = AgentSpec.stored(policy.info["spec"] | {"device": "cpu"}), _spaces_of(policy)
    with IsolatedGenerators(spec.seed, "cpu").in_use():
        agent = construct(kind, spec, spaces)
        agent.load_state_dict(state.unpack(policy.agent["state"], policy.arrays, "cpu"))
    joined = replace(policy, act=Noiseless(AgentCaller(agent, spaces, "cpu"), spec.seed))
    if policy.remembers:
        joined.reset()
    return joined


def _spaces_of(policy: Policy) -> Spaces:
    arrays, seen = policy.arrays, policy.info["observation_size"]
    if "observation_low" in arrays:
        low = arrays["observation_low"]
        seen = Box(low, arrays["observation_high"], dtype=low.dtype.type)
    if policy.discrete:
        return Spaces.of(seen, Discrete(len(arrays["action_choices"])))
    return Spaces.of(seen, arrays["action_low"].size)


def _agrees(traced: graph.Graph, arrays: dict[str, Array], probes: Array, expected: Array) -> bool:
    try:
        with np.errstate(all="ignore"):
            found = np.array([graph.run(traced, arrays, each).reshape(-1) for each in probes])
    except (TypeError, ValueError, IndexError):  # arguments that the operation's twin does not take
        return False
    return _close(found, expected)


def _close(one: Array, other: Array) -> bool:
    return one.shape == other.shape and np.allclose(one, other, 0, TOLERANCE, equal_nan=True)
