"""From an observation as the task gives it to a policy's input, without Gymnasium."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from critlab.errors import InvalidInput
from critlab.policy.graph import Array

# Describes an observation space, as one of {image: shape, bytes}, {numbers: shape},
# {choices, first}, {parts: [[key, layout]]} and {other: name}.
Layout = dict[str, Any]

_FLATTEN = "Give it as the task does, or flattened as gymnasium's FlattenObservation does."


def policy_input(observation: Any, layout: Layout, size: int) -> Array:
    """One input, or a batch. Observations that are flat already pass as they are."""
    if "image" in layout:
        return _image(np.asarray(observation), tuple(layout["image"]), layout["bytes"])
    try:
        if _is_raw(observation, layout, size):
            observation = _flattened(observation, layout)
        flat = np.asarray(observation, dtype=np.float32)
    except (TypeError, ValueError, LookupError) as error:
        cause = f"This is no observation of the policy's task ({error!r})."
        raise InvalidInput(cause, _FLATTEN) from None
    if flat.shape[-1:] != (size,):
        cause = f"The policy takes observations of {size} numbers, not of shape {flat.shape}."
        raise InvalidInput(cause, _FLATTEN)
    return flat


def _is_raw(observation: Any, layout: Layout, size: int) -> bool:
    if "parts" in layout:
        return isinstance(observation, Mapping | tuple)
    if "choices" in layout:  # a flat one has a single 1 for each choice
        found = np.asarray(observation)
        one_hot = found.shape[-1:] == (size,) and np.isin(found, (0, 1)).all()
        return not (one_hot and (found.sum(-1) == np.size(layout["choices"])).all())
    return len(layout.get("numbers", [0])) != 1 and np.shape(observation)[-1:] != (size,)


def _flattened(observation: Any, layout: Layout) -> Array:
    if "parts" in layout:
        return np.concatenate([_flattened(observation[k], part) for k, part in layout["parts"]], -1)
    if "other" in layout:
        raise ValueError(f"only Gymnasium can flatten a {layout['other']}")
    found = np.asarray(observation)
    shape = tuple(layout["numbers"]) if "numbers" in layout else np.shape(layout["choices"])
    batch = found.shape[: found.ndim - len(shape)]
    if found.shape != (*batch, *shape):
        raise ValueError(f"shape {found.shape} in place of {shape}")
    if "numbers" in layout:
        return found.reshape(*batch, -1)
    chosen = (found - layout["first"]).reshape(*batch, -1)
    rows = [chosen[..., [i]] == np.arange(n) for i, n in enumerate(np.ravel(layout["choices"]))]
    if not all(row.any(-1).all() for row in rows):
        raise ValueError(f"{observation} is none of the choices")
    return np.concatenate(rows, -1)


def _image(found: Array, shape: tuple[int, ...], in_bytes: bool) -> Array:
    if found.shape[-len(shape) :] != shape:
        cause = f"The policy takes images of shape {shape}, not {found.shape}."
        raise InvalidInput(cause, "Give them as the task does, with its wrappers.")
    if in_bytes and found.dtype.kind not in "ui":
        cause = f"The policy takes images of whole numbers from 0 to 255, not of {found.dtype}."
        raise InvalidInput(cause, "Give them as the task does. The agent scales them itself.")
    return found.astype(np.uint8 if in_bytes else np.float32, copy=False)
