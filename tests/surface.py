"""Every public name, one to a line. `python -m tests.surface` prints them for a release."""

import dataclasses
import inspect
import tempfile

from typer.main import get_command

import critlab
from critlab import reference
from critlab.agents.own.learner import StoredSteps
from critlab.agents.own.loading import HOOKS
from critlab.agents.replay import Batch
from critlab.api.app import create_app
from critlab.cli import app
from critlab.client.logger import RunLogger
from critlab.errors import Problem
from critlab.policy import Policy
from critlab.sb3 import CritlabCallback
from critlab.settings import Settings


def _signature(name, function):
    yield name
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        keyword = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
        yield f"{name}({parameter.name})" + ("" if keyword else f" at {index}")


def _python():
    yield from (f"critlab.{name}" for name in critlab.__all__)
    yield from _signature("load_policy", critlab.load_policy)
    yield from (f"Problem.{field.name}" for field in dataclasses.fields(Problem))
    yield from _signature("StudySpec.runs", critlab.StudySpec.runs)
    for kind in (critlab.Client, RunLogger, Policy):
        for name, member in inspect.getmembers(kind, inspect.isroutine):
            if not name.startswith("_") or (kind, name) == (critlab.Client, "__init__"):
                yield from _signature(f"{kind.__name__}.{name}", member)
    yield from _signature("log", critlab.log)
    yield from _signature("CritlabCallback", CritlabCallback)
    for kind in (reference.DDPG, reference.TD3, reference.SAC):
        for name in ("__init__", "act", "learn", *HOOKS, "td_target"):
            yield from _signature(f"reference.{kind.__name__}.{name}", getattr(kind, name))
    yield from (f"Batch.{name}" for name in Batch._fields)
    yield from (f"replay.{name}" for name in dir(StoredSteps) if not name.startswith("_"))
    yield from (f"CRITLAB_{name.upper()}" for name in Settings.model_fields)


def _commands(name, command):
    yield name
    for index, parameter in enumerate(command.params):
        if parameter.param_type_name == "argument":
            yield f"{name} argument {index}"
        else:
            yield from (f"{name} {flag}" for flag in parameter.opts)
    for word, each in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", each)


def _fields(name, schema, known):
    """Also the values of a choice. A shape's own name is not public, so it is followed."""
    if "$ref" in schema:
        schema = known[schema["$ref"].rpartition("/")[2]]
    yield from (f"{name}={value}" for value in schema.get("enum", ()))
    for field, each in schema.get("properties", {}).items():
        yield f"{name}.{field}"
        yield from _fields(f"{name}.{field}", each, known)
    inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())]
    for each in inner:
        if isinstance(each, dict):
            yield from _fields(name, each, known)


def _routes():
    with tempfile.TemporaryDirectory() as folder:
        api = create_app(Settings(data_dir=folder))
        document = api.openapi()
        api.state.service.database.engine.dispose()
    known = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name = f"{method.upper()} {path.removeprefix('/api/v1')}"
            yield name
            for parameter in operation.get("parameters", ()):
                yield f"{name} ?{parameter['name']}"
                yield from _fields(f"{name} ?{parameter['name']}", parameter["schema"], known)
            replies = {code: r for code, r in operation["responses"].items() if code[0] == "2"}
            for part, body in ({"body": operation.get("requestBody", {})} | replies).items():
                for content in body.get("content", {}).values():
                    yield from _fields(f"{name} {part}", content.get("schema", {}), known)


def names():
    return {*_python(), *_commands("critlab", get_command(app)), *_routes()}


if __name__ == "__main__":
    print(*sorted(names()), sep="\n")
