"""What the service knows of a snapshot without opening it, and what it can refuse by that."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, Field

from critlab.code.archive import Snapshot
from critlab.code.classes import find_classes
from critlab.errors import InvalidInput, suggestion
from critlab.spec import commands

_INTERPRETER = re.compile(r"python[\d.]*|bash|sh")
_LEFT_OUT = "Paths start at the `code` folder, without what git ignores or `exclude` lists."


class Manifest(BaseModel):
    commit: str | None = None
    diff: str = Field("", description="Changes since the commit.")
    untracked: list[str] = Field([], description="Files that git did not know.")
    files: dict[str, int] = Field(description="Each path, with its size in bytes.")
    executables: list[str] = Field([], description="Those that may be run as programs.")
    classes: dict[str, dict[str, str | None]] = Field(
        {}, description="Each file's classes, with the reference algorithm that they derive from."
    )
    unreadable: dict[str, str] = Field({}, description="Python files that cannot be parsed.")


def describe(snapshot: Snapshot) -> dict[str, Any]:
    files = dict(sorted(snapshot.files.items()))
    sources = {path: file.content for path, file in files.items() if path.endswith(".py")}
    classes, unreadable = find_classes(sources)
    return Manifest(
        **asdict(snapshot.origin),
        files={path: len(file.content) for path, file in files.items()},
        executables=[path for path, file in files.items() if file.executable],
        classes=classes,
        unreadable=unreadable,
    ).model_dump()


def check_method(manifest: Mapping[str, Any], entry: Mapping[str, Any]) -> str | None:
    """Refuse a method whose file or class is missing. Gives an agent's reference algorithm."""
    listed = entry.get("requirements")
    if isinstance(listed, str) and re.search(r"\.(txt|in|toml|lock)$", listed):
        _existing(manifest, listed.replace("\\", "/"), "requirements")
    if agent := entry.get("agent"):
        return _check_agent(manifest, str(agent))
    if command := entry.get("command"):
        _check_command(manifest, str(command))
    return None


def _check_agent(manifest: Mapping[str, Any], agent: str) -> str | None:
    file, _, name = (part.strip() for part in agent.rpartition(":"))
    if not file:
        raise InvalidInput(f"{agent!r} names no class.", "Write file.py:Class.", field="agent")
    file = _existing(manifest, file, "agent")
    if reason := manifest["unreadable"].get(file):
        raise InvalidInput(f"{file} is not valid Python: {reason}.", "Mend it.", field="agent")
    classes: dict[str, str | None] = manifest["classes"].get(file, {})
    if name not in classes:
        others = f"It has {', '.join(classes)}." if classes else "Define it at the top level."
        cause = f"{file} has no class {name}."
        raise InvalidInput(cause, suggestion(name, classes, others), field="agent")
    return classes[name]


def _check_command(manifest: Mapping[str, Any], command: str) -> None:
    """Only the script is checked: any other word may name what the command is yet to make."""
    program, *arguments = commands.words(command)
    if _INTERPRETER.fullmatch(posixpath.basename(program)):
        script = next((word for word in arguments if word not in ("-u", "-O", "-B", "-e")), "-")
        if _is_in_the_folder(script):
            _existing(manifest, script, "command")
    elif program.startswith("./") and _is_in_the_folder(program):
        path = _existing(manifest, program, "command")
        if path not in manifest["executables"]:
            fix = f"Run `chmod +x {program}`, or put its interpreter before it."
            raise InvalidInput(f"{program} is not executable.", fix, field="command")


def _is_in_the_folder(word: str) -> bool:
    return not word.startswith(("-", "/")) and "{" not in word


def _existing(manifest: Mapping[str, Any], given: str, field: str) -> str:
    path, files = posixpath.normpath(given), manifest["files"]
    if path not in files and f"{path}/__main__.py" not in files:
        cause = f"The code has no file {given}."
        raise InvalidInput(cause, suggestion(path, files, _LEFT_OUT), field=field)
    return path
