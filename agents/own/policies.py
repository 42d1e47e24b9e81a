"""The policy of a user's agent: a graph where `act` can be traced, and otherwise its state."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from critlab.agents.own import state
from critlab.agents.own.randomness import IsolatedGenerators
from critlab.agents.own.tracing import Untraceable, trace
from critlab.errors import InvalidInput
from critlab.policy import Act, Array, Policy, graph
from critlab.spec import RunSpec

TOLERANCE = 1e-3  # between the graph's action and the agent's own, in [-1, 1]


class AgentCaller:
    """Calls an agent's `act` with arrays, and checks what comes back."""

    def __init__(self, agent: Any, action_size: int, device: str) -> None:
        self.agent, self.action_size, self.device = agent, action_size, device

    def action(self, observation: Array, explore: bool) -> Array:
        found = self.call(torch.tensor(observation, device=self.device), explore)
        try:
            action = found.float().numpy(force=True) if isinstance(found, Tensor) else found
            action = np.array(action, np.float32)
        except (TypeError, ValueError):
            found = None
        if found is None or action.shape != (self.action_size,):
            what = "no array of numbers" if found is None else f"an action of shape {action.shape}"
            fix = f"This task needs a tensor or an array of shape ({self.action_size},)."
            raise InvalidInput(f"{type(self.agent).__name__}.act returned {what}.", fix)
        checked: Array = action
        return checked

    def call(self, observation: Tensor, explore: bool = False) -> Any:
        with torch.no_grad():
            return self.agent.act(observation, explore)

    def noiseless(self, seed: int) -> Act:
        generators = IsolatedGenerators(seed, self.device)

        def act(observations: Array) -> Array:
            with generators.in_use():
                return np.array([self.action(each, explore=False) for each in observations])

        return act


def own_policy(caller: AgentCaller, seed: int, probes: Array, info: dict[str, Any]) -> Policy:
    """A graph is kept only if it gives the agent's own actions for these observations."""
    expected = caller.noiseless(seed)(probes)
    try:
        with IsolatedGenerators(seed, caller.device).in_use():
            traced, arrays = trace(caller.call, torch.tensor(probes[0], device=caller.device))
        if not _agrees(traced, arrays, probes, expected):
            raise Untraceable("gives other actions than a trace of it does")
    except Untraceable as reason:
        if not _close(caller.noiseless(seed)(probes), expected):
            cause = "With explore false, act gave other actions when asked the same again."
            fix = "It must remember nothing then, since evaluation plays episodes side by side."
            raise InvalidInput(cause, fix) from None
        tree, arrays = state.pack(caller.agent.state_dict())
        saved = {"state": tree, "reason": str(reason)}
        return Policy(arrays, None, info, agent=saved, act=caller.noiseless(seed))
    return Policy(arrays, None, info, graph=traced)


def with_agent(policy: Policy, kind: type) -> Policy:
    """The policy, run by a new instance of the class that learned it."""
    assert policy.agent
    spec = RunSpec.stored(policy.info["spec"] | {"device": "cpu"})
    sizes = (policy.info["observation_size"], policy.arrays["action_low"].size)
    with IsolatedGenerators(spec.seed, "cpu").in_use():
        agent = kind(spec, *sizes)
        agent.load_state_dict(state.unpack(policy.agent["state"], policy.arrays, "cpu"))
    return replace(policy, act=AgentCaller(agent, sizes[1], "cpu").noiseless(spec.seed))


def _agrees(traced: graph.Graph, arrays: dict[str, Array], probes: Array, expected: Array) -> bool:
    try:
        with np.errstate(all="ignore"):
            found = np.array([graph.run(traced, arrays, each) for each in probes])
    except (TypeError, ValueError, IndexError):  # arguments that the operation's twin does not take
        return False
    return _close(found, expected)


def _close(one: Array, other: Array) -> bool:
    return one.shape == other.shape and np.allclose(one, other, 0, TOLERANCE, equal_nan=True)
