"""The spec of one run."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from critlab import limits
from critlab.errors import InvalidInput, suggestion
from critlab.spec import envs, methods, values
from critlab.spec.values import Count, Keyword, Listed, Name, Real, Seed

# These say how a run is filed and where it trains, not what it computes.
BOOKKEEPING = ("name", "tags", "preset", "device")

Width = Annotated[int, Field(ge=1, le=limits.LAYER_WIDTH), BeforeValidator(values.count)]
NumberOrAuto = Annotated[float | Literal["auto"], BeforeValidator(values.number_or_auto)]


def _own(description: str, **bounds: Any) -> Any:
    """A setting whose default, and whether it applies, depends on the method."""
    return Field(default_factory=lambda: None, description=description, **bounds)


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

    algo: Annotated[Literal["ddpg", "td3", "sac", "ppo"], Keyword] = Field(
        description="The algorithm."
    )
    variant: Annotated[Literal["vanilla", "mc", "updates", "params", "lirpg"], Keyword] = Field(
        "vanilla", description="The baseline, its meta-learned twin, or a control."
    )
    env: Annotated[Name, AfterValidator(envs.spelled)] = Field(
        description="A Gymnasium id with continuous actions."
    )
    env_kwargs: Annotated[dict[str, Any], AfterValidator(envs.plain_kwargs)] = Field(
        {}, max_length=50, description="Arguments of the task: numbers, booleans, single words."
    )
    seed: Seed = Field(0, description="Seeds every source of randomness.")
    total_steps: Count = Field(
        1_000_000, ge=1, le=limits.STEPS, description="Environment steps to train for."
    )
    eval_every: Count = Field(5000, ge=1, le=limits.STEPS, description="Steps between evaluations.")
    eval_episodes: Count = Field(10, ge=1, le=1000, description="Episodes per evaluation.")
    gamma: Real = Field(0.99, ge=0, le=1, description="Discount.")
    reward_delay: Count = Field(
        1, ge=1, le=limits.STEPS, description="Pay the summed reward every this many steps."
    )

    hidden: Annotated[list[Width], Listed] = _own(
        "Hidden widths of the actor and of each critic.", min_length=1, max_length=limits.LAYERS
    )
    batch_size: Count = _own("Transitions per update.", ge=1, le=limits.BATCH_SIZE)
    actor_lr: Real = _own("The actor's learning rate.", gt=0)
    critic_lr: Real = _own("The critics' learning rate.", gt=0)

    tau: Real = _own("Step of the target networks.", gt=0, le=1)
    buffer_size: Count = _own("Transitions kept for replay.", ge=1, le=limits.STEPS)
    warmup_steps: Count = _own("Steps of uniformly random actions.", ge=0, le=limits.STEPS)
    learning_starts: Count = _own("The step of the first update.", ge=0, le=limits.STEPS)
    updates_per_step: NumberOrAuto = _own("Updates per step; 'auto' matches the MC twin's work.")
    exploration_noise: Real = _own("Action noise, as a share of the half-range.", ge=0)
    target_noise: Real = _own("Noise on the target action.", ge=0)
    target_noise_clip: Real = _own("Bound on that noise.", ge=0)
    policy_delay: Count = _own("Critic updates per actor update.", ge=1, le=1000)
    alpha: NumberOrAuto = _own("Entropy temperature; 'auto' learns it, from 1.")
    alpha_lr: Real = _own("The temperature's learning rate.", gt=0)

    meta_lr: Real = _own("The meta-learner's learning rate; 0 freezes it.", ge=0)
    meta_input: Annotated[Literal["features", "features_state_action"], Keyword] = _own(
        "What the meta-critic sees."
    )
    meta_loss: Annotated[Literal["clip", "plain"], Keyword] = _own(
        "The tanh of the validation loss's change, or that loss alone."
    )
    meta_weight_decay: Real = _own("Adam's weight decay on the meta-critic.", ge=0)

    rollout_steps: Count = _own("Steps per rollout.", ge=1, le=65_536)
    epochs: Count = _own("Passes over each rollout.", ge=1, le=1000)
    gae_lambda: Real = _own("λ of the advantage estimate.", ge=0, le=1)
    clip_range: Real = _own("Clip of the probability ratio and of the value.", gt=0)
    value_coef: Real = _own("Weight of the value loss.", ge=0)
    max_grad_norm: Real = _own("Bound on the gradient's norm.", gt=0)
    extrinsic_weight: Real = _own("Weight of the task's reward for the policy.", ge=0)
    intrinsic_weight: Real = _own("Weight of the learned reward for the policy.", ge=0)

    device: Annotated[Literal["auto", "cpu", "cuda"], Keyword] = Field(
        "auto", description="Where to train; 'auto' takes whatever is free."
    )
    name: Name | None = Field(None, description="A name for the run list.")
    tags: Annotated[list[Name], Listed] = Field([], max_length=50, description="For filtering.")
    preset: Annotated[Literal["paper", "authors", "torcs"] | None, Keyword] = Field(
        None, description="A named set of values, which the spec's own override."
    )

    @property
    def method(self) -> str:
        return methods.label(self.algo, self.variant)

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        given = values.known_fields(data, cls.model_fields)
        algo, variant = method_of(given)
        alpha = values.keyword(given.get("alpha", "auto"))
        for field in given:
            if not methods.applies(field, algo, variant, alpha):
                raise _does_not_apply(field, methods.label(algo, variant))
        filled = {**methods.defaults(algo, variant), **_preset(given, algo, variant), **given}
        return {k: v for k, v in filled.items() if methods.applies(k, algo, variant, alpha)}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.updates_per_step == "auto" and self.variant != "updates":
            cause = "'auto' applies to the +updates control only."
            raise InvalidInput(cause, "Give a number.", field="updates_per_step")
        if self.algo == "ppo" and self.batch_size > self.rollout_steps:
            fix = f"Use at most rollout_steps, {self.rollout_steps}."
            raise InvalidInput("A batch is larger than a rollout.", fix, field="batch_size")
        if self.algo != "ppo" and self.env in envs.BUILT_IN:
            envs.check_buffer(min(self.buffer_size, self.total_steps), *envs.BUILT_IN[self.env])
        return self

    @model_serializer(mode="wrap")
    def _only_what_applies(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value is not None}


def method_of(given: Mapping[str, Any]) -> tuple[str, str]:
    if "algo" not in given:
        fix = f"Add one of {', '.join(methods.VARIANTS)}."
        raise InvalidInput("A value is required.", fix, field="algo")
    algo = values.keyword(f"{given['algo']!s:.40}")
    variant = values.keyword(f"{given.get('variant', 'vanilla')!s:.40}")
    if algo not in methods.VARIANTS:
        fix = f"Use one of {', '.join(methods.VARIANTS)}; `variant` picks mc or a control."
        raise InvalidInput(f"{algo!r} is not an algorithm.", fix, field="algo")
    if variant not in methods.VARIANTS[algo]:
        fix = f"With {algo}, use one of {', '.join(methods.VARIANTS[algo])}. {methods.METHOD_LIST}"
        raise InvalidInput(f"{algo} has no variant {variant!r}.", fix, field="variant")
    return algo, variant


def fingerprint(spec: Mapping[str, Any], *, ignoring: tuple[str, ...] = ()) -> str:
    """Equal for two stored specs exactly when they differ only in the fields to ignore."""
    kept = {name: value for name, value in spec.items() if name not in ignoring}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()[:32]


def _preset(given: Mapping[str, Any], algo: str, variant: str) -> dict[str, Any]:
    if "preset" not in given:
        return {}
    name = values.keyword(f"{given['preset']!s:.40}")
    if name not in methods.PRESETS:
        fix = suggestion(name, methods.PRESETS, f"Use one of {', '.join(methods.PRESETS)}.")
        raise InvalidInput(f"{name!r} is not a preset.", fix, field="preset")
    return methods.PRESETS[name].for_method(algo, variant)


def _does_not_apply(field: str, method: str) -> InvalidInput:
    users = [name for name, pair in methods.METHODS.items() if methods.applies(field, *pair)]
    if method in users:
        return InvalidInput("A fixed alpha is not learned.", "Remove it.", field=field)
    fix = f"Remove it, or use one of {', '.join(users)}."
    return InvalidInput(f"This setting does not apply to {method}.", fix, field=field)
