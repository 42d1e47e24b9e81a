"""An environment as a learner sees it: flat or image observations, and actions from its policy."""

import importlib
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from critlab.agents.envs.environment import Environment, Reply
from critlab.agents.envs.environment import TaskError as TaskError
from critlab.agents.spaces import Spaces
from critlab.errors import InvalidInput
from critlab.policy import Array, Bounds
from critlab.policy.observations import Layout
from critlab.spec import RunSpec

Space = gymnasium.Space[Any]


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


class Task(Environment):
    def __init__(self, spec: RunSpec, folder: str | None = None, render: bool = False) -> None:
        super().__init__(spec, folder, render)
        self._space, actions = self.env.observation_space, self.env.action_space
        self.spaces = Spaces.of(self._seen_observations(), self._seen_actions())
        self.layout = _layout(self._space)
        self._bounds = (
            Bounds(actions.low, actions.high) if isinstance(actions, spaces.Box) else None
        )
        self._first_action = int(actions.start) if isinstance(actions, spaces.Discrete) else 0
        self._images, self._shape = self.spaces.images, self.spaces.observation.shape
        self._is_box = isinstance(self._space, spaces.Box)

    @property
    def action_arrays(self) -> dict[str, Array]:
        """What a policy needs in order to give the environment's own actions."""
        if self._bounds:
            return {"action_low": self._bounds.low, "action_high": self._bounds.high}
        return {"action_choices": self._first_action + np.arange(self.spaces.action_size)}

    def own_action(self, action: Array) -> Any:
        """The environment's action, for a learner's."""
        if self._bounds:
            return self._bounds.scale(action.reshape(self._bounds.low.shape))
        return self._first_action + int(action[0])

    def reset(self, seed: int) -> Array:
        return self._seen(self.start(seed))

    def step(self, action: Any) -> tuple[Array, float, bool, bool]:
        """`action` is the environment's own."""
        return self.checked(self.advance(action))

    def checked(self, reply: Reply) -> tuple[Array, float, bool, bool]:
        observation, reward, terminated, ended = self.read(reply)
        return self._seen(observation), reward, terminated, ended

    def _seen(self, observation: Any) -> Array:
        """A copy, since an environment may write each observation into the same array."""
        try:
            if self._images:
                found = np.asarray(observation).astype(
                    self.spaces.observation.dtype, casting="same_kind"
                )
            else:
                flat = observation if self._is_box else spaces.flatten(self._space, observation)
                found = np.array(flat, dtype=np.float32).ravel()
        except (TypeError, ValueError, LookupError, AssertionError) as error:
            cause = f"gave an observation that does not fit its space, {self._space}: {error}."
            raise self.fault(cause) from None
        if found.shape != self._shape:
            shape = np.shape(observation) if self._is_box else found.shape
            raise self.fault(
                f"gave an observation of shape {shape}, but its space is {self._space}."
            )
        if not (self._has_finite_pixels(found) if self._images else is_finite(found)):
            raise self.fault("gave an observation that is not finite.")
        return found

    def _has_finite_pixels(self, image: Array) -> bool:
        return image.dtype == np.uint8 or bool(np.isfinite(image).all())

    def _seen_observations(self) -> spaces.Box:
        space = self._space
        if isinstance(space, spaces.Box) and _is_image(space):
            if len(space.shape) > 4:
                raise self.fault(f"has images of shape {space.shape}.", "Give at most four axes.")
            return space if space.dtype == np.uint8 else _in_float32(space)
        if any(map(_is_image, _leaves(space))):
            fix = "Give it a wrapper that picks the image, or the rest."
            raise self.fault("has image observations inside a Dict or a Tuple.", fix)
        flat = spaces.flatten_space(space) if space.is_np_flattenable else None
        if not isinstance(flat, spaces.Box):
            raise self.fault(f"has observations of no fixed size: {space}.")
        return _in_float32(flat)

    def _seen_actions(self) -> spaces.Discrete[Any] | int:
        space = self.env.action_space
        if isinstance(space, spaces.Discrete):
            return spaces.Discrete(space.n)
        if not isinstance(space, spaces.Box) or space.low.dtype.kind != "f":
            fix = "Give it a wrapper whose actions are Discrete, or a Box of floats."
            raise self.fault(f"has the actions {space}, which no learner takes.", fix)
        if not space.is_bounded():
            raise self.fault("has unbounded actions.", "Give its action space finite bounds.")
        return int(space.low.size)


def actions_for(tasks: Sequence[Task]) -> Callable[[Array], Any]:
    """A function from a row of a learner's actions for each task, to each task's own action."""
    if tasks[0].spaces.discrete:
        return lambda rows: [task.own_action(row) for task, row in zip(tasks, rows, strict=True)]
    ends = [[task.action_arrays[end] for task in tasks] for end in ("action_low", "action_high")]
    bounds = Bounds(*map(np.array, ends))
    return lambda rows: bounds.scale(rows.reshape(bounds.low.shape))


def _is_image(space: Space) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) >= (
        2 if space.dtype == np.uint8 else 3
    )


def _in_float32(box: spaces.Box) -> spaces.Box:
    with np.errstate(over="ignore"):
        return spaces.Box(box.low.astype(np.float32), box.high.astype(np.float32))


def _leaves(space: Space) -> list[Space]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [space]
    parts = space.values() if isinstance(space, spaces.Dict) else space
    return [leaf for part in parts for leaf in _leaves(part)]


def _layout(space: Space) -> Layout:
    """How `spaces.flatten` lays out an observation, for a policy that runs without Gymnasium."""
    match space:
        case spaces.Box() if _is_image(space):
            return {"image": list(space.shape), "bytes": bool(space.dtype == np.uint8)}
        case spaces.Box() | spaces.MultiBinary():
            return {"numbers": list(space.shape)}
        case spaces.Discrete():
            return {"choices": int(space.n), "first": int(space.start)}
        case spaces.MultiDiscrete():
            return {"choices": space.nvec.tolist(), "first": space.start.tolist()}
        case spaces.Dict() if all(isinstance(key, str | int) for key in space):
            return {"parts": [[key, _layout(part)] for key, part in space.items()]}
        case spaces.Tuple():
            return {"parts": [[place, _layout(part)] for place, part in enumerate(space)]}
    return {"other": type(space).__name__}
