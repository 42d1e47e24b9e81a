"""Adam for a network of an off-policy learner, and the target network that follows it."""

import struct

from torch import Tensor

from critlab.agents.adam import BETA1, BETA2, Adam
from critlab.agents.fused.kernel import kernel_for

_ADAM = struct.Struct("7q6d")  # the C file's `Adam`


class Optimiser(Adam):
    """Its gradient is always in the same tensor, so the kernel is told of them all once."""

    def __init__(
        self,
        parameters: Tensor,
        gradient: Tensor,
        lr: float,
        *,
        weight_decay: float = 0.0,
        target: Tensor | None = None,
        tau: float = 0.0,
    ) -> None:
        super().__init__(parameters, lr, weight_decay=weight_decay)
        self._gradient, self._target, self._tau = gradient, target, tau
        self._kernel = kernel_for(parameters)
        if self._kernel:
            tensors = [parameters, gradient, self.mean, self.square, self.steps, target]
            assert all(each is None or each.is_contiguous() for each in tensors)
            places = (0 if each is None else each.data_ptr() for each in tensors)
            numbers = lr, BETA1, BETA2, self.eps, weight_decay, tau
            self._described = _ADAM.pack(*places, parameters.numel(), *numbers)

    def descend(self, move_target: bool = True) -> None:
        target = self._target if move_target else None
        if self._kernel:
            self._kernel.adam(self._described, target is not None)
            return
        self.step(self._gradient)
        if target is not None:
            target.lerp_(self.parameters, self._tau)
