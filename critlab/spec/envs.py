"""The tasks that ship with critlab, known here without loading a simulator."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from critlab import limits
from critlab.errors import InvalidInput, suggestion

TORCS = "critlab/Torcs-v0"


class KnownSpaces(NamedTuple):
    """What a method must be able to take. The size of discrete actions is their count."""

    observation_size: int
    action_size: int
    discrete: bool = False
    images: bool = False


_CONTINUOUS = {
    "Ant-v4": (27, 8),
    "Ant-v5": (105, 8),
    "HalfCheetah-v4": (17, 6),
    "HalfCheetah-v5": (17, 6),
    "Hopper-v4": (11, 3),
    "Hopper-v5": (11, 3),
    "Humanoid-v4": (376, 17),
    "Humanoid-v5": (348, 17),
    "HumanoidStandup-v4": (376, 17),
    "HumanoidStandup-v5": (348, 17),
    "InvertedDoublePendulum-v4": (11, 1),
    "InvertedDoublePendulum-v5": (9, 1),
    "InvertedPendulum-v4": (4, 1),
    "InvertedPendulum-v5": (4, 1),
    "MountainCarContinuous-v0": (2, 1),
    "Pendulum-v1": (3, 1),
    "Pusher-v5": (23, 7),
    "Reacher-v4": (11, 2),
    "Reacher-v5": (10, 2),
    "Swimmer-v4": (8, 2),
    "Swimmer-v5": (8, 2),
    "Walker2d-v4": (17, 6),
    "Walker2d-v5": (17, 6),
    "critlab/RllabAnt-v0": (125, 8),
    "critlab/RllabHalfCheetah-v0": (20, 6),
    TORCS: (29, 3),
}
_DISCRETE = {
    "Acrobot-v1": (6, 3),
    "Blackjack-v1": (45, 2),
    "CartPole-v0": (4, 2),
    "CartPole-v1": (4, 2),
    "CliffWalking-v1": (48, 4),
    "CliffWalkingSlippery-v1": (48, 4),
    "FrozenLake-v1": (16, 4),
    "FrozenLake8x8-v1": (64, 4),
    "MountainCar-v0": (2, 3),
    "Taxi-v4": (500, 6),
}
# A test holds these to the real environments.
BUILT_IN = {env: KnownSpaces(*sizes) for env, sizes in _CONTINUOUS.items()}
BUILT_IN |= {env: KnownSpaces(*sizes, discrete=True) for env, sizes in _DISCRETE.items()}
# Gymnasium registers these too, but a worker has them only with Box2D or JAX.
OPTIONAL = {
    "BipedalWalker-v3": KnownSpaces(24, 4),
    "BipedalWalkerHardcore-v3": KnownSpaces(24, 4),
    "CarRacing-v3": KnownSpaces(96 * 96 * 3, 3, images=True),
    "LunarLander-v3": KnownSpaces(8, 4, discrete=True),
    "LunarLanderContinuous-v3": KnownSpaces(8, 2),
    "phys2d/CartPole-v0": KnownSpaces(4, 2, discrete=True),
    "phys2d/CartPole-v1": KnownSpaces(4, 2, discrete=True),
    "phys2d/Pendulum-v0": KnownSpaces(3, 1),
    "tabular/Blackjack-v0": KnownSpaces(3, 2, discrete=True),
    "tabular/CliffWalking-v0": KnownSpaces(1, 4, discrete=True),
}
KNOWN = BUILT_IN | OPTIONAL

_NO_LOADING = "An argument of a registered task never chooses a module or a file to load."
_OWN_TASKS = (
    "Give a task of your own as file.py:function, and one of a package as package:Id-v0, or name "
    "the module that registers it in a worker's CRITLAB_ENV_MODULES."
)


def _stem(env: str) -> str:
    return re.sub(r"-v\d+$", "", env.lower())


_BY_LOWERCASE = {env.lower(): env for env in KNOWN}
_VERSIONS = {_stem(env): [e for e in KNOWN if _stem(e) == _stem(env)] for env in KNOWN}


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"([\w-]+/)?\w[\w.-]*", text, re.ASCII))


def proper_case(env: str) -> str:
    return _BY_LOWERCASE.get(env.lower(), env)


def spelled(env: str) -> str:
    """The id in its proper case. An id that is not built in may be a lab's own, and passes."""
    if not is_id(env):
        raise InvalidInput(f"{env!r} is not a task id.", _OWN_TASKS)
    env, versions = proper_case(env), _VERSIONS.get(_stem(env))
    if versions and env not in versions:
        cause = f"{env} is not a version that runs on today's Gymnasium and MuJoCo."
        raise InvalidInput(cause, f"Use {' or '.join(versions)}.")
    return env


def resolve(env: str, reported: Iterable[str]) -> str:
    """The id among the built-in tasks and those that workers report."""
    known = [*KNOWN, *reported]
    matches = [name for name in known if name.lower() == env.lower()]
    if not matches:
        fix = suggestion(env, known, _OWN_TASKS)
        raise InvalidInput(f"No worker has a task named {env!r}.", fix, field="env")
    return env if env in matches else matches[0]


def plain_kwargs(kwargs: dict[str, Any]) -> dict[str, Any]:
    """Those that anyone may give to a registered task, with no right to run code."""
    for key, value in kwargs.items():
        items = value if isinstance(value, list) else [value]
        if not re.fullmatch(r"[A-Za-z]\w{0,63}", key, re.ASCII) or len(items) > 1000:
            raise InvalidInput(f"{key[:64]!r} is no plain argument.", "Give names and numbers.")
        names_a_file = re.search(r"(^|_)(file(name)?|path|dir|folder|module|xml)s?($|_)", key, re.I)
        if names_a_file or key in ("id", "entry_point") or not all(map(_plain, items)):
            cause = f"Only finite numbers, booleans and single words are passed on. {_NO_LOADING}"
            fix = 'A task of your own takes any, as {env: "point.py:make", env_kwargs: {...}}.'
            raise InvalidInput(cause, fix, field=key)
        if key == "render_mode":
            raise InvalidInput("critlab sets this itself.", "Remove it.", field=key)
    return usable_kwargs(kwargs)


def usable_kwargs(kwargs: dict[str, Any]) -> dict[str, Any]:
    for key, value in kwargs.items():
        if key == "disable_env_checker" or (key == "render_mode" and value != "rgb_array"):
            raise InvalidInput("critlab sets this itself.", "Remove it.", field=key)
        if key == "max_episode_steps" and not (type(value) is int and value > 0):
            raise InvalidInput("An episode needs an end.", "Give a count above 0.", field=key)
    return kwargs


def transition_bytes(observation_size: int, action_size: int) -> int:
    return 4 * (2 * observation_size + action_size + 3)


def check_buffer(size: int) -> None:
    what = "bytes of replay buffer"
    limits.check(size, limits.BUFFER_BYTES, what, "Lower buffer_size.", "buffer_size")


def _plain(value: Any) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"[\w -]{0,100}", value, re.ASCII))
    return value is None or (isinstance(value, int | float) and abs(value) < 1e18)
