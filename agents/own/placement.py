"""Where an agent's tensors belong, when a run that began on a CPU goes on on a GPU."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor


def moved_from_cpu(saved: Any, fresh: Any, device: str) -> Any:
    """The saved state, with each tensor where the new agent's state has its counterpart.

    A tensor that a new agent has yet to make goes to the device, unless the agent keeps all that
    it has on the CPU.
    """
    known = [tensor for tensor in _tensors(fresh) if _is_data(tensor)]
    uses_device = not known or not all(tensor.is_cpu for tensor in known)

    def placed(value: Any, model: Any) -> Any:
        if isinstance(value, Tensor):
            if isinstance(model, Tensor):
                return value.to(model.device)
            return value.to(device) if uses_device and _is_data(value) else value
        if isinstance(value, Mapping):
            models = model if isinstance(model, Mapping) else {}
            return {key: placed(each, models.get(key)) for key, each in value.items()}
        if isinstance(value, list | tuple | deque):
            like = list(model) if isinstance(model, list | tuple | deque) and model else [None]
            items = [placed(each, like[min(i, len(like) - 1)]) for i, each in enumerate(value)]
            return deque(items, value.maxlen) if isinstance(value, deque) else type(value)(items)
        return value

    return placed(saved, fresh)


def _is_data(tensor: Tensor) -> bool:
    """torch wants a generator's state on the CPU, and takes a single number from anywhere."""
    return tensor.ndim > 0 and not (tensor.dtype == torch.uint8 and tensor.ndim == 1)


def _tensors(state: Any) -> Iterator[Tensor]:
    if isinstance(state, Tensor):
        yield state
    elif isinstance(state, Mapping | list | tuple | deque):
        for each in state.values() if isinstance(state, Mapping) else state:
            yield from _tensors(each)
