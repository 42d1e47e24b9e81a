"""From "file.py:Class" to the class."""

import inspect
from pathlib import Path
from typing import Any

from critlab.agents.importing import import_source
from critlab.agents.reference.agent import Agent
from critlab.agents.spaces import Spaces
from critlab.errors import InvalidInput, suggestion
from critlab.spec.kinds import AgentSpec

# The methods that critlab calls, with what it passes.
PROTOCOL = {
    "__init__": ("spec", "observation_space", "action_space"),
    "act": ("observation", "explore"),
    "learn": ("replay",),
    "state_dict": (),
    "load_state_dict": ("state",),
}
HOOKS = {
    "make_encoder": ("observation_space",),
    "make_actor": ("inputs", "outputs"),
    "make_critic": ("inputs",),
    "actor_loss": ("batch",),
    "critic_loss": ("batch",),
}


def load_class(agent: str, folder: Path) -> type:
    """Modules beside the file, and at the top of the folder, can be imported from it."""
    file, _, name = agent.rpartition(":")
    folder = folder.absolute()
    if not (folder / file).is_file():
        raise InvalidInput(f"There is no {file} in {folder}.", field="agent")
    module = import_source(file, folder)
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if name not in classes:
        fix = suggestion(name, classes, f"It has {', '.join(classes) or 'none'}.")
        raise InvalidInput(f"{file} has no class {name}.", fix, field="agent")
    kind = classes[name]
    for method, arguments in (PROTOCOL | HOOKS if algo_of(kind) else PROTOCOL).items():
        if not _takes(kind, method, arguments):
            wanted = f"{method}({', '.join(['self', *arguments])})"
            fix = "Define it so. The classes of critlab.reference have each, to inherit."
            raise InvalidInput(f"{name} has no {wanted}.", fix, field="agent")
    return kind


def _takes(kind: type, method: str, arguments: tuple[str, ...]) -> bool:
    function = inspect.getattr_static(kind, method, None)
    if not inspect.isfunction(function):  # such as a static method, which is taken on trust
        return function not in (None, object.__init__)
    try:
        inspect.signature(function).bind("self", *arguments)
    except TypeError:
        return False
    return True


def algo_of(kind: type) -> str | None:
    """The reference algorithm that the class derives from."""
    return kind.algo if issubclass(kind, Agent) else None


def remembers(kind: type) -> bool:
    """Whether the class has a memory, which its `reset` clears."""
    return callable(getattr(kind, "reset", None)) and _takes(kind, "reset", ())


def construct(kind: type, spec: AgentSpec, spaces: Spaces) -> Any:
    """A new agent. It gets the spaces or their sizes, as its constructor's arguments are named."""
    if _wants_spaces(kind):
        return kind(spec, spaces.observation, spaces.action)
    if spaces.images or (spaces.discrete and algo_of(kind)):
        what = "image observations" if spaces.images else "discrete actions"
        cause = f"{spec.env} has {what}, which {kind.__name__} cannot tell from two sizes."
        fix = "Name the arguments of its __init__ spec, observation_space and action_space."
        raise InvalidInput(cause, fix, field="agent")
    return kind(spec, spaces.observation_size, spaces.action_size)


def _wants_spaces(kind: type) -> bool:
    """A constructor that only passes `*args` on leaves the choice to the next one."""
    for each in kind.__mro__:
        if inspect.isfunction(constructor := vars(each).get("__init__")):
            arguments = list(inspect.signature(constructor).parameters.values())[2:4]
            if arguments and arguments[0].kind < inspect.Parameter.VAR_POSITIONAL:
                return any("space" in argument.name.lower() for argument in arguments)
    return False
