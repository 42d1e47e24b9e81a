"""The spec of one run: the fields that every run has, and how written fields become a spec."""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ModelWrapValidatorHandler,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from critlab import limits
from critlab.errors import InvalidInput
from critlab.methods import EDITION, FIRST_EDITION, presets
from critlab.spec import envs, own, tasks, values
from critlab.spec.applying import applies, check_env_kwargs, does_not_apply, method_of
from critlab.spec.resources import Resources
from critlab.spec.values import Count, Keyword, Name, Priority, Seed, Tags

# These say how a run is filed and where it trains, not what it computes.
FILING = ("name", "tags", "device", "priority", "resources", "keep")
# A preset's values stand in the spec themselves, and `ignores` only describes a command.
BOOKKEEPING = (*FILING, "preset", "ignores")

Kind = Literal["built-in", "agent", "command", "outside"]


class ParseContext(NamedTuple):
    """How to fill in what a spec leaves out."""

    edition: int = EDITION
    code_is_read: bool = False


class RunSpec(BaseModel):
    """One training run. Whatever is left out takes the preset's value or the method's default.

    `RunSpec(...)` gives an instance of the subclass that has just that method's settings, as
    `Path(...)` gives a `PosixPath`. `kinds` and `algorithms` hold those classes.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: ClassVar[Kind] = "built-in"
    code_is_read: ClassVar[bool] = True

    method: Name = Field(description="A label: of a built-in method, or any for your own.")
    env: Name = Field(
        description="The task: a Gymnasium id or file.py:function; any name for a script."
    )
    task: tasks.Task | None = Field(None, description="Defines the task that `env` only names.")
    seed: Seed = Field(0, description="Seeds every source of randomness.")
    total_steps: Count = Field(
        1_000_000, ge=1, le=limits.STEPS, description="Environment steps to train for."
    )
    device: Annotated[Literal["auto", "cpu", "cuda"], Keyword] = Field(
        "auto", description="Where to train; 'auto' takes whatever is free."
    )
    resources: Resources | None = Field(
        None, description="What a job needs: cpus, gpus, memory and time."
    )
    name: Name | None = Field(None, description="A name for the run list.")
    tags: Tags = Field([], description="For filtering.")
    priority: Priority | None = Field(None, description="Higher goes first; 0 if left out.")

    def __new__(cls, /, **fields: Any) -> Self:
        chosen: Any = cls
        if cls is RunSpec:
            with contextlib.suppress(InvalidInput):  # which validation raises again, with the rest
                chosen = _class_for(fields, ParseContext())
        spec: Self = super().__new__(chosen)
        return spec

    if TYPE_CHECKING:

        def __init__(self, /, **fields: Any) -> None: ...

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as its fields, since most of the subclasses are made on demand."""
        return values.parse, (RunSpec, self.model_dump(), ParseContext(EDITION, self.code_is_read))

    @classmethod
    def stored(cls, spec: Mapping[str, Any]) -> Self:
        """Read a spec that critlab filled in. Where it lacks a field, that field is newer.

        That of an arm also needs `env`, which picks one of its `tasks`.
        """
        fields = {name: value for name, value in spec.items() if name != "tasks"}
        if "tasks" in spec:
            fields["env"] = spec["tasks"].get(spec["env"], spec["env"])
        return values.parse(cls, fields, ParseContext(FIRST_EDITION, code_is_read=True))

    @property
    def definition(self) -> tasks.Task:
        return self.task or tasks.Task.model_construct(env=self.env)

    @property
    def env_id(self) -> str:
        """What the task is made from. `env` may be a name that the user gave it."""
        return self.definition.env

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_own_class(
        cls, data: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Any:
        if not isinstance(data, Mapping):
            return validate(data)
        context = info.context if isinstance(info.context, ParseContext) else ParseContext()
        chosen = _class_for(data, context)
        if chosen is cls:
            return validate(_filled(data, context))
        if not issubclass(chosen, cls):
            raise InvalidInput(f"This is a {chosen.__name__}, and no {cls.__name__}.")
        return chosen.model_validate(data, context=context)

    @model_validator(mode="after")
    def _check_resources(self) -> Self:
        if self.resources:
            self.resources.check(self.device, own_code=self.kind != "built-in")
        return self

    @model_serializer(mode="wrap")
    def _only_what_is_set(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        from critlab.spec.kinds import FIELDS

        found = serialize(self)
        if self.kind == "built-in":
            found.pop("method", None)  # `algo` and `variant` say it
        return {name: found[name] for name in FIELDS if found.get(name) is not None}

    @classmethod
    def __get_pydantic_json_schema__(
        cls, schema: CoreSchema, handler: GetJsonSchemaHandler, /
    ) -> JsonSchemaValue:
        """A request may hold the fields of any method, and leave out all but a few."""
        from critlab.spec.kinds import written_schema

        return handler(written_schema() if cls is RunSpec else schema)


def _class_for(data: Mapping[str, Any], context: ParseContext) -> type[RunSpec]:
    from critlab.spec.kinds import FIELDS, class_of  # whose classes derive from RunSpec

    return class_of(method_of(values.known_fields(data, FIELDS), context.code_is_read))


def _filled(data: Mapping[str, Any], context: ParseContext) -> dict[str, Any]:
    """The written fields, over the preset's values and the method's defaults."""
    from critlab.spec.kinds import FIELDS

    given = tasks.with_task(values.known_fields(data, FIELDS), not context.code_is_read)
    method = method_of(given, context.code_is_read)
    if "code" not in method.settings:
        given.pop("code", None)
        given["method"] = method.label
    elif "method" not in given:
        given["method"] = own.default_label(given)
    for field in given:
        if not applies(field, method, given):
            raise does_not_apply(field, method)
    check_env_kwargs(method, given)
    filled = method.defaults(context.edition)
    if "preset" in given:
        filled |= presets.preset(values.keyword(f"{given['preset']!s:.40}")).for_method(method)
    filled |= given | ({"algo": method.algo, "variant": method.variant} if method.algo else {})
    if "task" not in given and isinstance(given.get("env"), str):
        filled["env"] = envs.proper_case(given["env"].strip())
    return {k: v for k, v in filled.items() if v is not None and applies(k, method, given)}


def fingerprint(spec: Mapping[str, Any], *, ignoring: tuple[str, ...] = ()) -> str:
    """Equal for two stored specs exactly when they differ only in the fields to ignore."""
    kept = {name: value for name, value in spec.items() if name not in ignoring}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()[:32]


def pack_key(spec: Mapping[str, Any]) -> str:
    """Equal for runs that can train together, since they differ only in seed and filing."""
    return fingerprint(
        spec, ignoring=("seed", "name", "tags", "preset", "priority", "ignores", "keep")
    )
