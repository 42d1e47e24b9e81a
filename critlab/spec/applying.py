"""Which method a spec's fields name, and which settings apply to it."""

from collections.abc import Mapping
from typing import Any

from critlab.errors import InvalidInput
from critlab.methods import METHODS, VARIANTS, Method, built_in, own, parse_label
from critlab.spec.commands import placeholders
from critlab.spec.values import keyword

# The fields of every run. Any other applies only where the method's declaration has it.
_UNIVERSAL = frozenset(
    {"method", "env", "task", "seed", "total_steps"}
    | {"device", "resources", "name", "tags", "priority"}
)


def method_of(given: Mapping[str, Any], code_is_read: bool = False) -> Method:
    """Once an agent's code is read, `algo` is given if its class derives from a reference one."""
    algo, variant = (keyword(f"{given.get(name, '')!s:.40}") for name in ("algo", "variant"))
    if "command" in given:
        return own.COMMAND
    if "agent" in given and not algo:
        return own.PLAIN_AGENT if code_is_read else own.UNREAD_AGENT
    if "agent" in given:
        return own.subclass_of(algo, variant or "vanilla")
    if "method" in given:
        method = parse_label(str(given["method"]))
        if algo not in ("", method.algo) or variant not in ("", method.variant):
            cause = f"{method.label} is not what `algo` and `variant` say."
            raise InvalidInput(cause, "Give either it, or them.", field="method")
        return method
    if not algo:
        raise InvalidInput(
            "A value is required.", f"Add one of {', '.join(VARIANTS)}.", field="algo"
        )
    return built_in(algo, variant or "vanilla")


def applies(field: str, method: Method, settings: Mapping[str, Any]) -> bool:
    """`config.NAME` applies wherever `config` does."""
    if field == "alpha_lr" and keyword(settings.get("alpha") or "auto") != "auto":
        return False
    if field in ("algo", "variant") and method.algo:
        return True
    if method is own.COMMAND and field in own.PASSED_ON:
        return passes_on(settings["command"], field)
    return field in _UNIVERSAL or field.partition(".")[0] in method.settings


def passes_on(command: Any, field: str) -> bool:
    """Whether a placeholder gives the script this field, a part of it, or the whole that has it."""
    return any(
        f"{name}.".startswith(f"{field}.") or field.startswith(f"{name}.")
        for name in placeholders(str(command))
    )


def received(settings: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, without the arguments of the task that the entry's command does not pass on."""
    kwargs = settings.get("env_kwargs")
    if "command" not in entry or not isinstance(kwargs, Mapping):
        return dict(settings)
    passed = {k: v for k, v in kwargs.items() if passes_on(entry["command"], f"env_kwargs.{k}")}
    return {**settings, "env_kwargs": passed}


def check_env_kwargs(method: Method, given: Mapping[str, Any]) -> None:
    if method is own.COMMAND and isinstance(kwargs := given.get("env_kwargs"), Mapping):
        for name in kwargs.keys() - received(given, given)["env_kwargs"].keys():
            fix = f"Put {{env_kwargs.{name!s:.64}}} in it, or remove the argument."
            raise InvalidInput("The command does not pass this on.", fix, field="env_kwargs")


def does_not_apply(field: str, method: Method) -> InvalidInput:
    if method is own.COMMAND and field in own.PASSED_ON:
        placeholder = "{env_kwargs.NAME}" if field == "env_kwargs" else f"{{{field}}}"
        fix = f"Put {placeholder} in it, or remove the setting."
        return InvalidInput("The command does not pass this on.", fix, field=field)
    if field in method.settings:
        return InvalidInput("A fixed alpha is not learned.", "Remove it.", field=field)
    if field == "python" and "agent" in method.settings:
        fix = "An agent runs in the worker's Python. Only a `command` can have another."
    elif method is own.COMMAND:
        fix = "Put it under `config`, and in the command as {config.NAME}."
    elif method is own.PLAIN_AGENT:
        fix = "Derive the class from DDPG, TD3, SAC or PPO there, or put the value under `config`."
    elif users := [name for name, each in METHODS.items() if field in each.settings]:
        fix = f"Remove it, or use one of {', '.join(users)}."
    else:
        for_agents = field in own.PLAIN_AGENT.settings
        fix = f"It is for a method with {'code of its own' if for_agents else 'a `command`'}."
    return InvalidInput(f"This setting does not apply to {method.label}.", fix, field=field)


def check_spaces(method: Method, label: str, task: str, discrete: bool, images: bool) -> None:
    """Refuse a method that cannot take a task's spaces, and name those that can."""
    if (discrete and not method.takes_discrete) or (images and not method.takes_images):
        able = [name for name, each in METHODS.items() if each.takes_discrete and not images]
        bases = "PPO" if discrete else "DDPG, TD3, SAC or PPO"
        able.append(f"an `agent` that derives from {bases} of critlab.reference, or from nothing")
        if images and not method.takes_images:
            cause = f"{task} has image observations, and {label} takes vectors."
        else:
            cause = f"{task} has discrete actions, and {label} needs continuous actions."
        raise InvalidInput(cause, f"Use {' or '.join(able)}.", field="env")
