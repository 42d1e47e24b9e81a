"""The spec of one run."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from critlab import limits
from critlab.errors import InvalidInput
from critlab.methods import EDITION, FIRST_EDITION, METHODS, VARIANTS, presets
from critlab.spec import commands, envs, own, values
from critlab.spec.applying import applies, check_env_kwargs, does_not_apply, method_of
from critlab.spec.resources import Resources
from critlab.spec.values import Count, Keyword, Listed, Name, Priority, Real, Seed, Tags

# These say how a run is filed and where it trains, not what it computes.
FILING = ("name", "tags", "device", "priority", "resources", "keep")
# A preset's values stand in the spec themselves, and `ignores` only describes a command.
BOOKKEEPING = (*FILING, "preset", "ignores")

Width = Annotated[int, Field(ge=1, le=limits.LAYER_WIDTH), BeforeValidator(values.count)]
NumberOrAuto = Annotated[float | Literal["auto"], BeforeValidator(values.number_or_auto)]


def _per_method(description: str, **bounds: Any) -> Any:
    """A setting whose default, and whether it applies, depends on the method."""
    return Field(default_factory=lambda: None, description=description, **bounds)


class ParseContext(NamedTuple):
    """How to fill in what a spec leaves out."""

    edition: int = EDITION
    code_is_read: bool = False


class RunSpec(BaseModel):
    """One training run. Whatever is left out takes the preset's value or the method's default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        json_schema_extra={
            "examples": [
                {"algo": "td3", "variant": "mc", "env": "HalfCheetah-v5", "total_steps": 30000}
            ]
        },
    )

    algo: str = _per_method("The algorithm.", json_schema_extra={"enum": list(VARIANTS)})
    variant: Annotated[str, Keyword] = _per_method(
        "The baseline (vanilla), its meta-learned twin, or a control.",
        json_schema_extra={"enum": list(dict.fromkeys(m.variant for m in METHODS.values()))},
    )
    method: Name = _per_method("A label: of a built-in method, or any for your own.")
    agent: own.Agent = _per_method("Your own class, as file.py:Class.")
    command: own.Command = _per_method("Your own script, with {seed}, {env} and the like.")
    code: own.Code = _per_method("The folder of your code, or the hash that POST /code gave it.")
    config: own.Config = _per_method("Your own method's settings.")
    score: Name = _per_method("The tag of a command's logs that is its eval/return.")
    ignores: Annotated[list[Annotated[Literal["seed", "env"], Keyword]], Listed] = _per_method(
        "What a command has no placeholder for, since its script chooses that itself.", max_length=2
    )
    requirements: own.Requirements = _per_method(
        "Packages for your code: a list, or a requirements file, pyproject.toml or uv.lock in it."
    )
    python: own.Python = _per_method("The version of Python that runs your command, such as 3.10.")
    keep: own.Keep = _per_method("Patterns of the files to keep, of those that your code writes.")

    env: Name = Field(description="A Gymnasium id with continuous actions; any for a command.")
    env_kwargs: Annotated[dict[str, Any], AfterValidator(envs.plain_kwargs)] = _per_method(
        "Arguments of the task: numbers, booleans, single words.", max_length=50
    )
    seed: Seed = Field(0, description="Seeds every source of randomness.")
    total_steps: Count = Field(
        1_000_000, ge=1, le=limits.STEPS, description="Environment steps to train for."
    )
    eval_every: Count = _per_method("Steps between evaluations.", ge=1, le=limits.STEPS)
    eval_episodes: Count = _per_method("Episodes per evaluation.", ge=1, le=1000)
    gamma: Real = _per_method("Discount.", ge=0, le=1)
    reward_delay: Count = _per_method(
        "Pay the summed reward every this many steps.", ge=1, le=limits.STEPS
    )

    hidden: Annotated[list[Width], Listed] = _per_method(
        "Hidden widths of the actor and of each critic.", min_length=1, max_length=limits.LAYERS
    )
    batch_size: Count = _per_method("Transitions per update.", ge=1, le=limits.BATCH_SIZE)
    actor_lr: Real = _per_method("The actor's learning rate.", gt=0)
    critic_lr: Real = _per_method("The critics' learning rate.", gt=0)

    tau: Real = _per_method("Step of the target networks.", gt=0, le=1)
    buffer_size: Count = _per_method("Transitions kept for replay.", ge=1, le=limits.STEPS)
    warmup_steps: Count = _per_method("Steps of uniformly random actions.", ge=0, le=limits.STEPS)
    learning_starts: Count = _per_method("The step of the first update.", ge=0, le=limits.STEPS)
    updates_per_step: NumberOrAuto = _per_method(
        "Updates per step; 'auto' matches the MC twin's work."
    )
    exploration_noise: Real = _per_method("Action noise, as a share of the half-range.", ge=0)
    saturation_penalty: Real = _per_method(
        "Keeps the actor's outputs out of tanh's flat ends; 0 turns it off.", ge=0
    )
    target_noise: Real = _per_method("Noise on the target action.", ge=0)
    target_noise_clip: Real = _per_method("Bound on that noise.", ge=0)
    policy_delay: Count = _per_method("Critic updates per actor update.", ge=1, le=1000)
    alpha: NumberOrAuto = _per_method("Entropy temperature; 'auto' learns it, from 1.")
    alpha_lr: Real = _per_method("The temperature's learning rate.", gt=0)

    meta_lr: Real = _per_method("The meta-learner's learning rate; 0 freezes it.", ge=0)
    meta_input: Annotated[Literal["features", "features_state_action"], Keyword] = _per_method(
        "What the meta-critic sees."
    )
    meta_loss: Annotated[Literal["clip", "plain"], Keyword] = _per_method(
        "The tanh of the validation loss's change, or that loss alone."
    )
    meta_weight_decay: Real = _per_method("Adam's weight decay on the meta-critic.", ge=0)

    rollout_steps: Count = _per_method("Steps per rollout.", ge=1, le=65_536)
    epochs: Count = _per_method("Passes over each rollout.", ge=1, le=1000)
    gae_lambda: Real = _per_method("λ of the advantage estimate.", ge=0, le=1)
    clip_range: Real = _per_method("Clip of the probability ratio and of the value.", gt=0)
    value_coef: Real = _per_method("Weight of the value loss.", ge=0)
    max_grad_norm: Real = _per_method("Bound on the gradient's norm.", gt=0)
    extrinsic_weight: Real = _per_method("Weight of the task's reward for the policy.", ge=0)
    intrinsic_weight: Real = _per_method("Weight of the learned reward for the policy.", ge=0)

    device: Annotated[Literal["auto", "cpu", "cuda"], Keyword] = Field(
        "auto", description="Where to train; 'auto' takes whatever is free."
    )
    resources: Resources | None = Field(
        None, description="What a job needs: cpus, gpus, memory and time."
    )
    name: Name | None = Field(None, description="A name for the run list.")
    tags: Tags = Field([], description="For filtering.")
    priority: Priority | None = Field(None, description="Higher goes first; 0 if left out.")
    preset: Annotated[str | None, Keyword] = Field(
        None,
        description="A named set of values, which the spec's own override.",
        json_schema_extra={"enum": [*presets.PRESETS, None]},
    )

    @classmethod
    def stored(cls, spec: Mapping[str, Any]) -> Self:
        """Read a spec that critlab filled in. Where it lacks a field, that field is newer."""
        return values.parse(cls, spec, ParseContext(FIRST_EDITION, code_is_read=True))

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, Mapping):
            return data
        context = info.context or ParseContext()
        given = values.known_fields(data, cls.model_fields)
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
        return {k: v for k, v in filled.items() if v is not None and applies(k, method, given)}

    @field_validator("env")
    @classmethod
    def _spell_env(cls, env: str, info: ValidationInfo) -> str:
        return envs.proper_case(env) if info.data.get("command") else envs.spelled(env)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.updates_per_step == "auto" and self.variant != "updates":
            cause = "'auto' applies to the +updates control only."
            raise InvalidInput(cause, "Give a number.", field="updates_per_step")
        if self.rollout_steps and self.batch_size > self.rollout_steps:
            fix = f"Use at most rollout_steps, {self.rollout_steps}."
            raise InvalidInput("A batch is larger than a rollout.", fix, field="batch_size")
        if self.buffer_size and self.env in envs.BUILT_IN:
            envs.check_buffer(min(self.buffer_size, self.total_steps), *envs.BUILT_IN[self.env])
        if self.resources:
            self.resources.check(self.device, own_code=bool(self.agent or self.command))
        if self.command:
            commands.fill(self, checkpoint_dir="")
        return self

    @model_serializer(mode="wrap")
    def _only_what_applies(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        stored = {name: value for name, value in serialize(self).items() if value is not None}
        if not (self.agent or self.command):
            stored.pop("method", None)  # `algo` and `variant` say it
        return stored


def fingerprint(spec: Mapping[str, Any], *, ignoring: tuple[str, ...] = ()) -> str:
    """Equal for two stored specs exactly when they differ only in the fields to ignore."""
    kept = {name: value for name, value in spec.items() if name not in ignoring}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()[:32]


def pack_key(spec: Mapping[str, Any]) -> str:
    """Equal for runs that can train together, since they differ only in seed and filing."""
    return fingerprint(
        spec, ignoring=("seed", "name", "tags", "preset", "priority", "ignores", "keep")
    )
