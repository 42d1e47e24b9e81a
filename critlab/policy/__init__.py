"""A trained policy as plain arrays: what evaluation runs, and what users take away."""

import json
import os
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import ArrayLike

from critlab.errors import InvalidInput
from critlab.policy.graph import Array as Array
from critlab.policy.graph import Graph, run

FORMAT = 2  # of an own agent's policy. A built-in method's is still of format 1.
NORMALISED_BOUND = 10.0

Act = Callable[[Array], Array]  # from a batch of observations to actions in [-1, 1]


def normalised(x: Array, mean: Array, variance: Array) -> Array:
    scaled: Array = (x - mean) / np.sqrt(variance + 1e-8)
    return np.clip(scaled, -NORMALISED_BOUND, NORMALISED_BOUND).astype(np.float32)


class Bounds:
    """A task's range of actions. All learning happens in [-1, 1]."""

    def __init__(self, low: Array, high: Array) -> None:
        self.low, self.high = low, high
        self._middle, self._half = (low + high) / 2, (high - low) / 2

    def scale(self, action: Array) -> Array:
        scaled: Array = self._middle + self._half * action
        inside = np.minimum(np.maximum(scaled, self.low), self.high)
        return inside.astype(self.low.dtype, copy=False)


def to_bounds(action: Array, low: Array, high: Array) -> Array:
    return Bounds(low, high).scale(action)


@dataclass(frozen=True)
class Policy:
    """Call it with a flat observation, or a batch of them, to get the noiseless action."""

    # action_low and action_high. A built-in method adds weight.0, bias.0 and so on, and PPO
    # observation_mean and observation_variance.
    arrays: dict[str, Array]
    # "relu" networks end in tanh; "tanh" networks (PPO's) end in a clip.
    activation: Literal["relu", "tanh"] | None
    info: dict[str, Any]
    # A user's own agent has a graph or, where its `act` could not be traced, its saved state.
    # No file holds code, so the state is of use only once the user has given the class for `act`.
    graph: Graph | None = None
    agent: dict[str, Any] | None = None
    act: Act | None = None

    def __call__(self, observation: ArrayLike) -> Array:
        x = np.asarray(observation, dtype=np.float32)
        size = len(self.arrays["weight.0"]) if self.activation else self.info["observation_size"]
        if x.shape[-1:] != (size,):
            cause = f"The policy takes observations of {size} numbers, not of shape {x.shape}."
            raise InvalidInput(cause, "Flatten them as gymnasium's FlattenObservation does.")
        action = self._network(x) if self.activation else self._own(x.reshape(-1, size))
        low, high = self.arrays["action_low"], self.arrays["action_high"]
        return to_bounds(action.reshape(*x.shape[:-1], *low.shape), low, high)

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
        if self.act:
            return self.act(observations)
        raise self._needs_class()

    def _needs_class(self) -> InvalidInput:
        assert self.agent
        name = self.info["spec"]["agent"]
        cause = f"This policy needs its class, {name}, whose act {self.agent['reason']}."
        fix = "If you trust that code, give load_policy(file, agent=Class), or evaluate --code DIR."
        return InvalidInput(cause, fix)

    def to_bytes(self) -> bytes:
        header: dict[str, Any] = {"format": 1, "activation": self.activation, "info": self.info}
        if not self.activation:
            header |= {"format": FORMAT, "graph": self.graph, "agent": self.agent}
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

    `agent` is your own class, for the rare policy that says that it cannot run without it.
    """
    return runnable(Policy.from_bytes(Path(path).read_bytes()), agent)
