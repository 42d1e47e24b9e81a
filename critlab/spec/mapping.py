"""What a user can say about the meaning of a log file, in an import or in a method's `logs`."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from critlab.errors import InvalidInput
from critlab.spec.values import Count, Name, Real


def _names(given: object) -> object:
    """One text may hold several names, with commas between them."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        return given
    return [name for text in texts for name in text.split(",") if name.strip()]


Names = Annotated[list[Name], Field(max_length=200), BeforeValidator(_names)]


class LogMapping(BaseModel):
    """The importer proposes whatever is left out. A column may also be a tag, or a parameter."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    step_column: Name | None = Field(None, description="The one with the environment's step.")
    length_column: Name | None = Field(
        None, description="The one with each training episode's length. Its sum is the step."
    )
    value_column: Name | None = Field(
        None, description="The one to take as eval/return, unless it comes from training."
    )
    train_column: Name | None = Field(None, description="The one to take as train/return.")
    seed_column: Name | None = Field(None, description="The one that tells the seeds apart.")
    method_column: Name | None = Field(None, description="The one that names the method.")
    env_column: Name | None = Field(None, description="The one that names the task.")
    settings: Names = Field([], description="Those that set a method's arms apart, as `lr` does.")
    ignore: Names = Field([], description="Those to skip, so that they tell no runs apart.")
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

    @model_validator(mode="after")
    def _the_step_is_said_once(self) -> Self:
        if self.step_column and self.length_column:
            cause = "The column of steps and the column of lengths both say the step."
            raise InvalidInput(cause, "Give only one of them.")
        return self
