"""From a task's definition to a Gymnasium environment."""

import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import mujoco

from critlab.agents.importing import import_source
from critlab.errors import InvalidInput, suggestion
from critlab.spec.tasks import Task, is_reference, wrapper_parts

log = logging.getLogger(__name__)

Env = gymnasium.Env[Any, Any]


def make_env(task: Task, kwargs: dict[str, Any], render: bool) -> Env:
    """The files that it names are found from the working directory."""
    # With no handler, MuJoCo writes MUJOCO_LOG.TXT into the working directory.
    mujoco.set_mju_user_warning(lambda text: log.debug("MuJoCo: %s", text))
    wrappers = [(_wrapper(name), name, more) for name, more in map(wrapper_parts, task.wrappers)]
    env = _checked(task.env, _unwrapped(task.env, kwargs, render))
    for wrap, name, more in wrappers:
        env = _checked(name, wrap(env, **more))
    return env


def layers(env: Env) -> list[Env]:
    """Its wrappers, from the outermost in, and then the bare environment."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _unwrapped(env: str, kwargs: dict[str, Any], render: bool) -> Any:
    if not is_reference(env):
        return _registered(env, kwargs, render)
    source, _, name = env.rpartition(":")
    module = _module(source)
    if callable(factory := getattr(module, name, None)):
        return _from_factory(factory, kwargs, render)
    if name.isidentifier() and name not in {spec.name for spec in gymnasium.registry.values()}:
        raise _lacking(module, source, name)
    return _registered(name, kwargs, render)


def _registered(name: str, kwargs: dict[str, Any], render: bool) -> Env:
    rendering: dict[str, Any] = {"render_mode": "rgb_array"} if render else {}
    try:
        return gymnasium.make(name, disable_env_checker=True, **kwargs | rendering)
    except gymnasium.error.UnregisteredEnv as error:
        fix = "If a package or a file registers it, write the task as module:Id-v0."
        raise InvalidInput(str(error), fix) from None


def _from_factory(factory: Callable[..., Any], kwargs: dict[str, Any], render: bool) -> Any:
    """It gets `max_episode_steps` and `render_mode` only if it names them."""
    takes, kwargs = inspect.signature(factory).parameters, dict(kwargs)
    limit = None if "max_episode_steps" in takes else kwargs.pop("max_episode_steps", None)
    if render and "render_mode" in takes:
        kwargs["render_mode"] = "rgb_array"
    env = factory(**kwargs)
    if not isinstance(env, gymnasium.Env):
        return env
    if render and env.unwrapped.render_mode is None:
        env.unwrapped.render_mode = "rgb_array"
    return _with_limit(env, limit) if limit else env


def _with_limit(env: Env, steps: int) -> Env:
    """The new limit replaces any that the factory set, which might be the shorter."""
    limits = [each for each in layers(env) if isinstance(each, gymnasium.wrappers.TimeLimit)]
    for each in limits:
        each._max_episode_steps = steps
    return env if limits else gymnasium.wrappers.TimeLimit(env, steps)


def _wrapper(reference: str) -> Callable[..., Any]:
    source, _, name = reference.rpartition(":")
    module = _module(source)
    found: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(found):
        raise _lacking(module, source, name)
    return found


def _module(source: str) -> ModuleType:
    if source.endswith(".py") and not Path(source).is_file():
        raise InvalidInput(f"There is no {source} in {Path.cwd()}.", "Give its folder as `code`.")
    return import_source(source, Path.cwd())


def _lacking(module: ModuleType, source: str, name: str) -> InvalidInput:
    names = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
    fix = suggestion(name, names, f"It has {', '.join(names[:20]) or 'none'}.")
    return InvalidInput(f"{source} has no function or class {name}.", fix)


def _checked(maker: str, env: Any) -> Env:
    if not isinstance(env, gymnasium.Env):
        cause = f"{maker} gave {type(env).__name__}, which is no gymnasium.Env."
        raise InvalidInput(cause, "Derive it from gymnasium.Env or gymnasium.Wrapper.")
    return env
