"""The specs of runs in critlab's own loop: the loop's settings, and those of each algorithm.

The defaults are in `critlab.methods`, since they depend on the method and the edition.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from critlab import limits
from critlab.errors import InvalidInput
from critlab.methods import METHODS, VARIANTS, presets
from critlab.spec import envs, tasks, values
from critlab.spec.applying import check_spaces, method_of
from critlab.spec.run import RunSpec
from critlab.spec.values import Count, Keyword, Listed, Real

Width = Annotated[int, Field(ge=1, le=limits.LAYER_WIDTH), BeforeValidator(values.count)]
NumberOrAuto = Annotated[float | Literal["auto"], BeforeValidator(values.number_or_auto)]
Steps = Annotated[int, Field(ge=1, le=limits.STEPS), BeforeValidator(values.count)]
Episodes = Annotated[int, Field(ge=1, le=1000), BeforeValidator(values.count)]
EnvKwargs = Annotated[dict[str, Any], Field(max_length=50), AfterValidator(envs.plain_kwargs)]
Variant = Annotated[
    str,
    Keyword,
    Field(json_schema_extra={"enum": list(dict.fromkeys(m.variant for m in METHODS.values()))}),
]


class LoopSpec(RunSpec):
    """A built-in method or an agent, which critlab's own loop trains."""

    model_config = ConfigDict(defer_build=True)

    env_kwargs: EnvKwargs = Field(
        description="Arguments of the task: numbers, booleans, single words."
    )
    eval_every: Steps = Field(description="Steps between evaluations.")
    eval_episodes: Episodes = Field(description="Episodes per evaluation.")
    gamma: Real = Field(description="Discount.", ge=0, le=1)
    reward_delay: Steps = Field(description="Pay the summed reward every this many steps.")
    preset: Annotated[str | None, Keyword] = Field(
        None,
        description="A named set of values, which the spec's own override.",
        json_schema_extra={"enum": [*presets.PRESETS, None]},
    )

    @property
    def task_kwargs(self) -> dict[str, Any]:
        return self.env_kwargs | self.definition.env_kwargs

    def check_spaces(self, discrete: bool, images: bool) -> None:
        """Raise if the method cannot take such a task."""
        naming = self.model_dump(include={"algo", "variant", "agent"})
        check_spaces(method_of(naming), self.method, self.env, discrete, images)

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        try:
            if tasks.is_reference(self.env_id) or not self.definition.requirements:
                tasks.spelled(self.env_id)
        except InvalidInput as error:
            first = error.problems[0]
            raise InvalidInput(first.cause, first.fix, field="env") from None
        if spaces := self._known_spaces():
            self.check_spaces(spaces.discrete, spaces.images)
        return self

    def _known_spaces(self) -> envs.KnownSpaces | None:
        return tasks.known_spaces(self.model_dump(include={"env", "task", "env_kwargs"}))


class AlgorithmSpec(LoopSpec):
    """A built-in method, or a class that derives from `critlab.reference`."""

    algo: str = Field(description="The algorithm.", json_schema_extra={"enum": list(VARIANTS)})
    variant: Variant = Field(
        description="The baseline (vanilla), its meta-learned twin, or a control."
    )
    hidden: Annotated[list[Width], Listed] = Field(
        description="Hidden widths of the actor and of each critic.",
        min_length=1,
        max_length=limits.LAYERS,
    )
    batch_size: Count = Field(description="Transitions per update.", ge=1, le=limits.BATCH_SIZE)
    actor_lr: Real = Field(description="The actor's learning rate.", gt=0)
    critic_lr: Real = Field(description="The critics' learning rate.", gt=0)


class OffPolicySpec(AlgorithmSpec):
    tau: Real = Field(description="Step of the target networks.", gt=0, le=1)
    buffer_size: Steps = Field(description="Transitions kept for replay.")
    warmup_steps: Count = Field(
        description="Steps of uniformly random actions.", ge=0, le=limits.STEPS
    )
    learning_starts: Count = Field(
        description="The step of the first update.", ge=0, le=limits.STEPS
    )
    updates_per_step: NumberOrAuto = Field(
        description="Updates per step; 'auto' matches the MC twin's work."
    )

    @model_validator(mode="after")
    def _check_replay(self) -> Self:
        if self.updates_per_step == "auto" and self.variant != "updates":
            cause = "'auto' applies to the +updates control only."
            raise InvalidInput(cause, "Give a number.", field="updates_per_step")
        if (spaces := self._known_spaces()) and not spaces.images:
            each = envs.transition_bytes(spaces.observation_size, spaces.action_size)
            envs.check_buffer(min(self.buffer_size, self.total_steps) * each)
        return self


class DdpgSpec(OffPolicySpec):
    exploration_noise: Real = Field(description="Action noise, as a share of the half-range.", ge=0)
    saturation_penalty: Real = Field(
        description="Keeps the actor's outputs out of tanh's flat ends; 0 turns it off.", ge=0
    )


class Td3Spec(DdpgSpec):
    target_noise: Real = Field(description="Noise on the target action.", ge=0)
    target_noise_clip: Real = Field(description="Bound on that noise.", ge=0)
    policy_delay: Count = Field(description="Critic updates per actor update.", ge=1, le=1000)


class SacSpec(OffPolicySpec):
    alpha: NumberOrAuto = Field(description="Entropy temperature; 'auto' learns it, from 1.")
    alpha_lr: Real | None = Field(None, description="The temperature's learning rate.", gt=0)


class MetaSpec(AlgorithmSpec):
    meta_lr: Real = Field(description="The meta-learner's learning rate; 0 freezes it.", ge=0)


class MetaCriticSpec(MetaSpec):
    meta_input: Annotated[Literal["features", "features_state_action"], Keyword] = Field(
        description="What the meta-critic sees."
    )
    meta_loss: Annotated[Literal["clip", "plain"], Keyword] = Field(
        description="The tanh of the validation loss's change, or that loss alone."
    )
    meta_weight_decay: Real = Field(description="Adam's weight decay on the meta-critic.", ge=0)


class PpoSpec(AlgorithmSpec):
    rollout_steps: Count = Field(description="Steps per rollout.", ge=1, le=65_536)
    epochs: Count = Field(description="Passes over each rollout.", ge=1, le=1000)
    gae_lambda: Real = Field(description="λ of the advantage estimate.", ge=0, le=1)
    clip_range: Real = Field(description="Clip of the probability ratio and of the value.", gt=0)
    value_coef: Real = Field(description="Weight of the value loss.", ge=0)
    max_grad_norm: Real = Field(description="Bound on the gradient's norm.", gt=0)

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        if self.batch_size > self.rollout_steps:
            fix = f"Use at most rollout_steps, {self.rollout_steps}."
            raise InvalidInput("A batch is larger than a rollout.", fix, field="batch_size")
        return self


class LirpgSpec(PpoSpec, MetaSpec):
    extrinsic_weight: Real = Field(description="Weight of the task's reward for the policy.", ge=0)
    intrinsic_weight: Real = Field(description="Weight of the learned reward for the policy.", ge=0)


# Each adds a few settings to its bases. A method's class derives from those whose settings it has.
PARTS = (
    *(LoopSpec, AlgorithmSpec, OffPolicySpec, DdpgSpec, Td3Spec, SacSpec),
    *(MetaSpec, MetaCriticSpec, PpoSpec, LirpgSpec),
)
