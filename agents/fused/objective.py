"""L_critic: the loss that the critics give the actor. Each algorithm has its own."""

from typing import Protocol

from torch import Tensor

from critlab.agents.fused.mlp import Gradient, Mlp, Pass


class Objective(Protocol):
    """The loss on one batch of states, as a function of the actor network's output."""

    @property
    def observation(self) -> Tensor: ...

    def loss(self, output: Tensor) -> Tensor:
        """One value per seed."""

    def loss_and_gradient(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """That, and its gradient with respect to the output."""


class ActorPass(Pass):
    def __init__(self, actor: Mlp, batch: int, gradient: Mlp) -> None:
        super().__init__(actor, batch)
        self._gradient = Gradient(self, gradient)

    def loss_and_gradient(self, objective: Objective) -> Tensor:
        """Return L_critic, and write ∇φ L_critic into the gradient."""
        loss, delta = objective.loss_and_gradient(self(objective.observation))
        self._gradient.delta.copy_(delta)
        self._gradient.write()
        return loss
