"""The fields of a method that a user brings as code."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, BeforeValidator, Field

from critlab import limits
from critlab.errors import InvalidInput
from critlab.methods.built_in import SUFFIXES
from critlab.spec import commands, values
from critlab.spec.logs import Logs as Logs

HASH = re.compile(r"[0-9a-f]{6,64}")  # of a snapshot, or the start of one
CONFIG_NAME = r"[A-Za-z_][\w.-]{0,99}"
_REQUIREMENTS_FILE = re.compile(r"(\.(txt|in|toml|lock)|setup\.(py|cfg))\s*$")


def _agent(text: str) -> str:
    file, _, name = text.rpartition(":")
    path = PurePosixPath(file.strip())
    if path.suffix != ".py" or not name.strip().isidentifier():
        raise InvalidInput(f"{text!r} names no class.", "Write it like my_td3.py:MyTD3.")
    if path.is_absolute() or ".." in path.parts:
        raise InvalidInput(f"{file} is outside the code.", "Give its path within that folder.")
    return f"{path}:{name.strip()}"


def _config(config: dict[str, Any]) -> dict[str, Any]:
    for name in config:
        if not re.fullmatch(CONFIG_NAME, name, re.ASCII):
            raise InvalidInput(f"{name[:40]!r} is no name.", "Use letters, digits and _.")
    try:
        text = json.dumps(config, allow_nan=False, ensure_ascii=False).encode()
        stored: dict[str, Any] = json.loads(text, parse_int=_whole_number)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{error}.", "Give finite numbers, text, booleans and lists.") from None
    if rb"\u0000" in text:
        raise InvalidInput("The text holds a control character.", "Use plain text.")
    limits.check(len(text), limits.CONFIG_BYTES, "bytes of config", "Put the rest in a file.")
    return stored


def _whole_number(digits: str) -> int:
    if abs(number := int(digits)) >= 2**63:
        raise ValueError(f"{digits[:20]}… is too large")
    return number


def _command(text: str) -> str:
    values.text(" ".join(text.split()))
    return text.strip()


def _package(value: Any) -> str:
    text = str(values.text(value))
    try:
        Requirement(text)
    except InvalidRequirement:
        fix = "Write it like gymnasium==0.29.1. Options and folders go in a requirements file."
        raise InvalidInput(f"{text[:80]!r} names no package.", fix) from None
    return text


def _packages(value: Any) -> list[str]:
    """Text is split only at a comma that comes before a name, since versions have commas too."""
    if isinstance(value, str):
        value = re.split(r"\n|,\s*(?=[A-Za-z])(?![^\[]*\])", value.strip())
    if not isinstance(value, list | tuple):
        raise InvalidInput("This is no list of packages.", "Write it like [numpy, torch==2.4.1].")
    limits.check(len(value), 1000, "packages", "Put them in a requirements file.")
    found: list[str] = []
    for each in map(str, value):
        if found and re.match(r"\s*[<>=!~]", each):  # YAML split [numpy>=1,<2] at its comma
            each = f"{found.pop()},{each.strip()}"
        found.append(_package(each))
    return found


def _requirements(value: Any) -> str | list[str]:
    names = value if isinstance(value, list | tuple) else [value]
    files = [name for name in names if isinstance(name, str) and _REQUIREMENTS_FILE.search(name)]
    if files and len(names) > 1:
        fix = "Give one file, which may include others with -r, or only packages."
        raise InvalidInput(f"{files[0]} is a file, in a list of packages.", fix)
    return values.file_pattern(files[0]) if files else _packages(value)


def _python(value: Any) -> str:
    text = "3.10" if value == 3.1 else str(value).strip()  # as YAML reads 3.10
    if not (found := re.fullmatch(r"(?i:python ?)?(3\.(\d{1,2})(\.\d{1,2})?)", text, re.ASCII)):
        raise InvalidInput(f"{text[:40]!r} is no version of Python 3.", 'Write it like "3.10".')
    return found[1]


def is_own(method: str | Mapping[str, Any]) -> bool:
    """Of a run's spec, or of an entry of a study's `methods`."""
    return isinstance(method, Mapping) and ("agent" in method or "command" in method)


def has_environment(spec: Mapping[str, Any]) -> bool:
    """Whether a worker builds one for this stored spec."""
    return "requirements" in spec or "python" in spec or "requirements" in spec.get("task", {})


def is_isolated(spec: Mapping[str, Any]) -> bool:
    """Whether this stored spec's environment holds none of the worker's packages."""
    return "command" in spec and ("requirements" in spec or "python" in spec)


def default_label(given: dict[str, Any]) -> str:
    """The class's name, or the script's."""
    if "agent" in given:
        suffix = SUFFIXES["mc"] if values.keyword(given.get("variant")) == "mc" else ""
        return str(given["agent"]).rpartition(":")[2].strip() + suffix
    words = commands.words(str(given["command"]))
    return PurePosixPath(next((w for w in words if w.endswith((".py", ".sh"))), words[0])).stem


Agent = Annotated[values.Name, AfterValidator(_agent)]
Command = Annotated[str, Field(max_length=limits.COMMAND_LENGTH), AfterValidator(_command)]
Code = Annotated[str, Field(min_length=1, max_length=4096), BeforeValidator(values.text)]
Config = Annotated[dict[str, Any], Field(max_length=200), AfterValidator(_config)]
Packages = Annotated[list[str], BeforeValidator(_packages)]
Requirements = Annotated[str | list[str], BeforeValidator(_requirements)]
Python = Annotated[str, BeforeValidator(_python)]
Keep = Annotated[
    list[Annotated[str, BeforeValidator(values.file_pattern)]],
    Field(max_length=100),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
