"""A user's command: split into words first, then filled in, so that a value stays one word."""

import json
import re
import shlex
from typing import TYPE_CHECKING, Any

from critlab.errors import InvalidInput, suggestion

if TYPE_CHECKING:
    from critlab.spec.run import RunSpec

# Other braces, such as those of JSON, are text. Doubled ones give a placeholder's own spelling.
_PLACEHOLDER = re.compile(r"\{(\{[\w.-]+\})\}|\{([A-Za-z_][\w.-]*)\}")
_SHELL_WORDS = {"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1"}
_NO_SHELL = "No shell reads the command."


def words(command: str) -> list[str]:
    try:
        found = shlex.split(command.replace("\\\n", " "))
    except ValueError as error:
        raise InvalidInput(f"{error}.", "Check its quotes.", field="command") from None
    if not found:
        raise InvalidInput("It is empty.", "Write it like `python train.py`.", field="command")
    if operators := _SHELL_WORDS.intersection(found):
        fix = "Put it in a script, and run that with `bash`."
        raise InvalidInput(f"{_NO_SHELL} So {min(operators)} does nothing.", fix, field="command")
    if re.match(r"\w+=", found[0]):
        fix = f"Begin with `env {found[0][:60]}`."
        raise InvalidInput(f"{_NO_SHELL} So it sets no variable.", fix, field="command")
    return found


def placeholders(command: str) -> set[str]:
    return {
        found[2] for word in words(command) for found in _PLACEHOLDER.finditer(word) if found[2]
    }


def fill(spec: "RunSpec", checkpoint_dir: str) -> list[str]:
    values = {"seed": spec.seed, "env": spec.env, "total_steps": spec.total_steps}
    values |= {"checkpoint_dir": checkpoint_dir}
    values |= {f"config.{name}": value for name, value in spec.config.items()}

    def filled(found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        if found[2] not in values:
            known = f"There are {', '.join(f'{{{name}}}' for name in values)}."
            fix = "Give it under `config`." if found[2].startswith("config.") else known
            cause = f"{found[0]} is no placeholder."
            raise InvalidInput(cause, suggestion(found[2], values, fix), field="command")
        return _as_word(values[found[2]])

    return [_PLACEHOLDER.sub(filled, word) for word in words(spec.command)]


def _as_word(value: Any) -> str:
    return json.dumps(value) if isinstance(value, list | dict) else str(value)
