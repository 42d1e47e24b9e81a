"""The parts of a study's spec that leave decisions to the service: `tune` and `settle`."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.spec import values
from critlab.spec.shared import varied_settings
from critlab.spec.values import Count, Real

# A trial that changed one of these would be measured otherwise, rather than be better.
_MEASUREMENT = ("total_steps", "eval_every", "eval_episodes", "env_kwargs", "reward_delay", "score")

Bound = Annotated[int | float, BeforeValidator(values.bound)]


class Range(values.Part):
    low: Bound
    high: Bound
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise InvalidInput(
                f"low, {self.low:g}, is not below high, {self.high:g}.", "Swap them."
            )
        if self.log and self.low <= 0:
            raise InvalidInput("A log scale cannot reach zero.", "Give a low above 0.")
        return self


def _space(given: dict[str, Any]) -> dict[str, Any]:
    space = varied_settings(given)
    for field, options in space.items():
        if field in (*_MEASUREMENT, "preset"):
            cause = "This changes how a trial is measured, so it cannot be tuned."
            raise InvalidInput(cause, "Give it under `base`.", field=field)
        if isinstance(options, Mapping):
            try:
                space[field] = values.parse(Range, options).model_dump()
            except InvalidInput as error:
                first = error.problems[0]
                where = ".".join(filter(None, [field, first.field]))
                raise InvalidInput.of([Problem(where, first.cause, first.fix)]) from None
        elif not isinstance(options, list) or not 2 <= len(options) <= 1000:
            fix = "Write {low: 1e-5, high: 1e-2, log: true}, or a list of 2 to 1,000 choices."
            raise InvalidInput("This leaves nothing to choose from.", fix, field=field)
    return space


class Tune(values.Part):
    """Search for each method's best settings on each task, then compare those on fresh seeds."""

    trials: Count = Field(20, ge=1, le=limits.TRIALS, description="For each method and task.")
    seeds: Count = Field(2, ge=1, le=100, description="For each trial.")
    total_steps: Count | None = Field(
        None, ge=1, le=limits.STEPS, description="Of a trial; by default as the final runs."
    )
    space: Annotated[dict[str, Any], AfterValidator(_space)] = Field(
        min_length=1, description="Settings, each with {low, high, log} or a list of choices."
    )
    across_tasks: bool = Field(False, description="One setting for each method, on all its tasks.")


class Settle(values.Part):
    """Add batches of seeds until each comparison has an answer. `seeds` is the batch."""

    max_seeds: Count = Field(
        30, ge=2, le=limits.RUNS_PER_STUDY, description="For each arm and task."
    )
    margin: Real | None = Field(
        None, gt=0, description="A smaller difference of scores counts as none."
    )

    def check_batch(self, batch: int) -> None:
        if batch < 2:
            cause = "With `settle` this is the batch, and a test takes two seeds a side."
            raise InvalidInput(cause, "Give 2 or more.", field="seeds")
        if batch > self.max_seeds:
            cause = f"The first batch alone has {batch} seeds."
            raise InvalidInput(
                cause, "Allow more, or give fewer `seeds`.", field="settle.max_seeds"
            )
        looks = -(-self.max_seeds // batch)
        limits.check(looks, limits.LOOKS, "batches", "Give more `seeds`.", "settle.max_seeds")
