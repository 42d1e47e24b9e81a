"""L_critic: the loss that the critics give the actor. Each algorithm has its own."""

from typing import NamedTuple, Protocol

from torch import Tensor

from critlab.agents.fused.mlp import Mlp


class Objective(Protocol):
    """The loss on one batch of states, as a function of the actor network's output."""

    @property
    def observation(self) -> Tensor: ...

    def loss(self, output: Tensor) -> Tensor:
        """One value per seed."""

    def loss_and_gradient(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """That, and its gradient with respect to the output."""


class ActorPass(NamedTuple):
    loss: Tensor
    activations: list[Tensor]


def actor_gradient(actor: Mlp, objective: Objective, out: Mlp) -> ActorPass:
    """Write ∇φ L_critic into `out`."""
    activations = actor.forward(objective.observation)
    loss, delta = objective.loss_and_gradient(activations[-1])
    out.write_gradient(activations, actor.backward(activations, delta))
    return ActorPass(loss, activations)
