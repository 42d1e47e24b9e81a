"""A run's Gymnasium environment: made, seeded and checked, with its faults told apart."""

import contextlib
import copy
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit
from numpy.random import mtrand

from critlab.agents.envs.making import Env, layers, make_env
from critlab.agents.importing import other_folder
from critlab.errors import CritlabError, InvalidInput, Unavailable
from critlab.spec import RunSpec, tasks
from critlab.spec.algorithms import LoopSpec
from critlab.spec.kinds import CommandSpec

DEFAULT_TIME_LIMIT = 1000

Reply = tuple[Any, Any, bool, bool, dict[str, Any]]  # of Gymnasium's `step`

_STEP = "Gymnasium's step gives (observation, reward, terminated, truncated, info)."


class TaskError(CritlabError):
    """A fault of the task, which says nothing of the method."""


class Environment:
    """Observations and actions are the environment's own.

    `folder` holds the task's code, if the working directory does not.
    """

    def __init__(self, spec: RunSpec, folder: str | None = None, render: bool = False) -> None:
        assert isinstance(spec, LoopSpec | CommandSpec)
        self.name = spec.env
        self.notices: dict[str, None] = {}  # for the run's owner, in order
        self.measures: dict[str, float] = {}  # `success_rate` and `cost` of the episode so far
        self.is_submitted = tasks.imports_code(spec.definition.model_dump())
        self._apart = _Apart(spec.seed, folder) if self.is_submitted else None
        self.env: Env = self.guarded("could not be made", self._make, spec, render)
        kinds = tuple(map(type, layers(self.env)))
        self.lacks_time_limit = not any(issubclass(each, TimeLimit) for each in kinds)
        self._steps = 0
        for kind in {NormalizeObservation, NormalizeReward}.intersection(kinds):
            self._note(
                f"{kind.__name__} keeps statistics that evaluation and checkpoints do not share, "
                "so scores do not measure what was trained. PPO normalises by itself."
            )

    def start(self, seed: int) -> Any:
        """Begin an episode, and give its first observation."""
        self.measures, self._steps = {}, 0
        reply = self.guarded("failed in reset", self._reset, seed)
        if not (isinstance(reply, tuple) and len(reply) == 2 and isinstance(reply[1], dict)):
            fix = "Gymnasium's reset gives (observation, info)."
            raise self.fault(f"gave {_described(reply)} from reset.", fix)
        return reply[0]

    def fitted(self, action: Any) -> Any:
        """An action from outside critlab, in the type and within the bounds of the action space."""
        space = self.env.action_space
        if not isinstance(space, Box | Discrete):
            return action
        try:
            found = np.asarray(action, np.float64).reshape(space.shape or ())
        except (TypeError, ValueError):
            found = np.array(np.nan)
        if isinstance(space, Box) and not np.isnan(found).any():
            return found.clip(space.low, space.high).astype(space.dtype)
        if isinstance(space, Discrete) and found % 1 == 0 and int(found) in space:
            return int(found)
        raise InvalidInput(f"{action!r:.80} is no action of {self.name}.", f"It takes {space}.")

    def advance(self, action: Any) -> Reply:
        reply: Reply = self.guarded("failed in step", self.env.step, action)
        return reply

    def read(self, reply: Reply) -> tuple[Any, float, bool, bool]:
        """The observation and the reward; whether the task terminated, and the episode ended."""
        if not (isinstance(reply, (tuple, list)) and len(reply) == 5):
            raise self.fault(f"gave {_described(reply)} from step.", _STEP)
        observation, reward, terminated, truncated, info = reply
        try:
            reward = reward.item() if isinstance(reward, np.ndarray) else reward
            finite, ended = math.isfinite(reward), bool(terminated or truncated)
            if "is_success" in info or "cost" in info:
                self._measure(info)
        except (TypeError, ValueError) as error:
            raise self.fault(f"gave a step that cannot be read: {error}.", _STEP) from None
        if not finite:
            raise self.fault(f"gave a reward of {reward}.")
        self._steps += 1
        if self.lacks_time_limit and self._steps >= DEFAULT_TIME_LIMIT and not ended:
            ended = True
            self._note(
                f"The task {self.name} has no time limit: episodes end at {DEFAULT_TIME_LIMIT} "
                "steps. `env_kwargs: {max_episode_steps: N}` sets another."
            )
        return observation, float(reward), bool(terminated), ended

    def close(self) -> None:
        with contextlib.suppress(TaskError):  # the run's results are whole by now
            self.guarded("failed in close", self.env.close)

    def fault(self, what: str, fix: str = "") -> TaskError:
        return TaskError(f"The task {self.name} {what} {fix}".strip())

    def guarded(self, what: str, call: Callable[..., Any], *arguments: Any) -> Any:
        """Run some of the task's code."""
        try:
            if self._apart is None:
                return call(*arguments)
            with self._apart:
                return call(*arguments)
        except (MemoryError, Unavailable):  # the machine's
            raise
        except CritlabError as error:
            raise self.fault(f"{what}: {error}") from None
        except (Exception, SystemExit) as error:
            fix = ""
            if isinstance(error, ImportError | gymnasium.error.DependencyNotInstalled):
                fix = f"Add the package to its `requirements`, or install it for {sys.executable}."
            elif isinstance(error, TypeError) and "argument" in str(error) and "made" in what:
                fix = "Check its `env_kwargs`, and the arguments of its wrappers."
            cause = f"{type(error).__name__}: {error}"[:1000].rstrip(".")
            raise self.fault(f"{what}: {cause}.", fix) from error

    def _make(self, spec: LoopSpec | CommandSpec, render: bool) -> Env:
        env = make_env(spec.definition, spec.task_kwargs, render)
        for name in ("observation_space", "action_space"):
            if not isinstance(getattr(env, name, None), gymnasium.Space):
                raise TaskError(f"it has no {name}. Set one from gymnasium.spaces in __init__.")
            for layer in layers(env) if self._apart else ():
                # A space has a generator, and instances may share a space that their class holds.
                with contextlib.suppress(AttributeError):
                    setattr(layer, name, copy.deepcopy(getattr(layer, name)))
        return env

    def _reset(self, seed: int) -> Any:
        if self._apart:  # whichever generator it draws from, and even if it ignores the seed
            seed_global_generators(seed)
            self.env.unwrapped.np_random = np.random.default_rng(seed)
            for layer in layers(self.env):
                layer.action_space.seed(seed + 1)
                layer.observation_space.seed(seed + 2)
        return self.env.reset(seed=seed)

    def _measure(self, info: dict[str, Any]) -> None:
        """An episode's success is the last that it reports, and its cost is the sum."""
        for key, name in (("is_success", "success_rate"), ("cost", "cost")):
            if (value := info.get(key)) is None:
                continue
            try:
                number = float(np.asarray(value, np.float64).item())
            except (TypeError, ValueError):
                self._note(f"info[{key!r}] of {self.name} is not one number, so it is not logged.")
                continue
            if not math.isfinite(number):
                raise self.fault(f"gave an info[{key!r}] of {number}.")
            self.measures[name] = number + (self.measures.get(name, 0.0) if key == "cost" else 0.0)

    def _note(self, text: str) -> None:
        self.notices[text] = None


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


class _Apart:
    """Within it, a user's task has its own code, and its own global generators.

    So neither the agent nor an episode that is played beside it changes what it draws.
    """

    def __init__(self, seed: int, folder: str | None) -> None:
        elsewhere = folder and Path(folder).resolve() != Path.cwd()
        self._folder = other_folder(Path(folder).resolve()) if folder and elsewhere else None
        self._python = random.Random(seed).getstate()
        self._numpy: Any = np.random.MT19937(seed)

    def __enter__(self) -> None:
        self._swap_generators()
        if self._folder:
            self._folder.__enter__()

    def __exit__(self, *_: object) -> None:
        if self._folder:
            self._folder.__exit__()
        self._swap_generators()

    def _swap_generators(self) -> None:
        python, numpy = random.getstate(), mtrand.get_bit_generator()
        random.setstate(self._python)
        mtrand.set_bit_generator(self._numpy)
        self._python, self._numpy = python, numpy


def _described(reply: Any) -> str:
    return f"{len(reply)} values" if isinstance(reply, tuple) else f"one {type(reply).__name__}"
