"""L_critic: the loss that the critics give the actor. Each algorithm has its own."""

from typing import Protocol

from critlab.agents.arrays import Values, values
from critlab.agents.fused.mlp import Gradient, Mlp, Pass


class Objective(Protocol):
    """The loss on one batch of states, as a function of the actor network's output."""

    @property
    def observation(self) -> Values: ...

    def loss(self, output: Values) -> Values:
        """One value per seed."""

    def loss_and_gradient(self, output: Values) -> tuple[Values, Values]:
        """That, and its gradient with respect to the output."""


class ActorPass(Pass):
    def __init__(self, actor: Mlp, batch: int, gradient: Mlp) -> None:
        super().__init__(actor, batch)
        self._gradient = Gradient(self, gradient)
        self._delta = values(self._gradient.delta)

    def loss_and_gradient(self, objective: Objective) -> Values:
        """Return L_critic, and write ∇φ L_critic into the gradient."""
        loss, delta = objective.loss_and_gradient(self(objective.observation))
        self._delta[...] = delta
        self._gradient.write()
        return loss
