"""A user's command: split into words first, then filled in, so that no value can add a word."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from critlab.errors import InvalidInput, suggestion

if TYPE_CHECKING:
    from critlab.spec.kinds import CommandSpec

# Other braces, such as those of JSON, are text. Doubled ones give a placeholder's own spelling.
_NAMED = r"(?P<name>[A-Za-z_][\w.-]*)(?:\?(?P<on>[^\s{}:]*)(?::(?P<off>[^\s{}]*))?)?"
_PLACEHOLDER = re.compile(rf"\{{(?P<spelled>\{{[\w.-]+\}})\}}|\{{{_NAMED}\}}")
_ALONE = re.compile(rf"(?<!\S)\{{{_NAMED}\}}(?!\S)")
_MARK = "\0"  # before a placeholder that stands alone, which splitting at quotes would not tell
_PRAGMA = re.compile(r"\s#\s*pragma: allowlist secret\s*$")  # says that it holds no secret
_SHELL_WORDS = {"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1"}
_NO_SHELL = "No shell reads the command."
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|_PWD|_PASS$|_AUTH$|WEBHOOK", re.I)


def names_a_secret(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def words(command: str) -> list[str]:
    try:
        found = shlex.split(_PRAGMA.sub("", command).replace("\\\n", " "))
    except ValueError as error:
        raise InvalidInput(f"{error}.", "Check its quotes.", field="command") from None
    if not found:
        raise InvalidInput("It is empty.", "Write it like `python train.py`.", field="command")
    if operators := _SHELL_WORDS.intersection(found):
        fix = "Put it in a script, and run that with `bash`."
        raise InvalidInput(f"{_NO_SHELL} So {min(operators)} does nothing.", fix, field="command")
    if variable := re.match(r"(\w+)=", found[0]):
        fix = f"Begin with `env {variable[1][:60]}=…`."
        if names_a_secret(variable[1]):
            fix = f"Set {variable[1]} in the worker's environment: every reader sees the command."
        raise InvalidInput(f"{_NO_SHELL} So it sets no variable.", fix, field="command")
    return found


def placeholders(command: str) -> set[str]:
    found = (each["name"] for word in words(command) for each in _PLACEHOLDER.finditer(word))
    return set(filter(None, found))


def trains_together(spec: Mapping[str, Any]) -> bool:
    """Whether one process of this stored spec's command trains several seeds."""
    return "command" in spec and "seeds" in placeholders(spec["command"])


def fill(spec: "CommandSpec", checkpoint_dir: str, seeds: Sequence[int] = ()) -> list[str]:
    """A placeholder that stands alone and unquoted gives a word for each item of a list."""
    if {"seed", "seeds"} <= placeholders(spec.command):
        fix = "Keep {seeds} if one process trains them all, and otherwise {seed}."
        raise InvalidInput("It has both {seed} and {seeds}.", fix, field="command")
    values: dict[str, Any] = {"seed": spec.seed, "seeds": list(seeds or [spec.seed])}
    values |= {
        "env": spec.env_id,
        "total_steps": spec.total_steps,
        "checkpoint_dir": checkpoint_dir,
    }
    values |= {"reward_delay": spec.reward_delay or 1}
    values |= _nested("config", spec.config)
    values |= _nested("env_kwargs", spec.task_kwargs)

    def value_of(found: re.Match[str]) -> Any:
        if found["name"] not in values:
            raise _unknown(found["name"], values)
        value = values[found["name"]]
        if found["on"] is None:
            return value
        if not isinstance(value, bool):
            cause = f"{found[0]} is a switch, but {found['name']} is {_as_word(value)[:40]}."
            raise InvalidInput(cause, "Give true or false.", field="command")
        return found["on"] if value else found["off"] or ""

    def within_word(found: re.Match[str]) -> str:
        if found["name"] == "seeds":
            return ",".join(map(str, value_of(found)))
        return found["spelled"] or _as_word(value_of(found))

    filled: list[str] = []
    for word in words(_ALONE.sub(lambda found: _MARK + found[0], spec.command)):
        if word.startswith(_MARK) and (alone := _ALONE.fullmatch(word[1:])):
            value = value_of(alone)
            filled += map(_as_word, value if isinstance(value, list) else [value] * (value != ""))
        else:
            filled.append(_PLACEHOLDER.sub(within_word, word.replace(_MARK, "")))
    if not filled:
        raise InvalidInput("It is empty.", "Write it like `python train.py`.", field="command")
    return filled


def _nested(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        value = _with_paths_set(value)
        for key, item in value.items():
            yield from _nested(f"{name}.{key}", item)
    yield name, value


def _with_paths_set(mapping: dict[str, Any]) -> dict[str, Any]:
    """A key such as `optimizer.lr`, which is what a grid gives, goes into `optimizer`."""
    result = dict(mapping)
    for key in mapping:
        head, dot, rest = key.partition(".")
        if dot and isinstance(result.get(head), dict):
            result[head] = _with_paths_set(result[head] | {rest: result.pop(key)})
    return result


def _unknown(name: str, values: Mapping[str, Any]) -> InvalidInput:
    group, dot, rest = name.partition(".")
    if dot and group in ("config", "env_kwargs"):
        known = [each.removeprefix(group + dot) for each in values if each.startswith(group + dot)]
        fix = suggestion(rest, known, f"Give it under `{group}`.")
    else:
        fix = suggestion(name, values, f"There are {', '.join(f'{{{each}}}' for each in values)}.")
    return InvalidInput(f"{{{name}}} is no placeholder.", fix, field="command")


def _as_word(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and 100 <= abs(value) < 1e16:
        return str(int(value))  # YAML reads 1e6 as a float, which an int option refuses
    return json.dumps(value) if value is None or isinstance(value, list | dict) else str(value)
