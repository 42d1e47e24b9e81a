"""The shapes of a run, and of what is asked of one."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    model_validator,
)

from critlab import limits
from critlab.caller import ADMIN
from critlab.errors import InvalidInput
from critlab.schemas.common import Request, Status
from critlab.spec.values import Count

Stage = Literal["tune", "final"]


class MetaHealth(BaseModel):
    active: bool
    inactive_since: int | None
    overwhelming: bool = Field(description="Whether the critic's own gradient has vanished.")
    influence: float | None = Field(description="The latest meta/influence.")
    threshold: float


class Run(BaseModel):
    id: str
    status: Status
    method: str
    env: str
    seed: int
    name: str | None
    tags: list[str]
    owner: str = ADMIN
    notes: str = ""
    priority: int = 0
    archived: bool = False
    study: str | None
    study_id: str | None
    arm: str | None = Field(None, description="Its arm's id, if it is in a study.")
    arm_label: str | None = Field(None, description="In lists: what sets its arm apart.")
    stage: Stage = Field("final", description="Only final runs enter a verdict.")
    trial: int | None = Field(None, description="Its number, if it is a trial of tuning.")
    tuned: list[str] = Field([], description="The fields of its spec that tuning has set.")
    code: str | None = Field(None, description="The hash of the user's code that it runs.")
    runs_code: bool = Field(False, description="Whether its method or its task is submitted code.")
    reused_from: str | None = Field(None, description="The run that it is a copy of.")
    external: bool = Field(description="Whether it was trained outside critlab.")
    spec: dict[str, Any] = Field(description="Every default filled in; an outside run's config.")
    resolved: dict[str, Any] = Field(description="Widths, parameter counts, updates per step.")
    step: int
    total_steps: int | None
    attempt: int
    error: str | None
    lost: bool = Field(False, description="Whether the machinery failed it, not its method.")
    excluded: str | None = Field(None, description="Why it is left out of every score.")
    notices: list[str]
    warnings: list[str] = Field([], description="Signs that its training has gone wrong.")
    waiting: str | None = Field(description="Why a queued run has not started.")
    building: str | None = Field(None, description="What its worker does to build its environment.")
    queue_position: int | None = Field(None, description="1 is next. Null past the first 1,000.")
    last_return: float | None
    steps_per_second: float | None
    seconds_left: float | None
    elapsed_seconds: float | None = Field(description="For which it ran, in all its attempts.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    worker: str | None
    provenance: dict[str, Any]
    checkpoint_step: int | None
    policies: list[str]
    metrics: list[str]
    meta_critic: MetaHealth | None


class Extension(Request):
    total_steps: Count = Field(ge=1, le=limits.STEPS, examples=[2_000_000])


class Points(Request):
    steps: list[Annotated[int, Field(ge=0, le=limits.STEPS)]] = Field(
        fail_fast=True, max_length=limits.POINTS_PER_REQUEST, examples=[[0, 5000]]
    )
    values: list[float | None] = Field(
        fail_fast=True, max_length=limits.POINTS_PER_REQUEST, examples=[[-1.9, 310.5]]
    )

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.steps) != len(self.values):
            cause = f"There are {len(self.steps)} steps and {len(self.values)} values."
            raise InvalidInput(cause, "Give one value for each step.")
        return self


class Video(BaseModel):
    status: Literal["none", "queued", "recording", "ready", "failed"]
    policy: str | None = None
    step: int | None = Field(None, description="At which the recorded policy was saved.")
    outdated: bool = Field(False, description="Whether the run has trained on since.")
    error: str | None = None
    waiting: str | None = None
