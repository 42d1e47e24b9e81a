"""What every reference algorithm has: its settings, its spaces, an encoder, and a saved state."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from critlab.agents.reference.encoders import feature_count, make_encoder
from critlab.agents.replay import Batch
from critlab.agents.spaces import Spaces
from critlab.errors import InvalidInput
from critlab.spec.algorithms import AlgorithmSpec
from critlab.spec.kinds import AgentSpec

Metrics = dict[str, Tensor | float]


class Experience(Protocol):
    """The transitions that the run has stored."""

    @property
    def steps(self) -> int: ...

    def sample(self, count: int) -> Batch: ...

    def latest(self, count: int) -> Batch: ...


class Agent(nn.Module, ABC):
    """Continuous actions lie in [-1, 1], and batches are [transitions, size].

    The actor and the critics see each observation through `observation_encoder`, as a vector of
    `observation_size` numbers. In place of a space, the constructor takes the size of a vector.
    """

    algo: ClassVar[str]

    def __init__(
        self,
        spec: AlgorithmSpec,
        observation_space: Box | int,
        action_space: Box | Discrete[Any] | int,
    ) -> None:
        super().__init__()
        spaces = Spaces.of(observation_space, action_space)
        self.spec = spec
        self.config: dict[str, Any] = dict(spec.config) if isinstance(spec, AgentSpec) else {}
        self.observation_space, self.action_space = spaces.observation, spaces.action
        self.observation_encoder = self.make_encoder(spaces.observation)
        self.observation_size = feature_count(self.observation_encoder, spaces.observation)
        self.action_size = spaces.action_size
        self.updates = 0

    def make_encoder(self, observation_space: Box) -> nn.Module:
        """A network from observations to vectors. By default a vector stays as it is."""
        return make_encoder(observation_space)

    @abstractmethod
    def act(self, observation: Tensor, explore: bool) -> Tensor:
        """The action for one observation."""

    @abstractmethod
    def learn(self, replay: Experience) -> Metrics:
        """Make the updates that are due after this step."""

    # A state dict holds modules, parameters and buffers by itself. These add the rest.

    def get_extra_state(self) -> dict[str, Any]:
        """Every attribute that is an optimiser or the like, a number, a tensor or an array."""
        state = {}
        for name, value in vars(self).items():
            if hasattr(value, "state_dict"):
                state[name] = value.state_dict()
            elif _is_numeric(value):
                state[name] = value
        return state

    def set_extra_state(self, state: dict[str, Any]) -> None:
        for name, saved in state.items():
            value = getattr(self, name, None)
            if value is not None and hasattr(value, "state_dict"):
                value.load_state_dict(saved)
            elif isinstance(value, Tensor) and value.requires_grad:  # an optimiser may hold it
                value.data = saved
            else:
                setattr(self, name, saved)


def _is_numeric(value: Any) -> bool:
    """A tuple of tensors counts too, since that is how an LSTM gives its memory."""
    if isinstance(value, tuple):
        return bool(value) and type(value) is tuple and all(map(torch.is_tensor, value))
    return isinstance(value, int | float | Tensor | np.ndarray | np.generic)


def one_number(hook: str, loss: Any) -> Tensor:
    if not (isinstance(loss, Tensor) and loss.numel() == 1):
        found = f"shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
        raise InvalidInput(f"{hook} returned {found}.", "Return one number, as a tensor.")
    return loss
