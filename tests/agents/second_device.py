"""A stand-in for a GPU: it shows that code keeps a GPU's rules, and nothing about a real one.

Its tensors say that they are on torch's `meta` device, and keep their values in a CPU tensor.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = "meta"
aten = torch.ops.aten


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=DEVICE
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        raise RuntimeError(f"{function} was called outside `with SecondDevice()`")

    def __setitem__(self, index, value):
        # torch would wrap a number in a true meta tensor, which has no value.
        if not isinstance(value, torch.Tensor):
            value = self.new_full((), value)
        super().__setitem__(index, value)


class SecondDevice(TorchDispatchMode):
    """Runs the device's operations, and refuses those that CUDA would."""

    def __init__(self):
        super().__init__()
        self.replays = 0
        self._recorded = None

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        wrappers = {id(x.held): x for x in tensors if isinstance(x, OnDevice)}
        target = kwargs.get("device")
        lands_here = target.type == DEVICE if target else bool(wrappers)
        if not wrappers and not lands_here:
            return function(*args, **kwargs)

        # A CPU tensor with no axes counts as a number.
        crosses = not lands_here or any(x.is_cpu and x.ndim for x in tensors)
        if crosses and function not in (aten._to_copy.default, aten.copy_.default):
            raise RuntimeError(f"{function} mixes the CPU with the device")
        if target:
            kwargs["device"] = torch.device("cpu")
        args, kwargs = tree_map_only(OnDevice, lambda x: x.held, (args, kwargs))
        result = function(*args, **kwargs)
        if self._recorded is not None:
            reads = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
            if crosses or reads & set(function.tags):
                raise RuntimeError(f"{function} waits for the host, during a capture")
            self._recorded.append((function, args, kwargs, result))

        if function is aten.copy_.default:
            return wrappers.get(id(result), result)
        if not lands_here:
            return result
        return tree_map_only(
            torch.Tensor, lambda x: wrappers[id(x)] if id(x) in wrappers else OnDevice(x), result
        )

    def capture(self, work):
        """As in a CUDA graph, a replay repeats only the operations, on the same memory."""
        recorded = self._recorded = []
        try:
            outputs = work()
        finally:
            self._recorded = None

        def replay():
            self.replays += 1
            with torch.utils._python_dispatch._disable_current_modes():
                for function, args, kwargs, result in recorded:
                    if function.is_view:
                        continue
                    fresh = tree_leaves(function(*args, **kwargs))
                    for old, new in zip(tree_leaves(result), fresh, strict=True):
                        if new is not old:
                            old.copy_(new)
            return outputs

        return replay
