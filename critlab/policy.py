"""A trained policy as plain arrays: what evaluation runs, and what users take away."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import ArrayLike, NDArray

from critlab.errors import InvalidInput

FORMAT = 1
NORMALISED_BOUND = 10.0

Array = NDArray[Any]


def normalised(x: Array, mean: Array, variance: Array) -> Array:
    scaled: Array = (x - mean) / np.sqrt(variance + 1e-8)
    return np.clip(scaled, -NORMALISED_BOUND, NORMALISED_BOUND).astype(np.float32)


def to_bounds(action: Array, low: Array, high: Array) -> Array:
    """From [-1, 1], where all learning happens, to the task's own range."""
    scaled: Array = (low + high) / 2 + (high - low) / 2 * action
    return np.minimum(np.maximum(scaled, low), high).astype(low.dtype)


@dataclass(frozen=True)
class Policy:
    """Call it with a flat observation, or a batch of them, to get the noiseless action."""

    # weight.0, bias.0, ..., action_low, action_high; PPO adds observation_mean and _variance.
    arrays: dict[str, Array]
    # "relu" networks end in tanh; "tanh" networks (PPO's) end in a clip.
    activation: Literal["relu", "tanh"]
    info: dict[str, Any]

    def __call__(self, observation: ArrayLike) -> Array:
        arrays = self.arrays
        x = np.asarray(observation, dtype=np.float32)
        size = len(arrays["weight.0"])
        if x.shape[-1:] != (size,):
            cause = f"The policy takes observations of {size} numbers, not of shape {x.shape}."
            raise InvalidInput(cause, "Flatten them as gymnasium's FlattenObservation does.")
        if "observation_mean" in arrays:
            x = normalised(x, arrays["observation_mean"], arrays["observation_variance"])
        layer = 0
        while f"weight.{layer}" in arrays:
            if layer:
                x = np.maximum(x, 0) if self.activation == "relu" else np.tanh(x)
            x = x @ arrays[f"weight.{layer}"] + arrays[f"bias.{layer}"]
            layer += 1
        low, high = arrays["action_low"], arrays["action_high"]
        action = np.tanh(x) if self.activation == "relu" else x
        return to_bounds(action.reshape(*x.shape[:-1], *low.shape), low, high)

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT, "activation": self.activation, "info": self.info}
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
        return cls(arrays, header["activation"], header["info"])


def read_safetensors(data: bytes, key: str) -> tuple[dict[str, Array], Any]:
    """The arrays, and the JSON under a metadata key, which the library reads only from files."""
    arrays = safetensors.numpy.load(data)
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return arrays, json.loads(header["__metadata__"][key])


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Load a downloaded policy: a callable from observation to action, in NumPy alone."""
    return Policy.from_bytes(Path(path).read_bytes())
