"""The kinds of run, and the class of each method's spec."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema

from critlab.errors import InvalidInput
from critlab.methods import Method
from critlab.methods.own import COMMAND, UNREAD_AGENT
from critlab.spec import commands, own, tasks
from critlab.spec.algorithms import PARTS, EnvKwargs, Episodes, LoopSpec, Steps
from critlab.spec.applying import method_of, passes_on
from critlab.spec.run import Kind, RunSpec
from critlab.spec.values import Keyword, Listed, Name


class CodeSpec(RunSpec):
    """A method that a user brings as code."""

    model_config = ConfigDict(defer_build=True)

    code: own.Code | None = Field(
        None, description="The folder of your code, or the hash that POST /code gave it."
    )
    config: own.Config = Field(description="Your own method's settings.")
    requirements: own.Requirements | None = Field(
        None,
        description="Packages for your code: a list, or a requirements file, pyproject.toml or "
        "uv.lock in it.",
    )
    keep: own.Keep | None = Field(
        None, description="Patterns of the files to keep, of those that your code writes."
    )


class AgentSpec(CodeSpec, LoopSpec):
    kind: ClassVar[Kind] = "agent"

    agent: own.Agent = Field(description="Your own class, as file.py:Class.")


class CommandSpec(CodeSpec):
    kind: ClassVar[Kind] = "command"

    command: own.Command = Field(description="Your own script, with {seed}, {env} and the like.")
    score: Name | None = Field(
        None, description="The tag of a script's logs that is its eval/return."
    )
    ignores: Annotated[list[Annotated[Literal["seed", "env"], Keyword]], Listed] | None = Field(
        None, description="What a command has no placeholder for, since its script chooses that."
    )
    python: own.Python | None = Field(
        None, description="The version of Python that runs your script, such as 3.10."
    )
    logs: own.Logs | None = Field(
        None, description="How to read the script's log files or printed lines."
    )
    # A command has the first two only with their placeholders. `critlab.evaluate` reads the third.
    env_kwargs: EnvKwargs | None = None
    reward_delay: Steps | None = None
    eval_episodes: Episodes | None = None

    @property
    def task_kwargs(self) -> dict[str, Any]:
        return (self.env_kwargs or {}) | self.definition.env_kwargs

    @model_validator(mode="after")
    def _check_command(self) -> Self:
        lead = f"{self.method} makes its task itself, so it would not get"
        if self.definition.wrappers:
            fix = "Give the script a study of its own, or bring the method as an `agent`."
            raise InvalidInput(f"{lead} the wrappers of {self.env}.", fix, field="env")
        for name in self.definition.env_kwargs:
            if not passes_on(self.command, f"env_kwargs.{name}"):
                fix = f"Put {{env_kwargs.{name}}} in its command."
                raise InvalidInput(f"{lead} the {name} of {self.env}.", fix, field="env")
        commands.fill(self, checkpoint_dir="")
        return self


def _all_fields() -> dict[str, FieldInfo]:
    found = {"wrappers": tasks.Task.model_fields["wrappers"]}
    for each in (CommandSpec, AgentSpec, *PARTS):
        found |= each.model_fields
    first = ["algo", "variant", "method", "agent", "command", "code", "config", "score"]
    first += [name for name in CommandSpec.model_fields if name not in LoopSpec.model_fields]
    first += ["env", "task", "wrappers", "env_kwargs", "seed", "total_steps"]
    last = ["device", "resources", "name", "tags", "priority", "preset"]
    settings = [name for each in PARTS for name in each.model_fields if name not in last]
    return {name: found[name] for name in (*first, *settings, *last)}


# Every field that a run's spec may be written with, in the order of a stored one.
FIELDS = _all_fields()


def kind_of(spec: Mapping[str, Any], external: bool = False) -> Kind:
    """The kind of a stored spec. That of an outside run is its config, which may hold anything."""
    if external:
        return "outside"
    return "command" if "command" in spec else "agent" if "agent" in spec else "built-in"


def runs_code(spec: Mapping[str, Any]) -> bool:
    """Whether a run's or an arm's stored spec has submitted code, as its method or as a task."""
    defined = [*spec.get("tasks", {}).values()]
    if "env" in spec:
        defined.append(tasks.definition_of(spec))
    return kind_of(spec) != "built-in" or any(map(tasks.imports_code, defined))


def arithmetic_of(spec: Mapping[str, Any]) -> int:
    """Two runs of one stored spec give the same curve only if this was the same for both."""
    return method_of(spec).arithmetic if kind_of(spec) == "built-in" else 1


def class_of(method: Method) -> type[RunSpec]:
    if method is COMMAND:
        return CommandSpec
    if method is UNREAD_AGENT:
        return _unread_agent()
    return _class_with(frozenset(method.settings) | ({"algo", "variant"} if method.algo else set()))


@functools.cache
def _class_with(settings: frozenset[str]) -> type[RunSpec]:
    names = settings | RunSpec.model_fields.keys()
    fitting = [each for each in (AgentSpec, *PARTS) if each.model_fields.keys() <= names]
    bases = tuple(a for a in fitting if not any(a is not b and issubclass(b, a) for b in fitting))
    # A method may also borrow single settings of another algorithm.
    borrowed: dict[str, Any] = {
        name: (FIELDS[name].annotation, FIELDS[name])
        for name in settings.difference(*(each.model_fields for each in bases))
    }
    if len(bases) == 1 and not borrowed:
        return bases[0]
    name = "".join(each.__name__.removesuffix("Spec") for each in bases) + "Spec"
    return create_model(name, __base__=bases, __module__=__name__, **borrowed)


@functools.cache
def _unread_agent() -> type[RunSpec]:
    """It may have the settings of any reference algorithm, until its code says which."""
    names = UNREAD_AGENT.settings.keys() - AgentSpec.model_fields.keys()
    fields = {name: _optional(FIELDS[name]) for name in names}
    unread = create_model("UnreadAgentSpec", __base__=AgentSpec, __module__=__name__, **fields)
    unread.code_is_read = False
    return unread


@functools.cache
def written_schema() -> CoreSchema:
    """Describes a request, in which the settings of all methods stand side by side."""
    fields = {name: _optional(field) for name, field in FIELDS.items()}
    fields |= {name: (FIELDS[name].annotation, FIELDS[name]) for name in ("seed", "total_steps")}
    fields["env"] = (Name | tasks.TaskEntry, Field(description=FIELDS["env"].description))
    example: dict[str, Any] = {
        "algo": "td3",
        "variant": "mc",
        "env": "HalfCheetah-v5",
        "total_steps": 30000,
    }
    written: type[BaseModel] = create_model(
        "RunSpec",
        __config__=ConfigDict(extra="forbid", json_schema_extra={"examples": [example]}),
        __doc__=(RunSpec.__doc__ or "").partition("\n")[0],
        __module__=__name__,
        **fields,
    )
    return written.__pydantic_core_schema__


def _optional(field: FieldInfo) -> Any:
    parts = field.asdict()
    described = {name: parts["attributes"][name] for name in ("description", "json_schema_extra")}
    checked: Any = Annotated[field.annotation, *parts["metadata"], Field(**described)]
    if field.is_required():
        return checked, Field(default_factory=lambda: None)
    return checked, field.default
