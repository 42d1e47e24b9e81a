"""A state dict as named arrays and a tree of JSON values, so that nothing is pickled."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from critlab.errors import InvalidInput
from critlab.policy import Array


def pack(state: Any, prefix: str = "agent") -> tuple[Any, dict[str, Array]]:
    """The tree, and copies of the arrays that it names."""
    arrays: dict[str, Array] = {}

    def stored(array: Array) -> str:
        arrays[name := f"{prefix}.{len(arrays)}"] = np.array(array, order="C")
        return name

    def packed(value: Any, where: str) -> Any:
        if isinstance(value, Tensor):
            plain = value.float() if value.dtype == torch.bfloat16 else value  # NumPy has none
            dtype = str(value.dtype).removeprefix("torch.")
            return {"tensor": [stored(plain.numpy(force=True)), dtype, value.is_cpu]}
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            return {"array" if isinstance(value, np.ndarray) else "scalar": stored(np.array(value))}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, Mapping):
            pairs = [[packed(k, where), packed(v, f"{where}[{k!r}]")] for k, v in value.items()]
            return {"dict": pairs}
        if isinstance(value, list | tuple | deque):
            items = [packed(each, f"{where}[{i}]") for i, each in enumerate(value)]
            if isinstance(value, deque):
                return {"deque": [items, value.maxlen]}
            return {"list" if isinstance(value, list) else "tuple": items}
        cause = f"{where} is of type {type(value).__name__}, which a checkpoint cannot hold."
        fix = "Give tensors, arrays, numbers and text, in dicts and lists. Nothing is pickled."
        raise InvalidInput(cause, fix)

    return packed(state, "state_dict()"), arrays


def unpack(tree: Any, arrays: Mapping[str, Array], device: str) -> Any:
    """Tensors that were on a GPU go to `device`."""

    def unpacked(node: Any) -> Any:
        match node:
            case {"tensor": [name, dtype, on_cpu]}:
                tensor = torch.from_numpy(arrays[name].copy()).to("cpu" if on_cpu else device)
                return tensor.bfloat16() if dtype == "bfloat16" else tensor
            case {"array": name}:
                return arrays[name].copy()
            case {"scalar": name}:
                return arrays[name][()]
            case {"dict": pairs}:
                return {unpacked(key): unpacked(value) for key, value in pairs}
            case {"list": items}:
                return list(map(unpacked, items))
            case {"tuple": items}:
                return tuple(map(unpacked, items))
            case {"deque": [items, maxlen]}:
                return deque(map(unpacked, items), maxlen)
        return node

    return unpacked(tree)
