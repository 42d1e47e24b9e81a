"""What the training loop needs of an algorithm."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor

from critlab.agents.replay import Transition, make_replay
from critlab.agents.spaces import Spaces
from critlab.agents.streams import Streams
from critlab.policy import Array, Policy
from critlab.spec.algorithms import LoopSpec

Diagnostics = dict[str, Tensor]  # metric name -> one value per seed
Spec = TypeVar("Spec", bound=LoopSpec)


@dataclass(frozen=True)
class Setup:
    """A spec, with all that depends on the task or the machine worked out."""

    spec: LoopSpec
    seeds: Sequence[int]
    spaces: Spaces
    hidden: Sequence[int] = ()  # of a method that has that setting
    updates_per_step: float = 0  # likewise
    device: str = "cpu"
    dtype: torch.dtype = torch.float32

    @functools.cached_property
    def observation_size(self) -> int:
        return self.spaces.observation_size

    @functools.cached_property
    def action_size(self) -> int:
        return self.spaces.action_size

    def spec_as(self, kind: type[Spec]) -> Spec:
        """The spec, for a learner that needs the settings of this class."""
        assert isinstance(self.spec, kind)
        return self.spec

    def tensor(self, array: Array) -> Tensor:
        dtype = self.dtype if array.dtype.kind == "f" else None
        return torch.from_numpy(array).to(self.device, dtype, non_blocking=True)


class BaseLearner(ABC):
    """Trains one agent per seed, side by side. Arrays and tensors lead with the axis of seeds."""

    activation: ClassVar[Literal["relu", "tanh"] | None] = None  # of a built-in's networks

    def __init__(self, setup: Setup, capacity: int) -> None:
        self.setup = setup
        self.spec = setup.spec
        self.streams = Streams(setup.seeds)
        like = torch.empty(0, device=setup.device, dtype=setup.dtype)
        self.replay = make_replay(len(setup.seeds), capacity, setup.spaces, like)
        self.updates = 0
        self.notices: list[str] = []

    def random_actions(self) -> Array:
        """Those of the warm-up."""
        size = self.setup.action_size
        uniform = self.streams.draw("warmup", lambda each: each.uniform(-1, 1, size))
        return uniform.astype(np.float32)

    @abstractmethod
    def act(self, observation: Array) -> Array:
        """Exploring actions. The task clips them to [-1, 1]. A discrete one is a row of one."""

    def begin_episode(self, member: int) -> None:  # noqa: B027 (few learners have a memory)
        """One seed's next action is the first of an episode."""

    @abstractmethod
    def learn(self, transition: Transition) -> list[Diagnostics]:
        """Store the transition, and make the updates that are due."""

    @abstractmethod
    def export_policy(self, member: int, info: dict[str, Any]) -> Policy:
        """One seed's noiseless policy as it is now, without the task's bounds."""

    @abstractmethod
    def save(self, member: int) -> tuple[dict[str, Array], dict[str, Any]]:
        """What one seed has learned, as arrays and JSON values."""

    @abstractmethod
    def restore(self, member: int, arrays: dict[str, Array], values: dict[str, Any]) -> None:
        """Take back what `save` gave."""

    @abstractmethod
    def parameter_counts(self) -> dict[str, int]:
        """Trainable parameters of one seed, by network."""


class Learner(BaseLearner):
    """A built-in method, whose whole state is a few tensors that stack the seeds."""

    @abstractmethod
    def policy_arrays(self, member: int) -> dict[str, Array]:
        """A copy of one seed's noiseless policy, named as `Policy` has them."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """Every live tensor that learning changes. Scalars are shared between the seeds."""

    def export_policy(self, member: int, info: dict[str, Any]) -> Policy:
        return Policy(self.policy_arrays(member), self.activation, info)

    def save(self, member: int) -> tuple[dict[str, Array], dict[str, Any]]:
        return {name: part.cpu().numpy() for name, part in self._state_of(member).items()}, {}

    def restore(self, member: int, arrays: dict[str, Array], values: dict[str, Any]) -> None:
        for name, part in self._state_of(member).items():
            part.copy_(torch.from_numpy(arrays[name]))

    def _state_of(self, member: int) -> dict[str, Tensor]:
        seeds = len(self.setup.seeds)
        return {
            name: tensor.view(seeds, -1)[member] if tensor.ndim else tensor
            for name, tensor in self.state().items()
        }

    def parameter_counts(self) -> dict[str, int]:
        state = self.state()
        trained = [name for name in state if f"{name}.adam_steps" in state]
        return {name: state[name].numel() // len(self.setup.seeds) for name in trained}


def layer_arrays(weights: Sequence[Tensor], biases: Sequence[Tensor]) -> dict[str, Array]:
    named = {f"weight.{i}": weight for i, weight in enumerate(weights)}
    named |= {f"bias.{i}": bias.flatten() for i, bias in enumerate(biases)}
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in named.items()}
