"""Watches one call of a policy, and writes down what it did to the observation as a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from critlab.policy import Array
from critlab.policy.graph import OPERATIONS, Graph, Step

_PLACEMENT_ARGUMENTS = ("device", "layout", "memory_format", "pin_memory", "non_blocking")
_EXITS = (Tensor.numpy, Tensor.tolist, Tensor.__array__, Tensor.__dlpack__)


class Untraceable(Exception):
    """Says what `act` does that a graph cannot."""


def trace(act: Callable[[Tensor], Any], observation: Tensor) -> tuple[Graph, dict[str, Array]]:
    """The graph, and its constants: copies of the weights, and of all else that the call read."""
    recorder = _Recorder(observation)
    with sdpa_kernel(SDPBackend.MATH), _Exits() as exits, recorder:
        action = act(observation)
    for tensor, result in exits.seen:
        if result is action:
            action = tensor
        elif recorder.is_derived(tensor):
            raise Untraceable("computes outside torch")
    if recorder.obstacle:
        raise Untraceable(recorder.obstacle)
    if id(action) not in recorder.numbers:
        raise Untraceable("does not compute its action from the observation")
    return Graph(steps=recorder.steps, action=recorder.numbers[id(action)]), recorder.arrays


class _Recorder(TorchDispatchMode):
    """Records the operations that depend on the observation. The rest become constants."""

    def __init__(self, observation: Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.steps: list[Step] = []
        self.arrays: dict[str, Array] = {}
        self.obstacle: str | None = None
        self.numbers = {id(observation): 0}
        self._values = [observation]  # also keeps each alive, so that its id stays its own

    def is_derived(self, value: Any) -> bool:
        if isinstance(value, list | tuple):
            return any(map(self.is_derived, value))
        return isinstance(value, Tensor) and any(_same_memory(value, x) for x in self._values)

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if self.obstacle or not self.is_derived([args, list(kwargs.values())]):
            return func(*args, **kwargs)
        name = func.overloadpacket.__name__
        in_place = name.endswith("_") and torch.Tag.inplace_view not in func.tags
        step = Step(
            operation=name.removesuffix("_"),
            args=self._written(args),
            kwargs={
                k: self._written(v) for k, v in kwargs.items() if k not in _PLACEMENT_ARGUMENTS
            },
            in_place=in_place,
        )
        if name == "_local_scalar_dense":
            self.obstacle = "computes outside torch"
        elif step["operation"] not in OPERATIONS or (in_place and not self.is_derived(args[0])):
            self.obstacle = f"uses torch's {name}"
        self.steps.append(step)
        result = func(*args, **kwargs)
        if not in_place:
            for each in result if isinstance(result, list | tuple) else [result]:
                self.numbers[id(each)] = len(self._values)
                self._values.append(each)
        return result

    def _written(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [self._written(each) for each in argument]
        if not isinstance(argument, Tensor):
            plain = argument is None or isinstance(argument, int | float | str)
            return argument if plain else str(argument).removeprefix("torch.")
        if id(argument) in self.numbers:
            return {"value": self.numbers[id(argument)]}
        if self.is_derived(argument) or argument.dtype == torch.bfloat16:
            self.obstacle = "uses a tensor's .data, or bfloat16"
            return None
        name = f"constant.{len(self.arrays)}"
        self.arrays[name] = np.array(argument.numpy(force=True), order="C")
        return {"array": name}


class _Exits(TorchFunctionMode):
    """Notes each tensor that leaves torch, where the recorder cannot follow it."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[tuple[Tensor, Any]] = []

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in _EXITS:
            self.seen.append((args[0], result))
        return result


def _same_memory(one: Tensor, other: Tensor) -> bool:
    address = one.untyped_storage().data_ptr()
    return one is other or 0 != address == other.untyped_storage().data_ptr()
