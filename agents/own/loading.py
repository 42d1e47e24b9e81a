"""From "file.py:Class" to the class."""

import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType

from critlab.agents.reference.base import ActorCritic
from critlab.errors import InvalidInput, suggestion

# The methods that critlab calls, with what it passes.
PROTOCOL = {
    "__init__": ("spec", "observation_size", "action_size"),
    "act": ("observation", "explore"),
    "learn": ("replay",),
    "state_dict": (),
    "load_state_dict": ("state",),
}
HOOKS = {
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
    module = _imported(Path(file), folder)
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if name not in classes:
        fix = suggestion(name, classes, f"It has {', '.join(classes) or 'none'}.")
        raise InvalidInput(f"{file} has no class {name}.", fix, field="agent")
    kind = classes[name]
    for method, arguments in (PROTOCOL | HOOKS if algo_of(kind) else PROTOCOL).items():
        if not _takes(kind, method, arguments):
            wanted = f"{method}({', '.join(['self', *arguments])})"
            fix = "Define it so. DDPG, TD3 and SAC of critlab.reference have each, to inherit."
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
    return kind.algo if issubclass(kind, ActorCritic) else None


def _imported(file: Path, folder: Path) -> ModuleType:
    path = folder / file
    sys.path[:0] = [str(each) for each in (path.parent, folder) if str(each) not in sys.path]
    name = ".".join(file.with_suffix("").parts)
    if len(file.parts) > 1 and path.with_name("__init__.py").is_file():
        return importlib.import_module(name)  # so that its package is set up first
    if known := sys.modules.get(name):
        if getattr(known, "__file__", None) == str(path):
            return known
        name = f"critlab_agent_{name}"  # a file called random.py must not replace that module
    found = importlib.util.spec_from_file_location(name, path)
    assert found
    assert found.loader
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module
