"""A Gymnasium environment, checked and reduced to flat observations."""

import importlib
import logging
import math
from collections.abc import Iterable
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from critlab.errors import InvalidInput
from critlab.policy import Array
from critlab.spec import RunSpec

log = logging.getLogger(__name__)

DEFAULT_TIME_LIMIT = 1000

Reply = tuple[Any, Any, bool, bool, dict[str, Any]]  # of Gymnasium's `step`


class TaskError(Exception):
    pass


def load_modules(modules: Iterable[str]) -> None:
    """Import the operator's modules, which register their tasks."""
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            fix = "Install it, or put its folder on PYTHONPATH."
            cause = f"{module} cannot be imported: {error}."
            raise InvalidInput(cause, fix, field="CRITLAB_ENV_MODULES") from error


def is_finite(flat: Array) -> bool:
    """Of a few float32 numbers, whose sum in Python cannot overflow and is quicker than NumPy."""
    return math.isfinite(sum(flat.tolist()))


class Task:
    def __init__(self, spec: RunSpec, **rendering: Any) -> None:
        # With no handler, MuJoCo writes MUJOCO_LOG.TXT into the working directory.
        mujoco.set_mju_user_warning(lambda text: log.debug("MuJoCo: %s", text))
        self.name = spec.env
        self.env = _make(spec.env, spec.env_kwargs | rendering)
        self.low, self.high = _action_bounds(spec.env, self.env.action_space)
        _check_observations(spec.env, self.env.observation_space)
        self.observation_size = spaces.flatdim(self.env.observation_space)
        self.action_size = self.low.size
        self._flat = isinstance(self.env.observation_space, spaces.Box)
        self.lacks_time_limit = not (self.env.spec and self.env.spec.max_episode_steps)
        if self.lacks_time_limit:
            self.env = gymnasium.wrappers.TimeLimit(self.env, DEFAULT_TIME_LIMIT)

    def reset(self, seed: int) -> Array:
        return self._flattened(self.env.reset(seed=seed)[0])

    def step(self, action: Array) -> tuple[Array, float, bool, bool]:
        return self.checked(self.env.step(action))

    def checked(self, reply: Reply) -> tuple[Array, float, bool, bool]:
        """The observation and the reward; whether the task terminated, and the episode ended."""
        observation, reward, terminated, truncated, _ = reply
        if not math.isfinite(reward):
            raise TaskError(f"{self.name} gave a reward of {reward}.")
        ended = bool(terminated or truncated)
        return self._flattened(observation), float(reward), bool(terminated), ended

    def close(self) -> None:
        self.env.close()

    def _flattened(self, observation: Any) -> Array:
        if not self._flat:
            observation = spaces.flatten(self.env.observation_space, observation)
        flat = np.array(observation, dtype=np.float32).ravel()
        if not is_finite(flat):
            raise TaskError(f"{self.name} gave an observation that is not finite.")
        return flat


def _make(name: str, kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(name, disable_env_checker=True, **kwargs)
    except gymnasium.error.Error as error:
        fix = "For a task of your own, name its module in CRITLAB_ENV_MODULES."
        raise InvalidInput(str(error), fix, field="env") from error
    except TypeError as error:
        fix = f"Check the arguments of {name}."
        raise InvalidInput(f"{error}.", fix, field="env_kwargs") from error


def _action_bounds(name: str, space: gymnasium.Space[Any]) -> tuple[Array, Array]:
    if not isinstance(space, spaces.Box) or space.low.dtype.kind != "f":
        raise InvalidInput(f"{name} has actions {space}; critlab needs continuous actions.")
    if not space.is_bounded():
        raise InvalidInput(f"{name} has unbounded actions.", "Give its action space finite bounds.")
    return space.low, space.high


def _check_observations(name: str, space: gymnasium.Space[Any]) -> None:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            _check_observations(name, part)
    elif isinstance(space, spaces.Box) and len(space.shape) >= (
        2 if space.dtype == np.uint8 else 3
    ):
        cause = f"{name} has image observations, and critlab's networks take vectors."
        raise InvalidInput(cause, "Wrap the task so that it gives features.")
    elif not space.is_np_flattenable:
        raise InvalidInput(f"{name} has observations of no fixed size: {space}.")
