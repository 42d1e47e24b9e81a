"""A task that is more than an id: the researcher's own, or one with wrappers or arguments.

A run's `env` is the name of its task. Where that name does not say everything, the run's `task`
defines it. An arm keeps the entries of all such tasks under `tasks`.
"""

import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from critlab import limits
from critlab.errors import InvalidInput
from critlab.spec import envs, own, values
from critlab.spec.values import Count, Name

Stored = Mapping[str, Any]  # a run's spec
Entry = str | dict[str, Any]  # of a study's `envs`

_MODULE = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*")
_VERSION = re.compile(r"@[0-9a-f]{6}$")


def is_reference(env: str) -> bool:
    """Whether it names code to import, as `point.py:make` and `package:Name-v0` do."""
    return ":" in env


def reference(text: str) -> str:
    """`file.py:name` or `module:name`, in its plainest spelling."""
    source, _, name = (part.strip() for part in text.rpartition(":"))
    path = PurePosixPath(source)
    if not (envs.is_id(name) and (path.suffix == ".py" or _MODULE.fullmatch(source))):
        fix = "Write it like point.py:make, or package.module:Name."
        raise InvalidInput(f"{text!r} names nothing in a file or a module.", fix)
    if path.is_absolute() or ".." in path.parts:
        raise InvalidInput(f"{source} is outside the code.", "Give its path within that folder.")
    return f"{path}:{name}"


def spelled(env: str) -> str:
    """An id or a reference, as critlab's own loop needs it."""
    return reference(env) if is_reference(env) else envs.spelled(env)


def _wrapper(value: Any) -> str | dict[str, dict[str, Any]]:
    if isinstance(value, Mapping) and len(value) == 1:
        ((name, kwargs),) = value.items()
        if kwargs is None or isinstance(kwargs, Mapping):
            name = reference(values.text(str(name)))
            return {name: values.parse(_Arguments, {"of": kwargs}).of} if kwargs else name
    if not isinstance(value, str):
        fix = 'Write "noise.py:Noisy", or with arguments {"noise.py:Noisy": {std: 0.1}}.'
        raise InvalidInput("This is not a wrapper.", fix)
    return reference(values.text(value))


def wrapper_parts(wrapper: str | Mapping[str, dict[str, Any]]) -> tuple[str, dict[str, Any]]:
    """Its reference, and its arguments."""
    return (wrapper, {}) if isinstance(wrapper, str) else next(iter(wrapper.items()))


class _Arguments(BaseModel):
    of: own.Config


Wrappers = Annotated[
    list[Annotated[str | dict[str, dict[str, Any]], BeforeValidator(_wrapper)]],
    Field(max_length=50),
    BeforeValidator(lambda value: [value] if isinstance(value, Mapping) else values.listed(value)),
]


class Task(values.Part):
    """How to make a task."""

    env: Annotated[Name, AfterValidator(envs.proper_case)] = Field(
        description="A Gymnasium id, file.py:function, or module:Id-v0."
    )
    wrappers: Wrappers = Field([], description="Each as file.py:Class, the innermost first.")
    env_kwargs: own.Config = Field({}, description="Its arguments, which override the run's.")
    requirements: own.Requirements = Field([], description="Packages that it needs.")
    code: own.Code | None = Field(None, description="Its folder, if that is not the study's.")

    @model_validator(mode="after")
    def _check_kwargs(self) -> Self:
        try:
            (envs.usable_kwargs if self.is_submitted else envs.plain_kwargs)(self.env_kwargs)
        except InvalidInput as error:
            first = error.problems[0]
            where = ".".join(filter(None, ["env_kwargs", first.field]))
            raise InvalidInput(first.cause, first.fix, field=where) from None
        return self

    @model_serializer(mode="wrap")
    def _only_what_is_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value}

    @property
    def references(self) -> list[str]:
        """All the code that it imports."""
        wrappers = [wrapper_parts(each)[0] for each in self.wrappers]
        return [self.env, *wrappers] if is_reference(self.env) else wrappers

    @property
    def is_submitted(self) -> bool:
        return bool(self.references or self.requirements)


class TaskEntry(Task):
    """A task as a study or a run asks for it."""

    name: Name | None = Field(None, description="What curves and tables call it.")
    total_steps: Count | None = Field(
        None, ge=1, le=limits.STEPS, description="In place of the study's."
    )

    @property
    def label(self) -> str:
        """Without a name, it says what sets the task apart, as `Hopper-v5+Noisy` does."""
        wrappers = "".join(f"+{wrapper_parts(w)[0].rpartition(':')[2]}" for w in self.wrappers)
        kwargs = [f"{k}={json.dumps(v)}".replace('"', "") for k, v in self.env_kwargs.items()]
        return self.name or " ".join([self.env + wrappers, *sorted(kwargs)])[: limits.NAME_LENGTH]

    def definition(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name", "total_steps"})


def parse_entry(value: Any) -> TaskEntry:
    return values.parse(TaskEntry, value if isinstance(value, Mapping) else {"env": value})


def plain_entry(value: Any) -> Entry:
    """An id alone, or else a mapping that has its name."""
    if not isinstance(value, Mapping):
        return envs.proper_case(values.parse(values.MetricName, value).root)
    entry = parse_entry(value)
    written = entry.model_dump() | {"name": entry.label}
    return entry.env if written == {"env": entry.env, "name": entry.env} else written


def name_of(entry: Entry) -> str:
    return entry if isinstance(entry, str) else str(entry["name"])


def with_task(given: Mapping[str, Any], inherits_code: bool) -> dict[str, Any]:
    """A run's fields, with `env` and `wrappers` turned into the name and the definition.

    Until the service has looked into the run's `code`, the task may be there.
    """
    fields = dict(given)
    if "task" in fields or "env" not in fields:
        if "wrappers" in fields and "task" in fields:
            raise InvalidInput("`task` defines the task.", "Put them there.", field="wrappers")
        fields.pop("wrappers", None)
        return fields
    env, wrappers = fields["env"], fields.pop("wrappers", None)
    is_mapping = isinstance(env, Mapping)
    if not (is_mapping or wrappers or (is_reference(str(env)) and "command" not in fields)):
        return fields
    try:
        entry = parse_entry(
            {**(env if is_mapping else {"env": env})} | ({"wrappers": wrappers} if wrappers else {})
        )
    except InvalidInput as error:
        first = error.problems[0]
        where = f"env.{first.field}" if is_mapping and first.field else first.field or "env"
        raise InvalidInput(first.cause, first.fix, field=where) from None
    definition = entry.definition()
    if entry.is_submitted and "code" in fields and inherits_code:
        definition.setdefault("code", fields["code"])
    fields["env"] = entry.label
    if definition != {"env": entry.label}:
        fields["task"] = definition
    return fields | ({"total_steps": entry.total_steps} if entry.total_steps else {})


def family(name: str) -> str:
    """A task's name, without the mark that a later version of it has in a study."""
    return _VERSION.sub("", name)


def definition_of(spec: Stored) -> dict[str, Any]:
    return dict(spec.get("task") or {"env": spec["env"]})


def identity(spec: Stored) -> dict[str, Any]:
    """Equal for two stored runs exactly when they are given the same task, whatever its name."""
    found = definition_of(spec)
    found["env_kwargs"] = (spec.get("env_kwargs") or {}) | found.get("env_kwargs", {})
    found["reward_delay"] = None if spec.get("reward_delay") == 1 else spec.get("reward_delay")
    return {name: value for name, value in found.items() if value}


def imports_code(definition: Mapping[str, Any]) -> bool:
    return is_reference(definition["env"]) or bool(definition.keys() & {"wrappers", "requirements"})


def is_submitted(spec: Stored) -> bool:
    """Whether critlab runs a user's code, or a package of their choice, to make the run's task."""
    return "command" not in spec and imports_code(definition_of(spec))


def task_code(spec: Stored) -> str | None:
    """The hash of the snapshot that holds the run's task."""
    return definition_of(spec).get("code")


def needed_id(definition: Mapping[str, Any]) -> str | None:
    brings_its_own = is_reference(definition["env"]) or "requirements" in definition
    return None if brings_its_own else str(definition["env"])


def needed_env(spec: Stored) -> str | None:
    """The id that a worker must have for this run. None if the run brings its task along."""
    return None if "command" in spec else needed_id(definition_of(spec))


def known_spaces(spec: Stored) -> envs.KnownSpaces | None:
    """The spaces of the run's task, where they can be told without making it."""
    task = identity(spec)
    if task.keys() & {"wrappers", "requirements"} or "continuous" in task.get("env_kwargs", {}):
        return None
    return envs.KNOWN.get(task["env"])
