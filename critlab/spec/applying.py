"""Which method a spec's fields name, and which settings apply to it."""

from collections.abc import Mapping
from typing import Any

from critlab.errors import InvalidInput
from critlab.methods import METHODS, VARIANTS, Method, built_in, own, parse_label
from critlab.spec.values import keyword

# The fields of every run. Any other applies only where the method's declaration has it.
_UNIVERSAL = frozenset(
    {"method", "env", "seed", "total_steps", "device", "name", "tags", "priority"}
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
    return field in _UNIVERSAL or field.partition(".")[0] in method.settings


def does_not_apply(field: str, method: Method) -> InvalidInput:
    if field in method.settings:
        return InvalidInput("A fixed alpha is not learned.", "Remove it.", field=field)
    if method is own.COMMAND:
        fix = "Put it under `config`, and in the command as {config.NAME}."
    elif method is own.PLAIN_AGENT:
        fix = "Derive the class from DDPG, TD3 or SAC there, or put the value under `config`."
    elif users := [name for name, each in METHODS.items() if field in each.settings]:
        fix = f"Remove it, or use one of {', '.join(users)}."
    else:
        fix = f"It is for a method with {'a `command`' if field == 'score' else 'code of its own'}."
    return InvalidInput(f"This setting does not apply to {method.label}.", fix, field=field)
