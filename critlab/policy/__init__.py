"""A trained policy as plain arrays: what evaluation runs, and what users take away."""

import functools
import json
import os
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
import safetensors
import safetensors.numpy

from critlab.errors import InvalidInput
from critlab.policy.graph import Array as Array
from critlab.policy.graph import Graph, run
from critlab.policy.observations import policy_input

# A file has the lowest format that can hold it: 1 for a built-in method's network, 2 for an agent's
# graph or state, and 3 for discrete actions, images or a memory.
FORMAT = 3
NORMALISED_BOUND = 10.0


class Actor(Protocol):
    """A user's agent, for a policy that cannot do without it."""

    def __call__(self, observations: Array) -> Array:
        """For each observation, a row of actions in [-1, 1], or with the number of a choice."""

    def reset(self) -> None:
        """Begin an episode."""


class NotFinite(InvalidInput):
    pass


def normalised(x: Array, mean: Array, variance: Array) -> Array:
    scaled: Array = (x - mean) / np.sqrt(variance + 1e-8)
    return np.clip(scaled, -NORMALISED_BOUND, NORMALISED_BOUND).astype(np.float32)


class Bounds:
    """A task's range of actions. All learning happens in [-1, 1]."""

    def __init__(self, low: Array, high: Array) -> None:
        self.low, self.high = low, high
        self._middle, self._half = (low + high) / 2, (high - low) / 2
        self._is_unit = not self._middle.any() and bool((self._half == 1).all())

    def scale(self, action: Array) -> Array:
        scaled: Array = action if self._is_unit else self._middle + self._half * action
        inside = np.minimum(np.maximum(scaled, self.low), self.high)
        return inside.astype(self.low.dtype, copy=False)


@dataclass(frozen=True)
class Policy:
    """Call it with an observation, or a batch of them, to get the noiseless action."""

    # action_low and action_high, or action_choices. A built-in method adds weight.0, bias.0 and so
    # on, and PPO observation_mean and observation_variance.
    arrays: dict[str, Array]
    # "relu" networks end in tanh; "tanh" networks (PPO's) end in a clip, or choose their largest.
    activation: Literal["relu", "tanh"] | None
    info: dict[str, Any]
    # A user's own agent has a graph or, where its `act` could not be traced, its saved state.
    # No file holds code, so the state is of use only once the user has given the class for `act`.
    graph: Graph | None = None
    agent: dict[str, Any] | None = None
    act: Actor | None = None

    @property
    def discrete(self) -> bool:
        return "action_choices" in self.arrays

    @property
    def remembers(self) -> bool:
        """Whether an action depends on the episode so far. If so, call `reset` before each."""
        return bool(self.agent and self.agent.get("remembers"))

    def reset(self) -> None:
        """Forget the episode so far. A policy with no memory needs no reset."""
        if self.act:
            self.act.reset()

    def __call__(self, observation: Any) -> Any:
        """An array, or for one observation of a task with discrete actions an int."""
        size = len(self.arrays["weight.0"]) if self.activation else self.info["observation_size"]
        layout = self.info.get("observations", {})
        x, shape = policy_input(observation, layout, size), layout.get("image", [size])
        batch = x.shape[: -len(shape)]
        actions = self.on_batch(x if self.activation else x.reshape(-1, *shape), batch)
        return int(actions) if self.discrete and not batch else actions

    def on_batch(self, x: Array, batch: tuple[int, ...] | None = None) -> Array:
        """The actions for inputs that have been checked and flattened."""
        output = self._network(x) if self.activation else self._own(x)
        if np.isnan(output).any():
            cause = "The policy's action is not a number."
            raise NotFinite(cause, "Either the observation is not finite, or the run diverged.")
        batch = x.shape[:1] if batch is None else batch
        if not self.discrete:
            return self._bounds.scale(output.reshape(*batch, *self._bounds.low.shape))
        chosen = output.argmax(-1) if self.activation else output.astype(np.int64)
        actions: Array = self.arrays["action_choices"][chosen.reshape(batch)]
        return actions

    @functools.cached_property
    def _bounds(self) -> Bounds:
        return Bounds(self.arrays["action_low"], self.arrays["action_high"])

    def _network(self, x: Array) -> Array:
        arrays = self.arrays
        if "observation_mean" in arrays:
            x = normalised(x, arrays["observation_mean"], arrays["observation_variance"])
        layer = 0
        while f"weight.{layer}" in arrays:
            if layer:
                x = np.maximum(x, 0) if self.activation == "relu" else np.tanh(x)
            x = x @ arrays[f"weight.{layer}"] + arrays[f"bias.{layer}"]
            layer += 1
        return np.tanh(x) if self.activation == "relu" else x

    def _own(self, observations: Array) -> Array:
        if self.graph:
            return np.array([run(self.graph, self.arrays, each) for each in observations])
        if not self.act:
            raise self._needs_class()
        if self.remembers and len(observations) > 1:
            cause = "This policy has a memory, so it plays one episode at a time."
            raise InvalidInput(cause, "Give one observation, and call reset() before each episode.")
        return self.act(observations)

    def _needs_class(self) -> InvalidInput:
        assert self.agent
        name = self.info["spec"]["agent"]
        cause = f"This policy needs its class, {name}, whose act {self.agent['reason']}."
        fix = "If you trust that code, give load_policy(file, agent=Class), or evaluate --code DIR."
        return InvalidInput(cause, fix)

    def to_bytes(self) -> bytes:
        header: dict[str, Any] = {"format": 1, "activation": self.activation, "info": self.info}
        if not self.activation:
            header |= {"format": 2, "graph": self.graph, "agent": self.agent}
        if self.discrete or self.remembers or "image" in self.info.get("observations", {}):
            header["format"] = 3
        return safetensors.numpy.save(self.arrays, {"critlab_policy": json.dumps(header)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            arrays, header = read_safetensors(data, "critlab_policy")
        except (safetensors.SafetensorError, KeyError) as error:
            cause = f"This is not a whole critlab policy file ({error})."
            raise InvalidInput(cause, "Download it again, with `critlab policy RUN`.") from None
        if header["format"] > FORMAT:
            raise InvalidInput("A newer critlab wrote this policy.", "Upgrade critlab.")
        own = (header.get("graph"), header.get("agent"))
        return cls(arrays, header["activation"], header["info"], *own)


def read_safetensors(data: bytes, key: str) -> tuple[dict[str, Array], Any]:
    """The arrays, and the JSON under a metadata key, which the library reads only from files."""
    arrays = safetensors.numpy.load(data)
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return arrays, json.loads(header["__metadata__"][key])


def runnable(policy: Policy, agent: type | None) -> Policy:
    """The policy, joined to its class if it needs one."""
    if not policy.agent:
        return policy
    if agent is None:
        raise policy._needs_class()
    # By name, since it loads torch, which no other policy needs.
    joined: Policy = pkgutil.resolve_name("critlab.agents.own.policies:with_agent")(policy, agent)
    return joined


def load_policy(path: str | os.PathLike[str], agent: type | None = None) -> Policy:
    """Load a downloaded policy: a callable from observation to action, in NumPy alone.

    `agent` is your own class, for a policy that says that it cannot run without it.
    """
    return runnable(Policy.from_bytes(Path(path).read_bytes()), agent)
