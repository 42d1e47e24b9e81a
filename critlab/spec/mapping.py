"""What a user can say about the meaning of a log file, in an import or in a method's `logs`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from critlab.spec.values import Count, Name, Real


class LogMapping(BaseModel):
    """The importer proposes whatever is left out. A column may also be a tag, or a parameter."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    step_column: Name | None = Field(None, description="The one with the environment's step.")
    value_column: Name | None = Field(
        None, description="The one to take as eval/return, unless it comes from training."
    )
    train_column: Name | None = Field(None, description="The one to take as train/return.")
    seed_column: Name | None = Field(None, description="The one that tells the seeds apart.")
    method_column: Name | None = Field(None, description="The one that names the method.")
    env_column: Name | None = Field(None, description="The one that names the task.")
    step_interval: Annotated[Count, Field(ge=1, le=10**9)] | None = Field(
        None, description="The steps between two values, in a file with no steps."
    )
    step_scale: Annotated[Real, Field(gt=0, le=10**12)] | None = Field(
        None, description="Multiplies every step, as by the steps in an iteration."
    )
    resumed: bool = Field(
        False, description="Where steps go back or files overlap, one training was resumed."
    )
    split_seeds: bool = Field(False, description="Where steps go back, another seed begins.")
    decimal_mark: Literal[".", ","] | None = None
