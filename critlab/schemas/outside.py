"""The shapes of runs that train elsewhere: logged live, or imported."""

from typing import Literal, NamedTuple

from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    StrictBool,
)

from critlab import limits
from critlab.schemas.common import Request
from critlab.schemas.runs import Run
from critlab.series import Series
from critlab.spec.values import Count, Name, Seed


class ExternalRun(Request):
    study: Name = Field(description="Its name or id. A new name makes the study.", examples=["td3"])
    method: Name = Field(examples=["TD3 (CleanRL)"])
    env: Name = Field(examples=["HalfCheetah-v5"])
    seed: Seed = 0
    name: Name | None = None
    tags: list[Name] = Field([], max_length=50)
    config: dict[Name, StrictBool | int | FiniteFloat | Name | None] = Field({}, max_length=200)
    total_steps: Count | None = Field(None, ge=1, le=limits.STEPS)
    heartbeat: bool = Field(
        False, description="A promise to post metrics, if only {}, once per `lease_seconds`."
    )


class OpenedRun(Run):
    lease_seconds: float = Field(description="The silence after which the run counts as vanished.")


class Stored(BaseModel):
    points: int


class Finish(Request):
    status: Literal["succeeded", "failed", "cancelled"] = "succeeded"
    error: str | None = Field(None, max_length=10_000)


class ImportOptions(BaseModel):
    """What the files do not say themselves."""

    study: Name = Field(description="Its name or id. A new name makes the study.")
    method: Name | None = None
    env: Name | None = None
    seed: Seed | None = Field(None, description="Of a single run. Else from the files' names.")
    step_interval: Count | None = Field(
        None, ge=1, le=10**9, description="For files with no steps."
    )
    step_column: Name | None = None
    value_column: Name | None = Field(None, description="The one to take as eval/return.")
    decimal_mark: Literal[".", ","] | None = None


class Origin(BaseModel):
    files: list[str]
    score_column: str | None = Field(description="What gives eval/return, or else train/return.")
    step_column: str


class ImportedRun(NamedTuple):
    run: ExternalRun
    has_seed: bool  # if not, it gets the lowest one that is free
    identity: str  # equal for the same points under the same labels
    metrics: dict[str, Series]
    end: Finish
    origin: Origin


class Imported(BaseModel):
    study_id: str
    run_ids: list[str]
    already_there: int
    points: int
    notices: list[str]
