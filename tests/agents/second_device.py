"""A stand-in for a GPU: it shows that code keeps a GPU's rules, and nothing about a real one.

Its tensors say that they are on torch's `meta` device, and keep their values in a CPU tensor.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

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

    def numpy(self, *, force=False):
        if not force:
            raise TypeError("can't convert a tensor of the device to numpy")
        return self.detach().cpu().numpy()

    def __setitem__(self, index, value):
        # torch would wrap a number in a true meta tensor, which has no value.
        if not isinstance(value, torch.Tensor):
            value = self.new_full((), value)
        super().__setitem__(index, value)


# torch's pytree functions would take most of the tests' time.
def _leaves(items):
    return [x for item in items for x in (item if isinstance(item, list | tuple) else [item])]


def _mapped(function, item):
    if isinstance(item, list | tuple):
        return type(item)([_mapped(function, x) for x in item])
    return function(item) if isinstance(item, torch.Tensor) else item


def _held(tensor):
    return getattr(tensor, "held", tensor)


def _waits_for_the_host(function, tensors):
    if function is aten.index.Tensor:  # whose shape depends on values only under a mask
        return any(x.dtype is torch.bool for x in tensors[1:])
    return bool(
        {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*function.tags}
    )


def _fixed_by_a_graph(function, arguments):
    """What a replay cannot change of an operation, named by how it would differ."""
    on_device = [x.held for x in arguments if isinstance(x, OnDevice)]
    others = [x for x in arguments if not isinstance(x, OnDevice)]
    return {
        "another operation": function,
        "a new shape": [(x.shape, x.stride()) for x in on_device],
        "a tensor that has moved": [x.data_ptr() for x in on_device],
        "another number": [x.tolist() if isinstance(x, torch.Tensor) else x for x in others],
    }


class SecondDevice(TorchDispatchMode):
    """Runs the device's operations, and refuses those that CUDA would."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # or torch would load its compiler, which takes seconds

    def __init__(self):
        super().__init__()
        self.replays = 0
        self._recording = self._replaying = None

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function.overloadpacket is aten.to:  # which inference mode hands over whole
            with self:
                return function.decompose(*args, **kwargs)
        arguments = _leaves([*args, *kwargs.values()])
        tensors = [x for x in arguments if isinstance(x, torch.Tensor)]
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
        args, kwargs = _mapped(_held, args), {k: _mapped(_held, v) for k, v in kwargs.items()}
        if self._replaying is not None:
            result = self._replay(function, arguments, args, kwargs)
        elif self._recording is not None:
            if crosses or _waits_for_the_host(function, tensors):
                raise RuntimeError(f"{function} waits for the host, during a capture")
            fixed, result = _fixed_by_a_graph(function, arguments), function(*args, **kwargs)
            self._recording.append((fixed, args, kwargs, result))
        else:
            result = function(*args, **kwargs)

        if function is aten.copy_.default:
            return wrappers.get(id(result), result)
        if not lands_here:
            return result
        return _mapped(lambda x: wrappers[id(x)] if id(x) in wrappers else OnDevice(x), result)

    def _replay(self, function, arguments, args, kwargs):
        """Do the next recorded operation into its recorded memory, if it is the one asked for."""
        if not self._replaying:
            raise RuntimeError(f"a replay lacks {function}, which is another operation")
        fixed, *_, result = self._replaying.pop()
        for difference, now in _fixed_by_a_graph(function, arguments).items():
            if now != fixed[difference]:
                raise RuntimeError(f"a replay would miss {difference}, in {function}")
        fresh = function(*args, **kwargs)
        if function.is_view or function._schema.is_mutable:
            return fresh
        for old, new in zip(_leaves([result]), _leaves([fresh]), strict=True):
            if new is not None and old.data_ptr() != new.data_ptr():
                old.copy_(new)
        return result

    def capture(self, work):
        """As in a CUDA graph, a replay repeats the recorded operations on the same memory.

        A real graph goes on silently when the code would by now do something else. So this one
        asks the code again, operation by operation, and fails if it would.
        """
        recorded = self._recording = []
        try:
            outputs = work()
        finally:
            self._recording = None

        def replay():
            self.replays += 1
            left = self._replaying = recorded[::-1]
            try:
                work()
            finally:
                self._replaying = None
            if left:
                raise RuntimeError("a replay would do another operation, after the last one")
            return outputs

        return replay
