"""The shapes of the REST API, other than the specs."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    StrictBool,
    model_validator,
)

from critlab import limits
from critlab.errors import InvalidInput, Problem
from critlab.series import Series
from critlab.spec.study import Envs, Methods, Seeds
from critlab.spec.values import Count, Name, Seed

Item = TypeVar("Item")

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")
Score = Literal["mean_of_max", "final_mean"]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ErrorBody(BaseModel):
    message: str
    problems: list[Problem]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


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
    study: str | None
    study_id: str | None
    external: bool = Field(description="Whether it was trained outside critlab.")
    spec: dict[str, Any] = Field(description="Every default filled in; an outside run's config.")
    resolved: dict[str, Any] = Field(description="Widths, parameter counts, updates per step.")
    step: int
    total_steps: int | None
    attempt: int
    error: str | None
    notices: list[str]
    waiting: str | None = Field(description="Why a queued run has not started.")
    last_return: float | None
    steps_per_second: float | None
    seconds_left: float | None
    elapsed_seconds: float | None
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


class Stored(BaseModel):
    points: int


class Finish(Request):
    status: Literal["succeeded", "failed", "cancelled"] = "succeeded"
    error: str | None = Field(None, max_length=10_000)


class Video(BaseModel):
    status: Literal["none", "queued", "recording", "ready", "failed"]
    policy: str | None = None
    error: str | None = None
    waiting: str | None = None


class StudyBrief(BaseModel):
    id: str
    name: str
    created_at: datetime
    counts: dict[Status, int]


class Study(StudyBrief):
    spec: dict[str, Any] | None = Field(description="The spec that was submitted last.")
    run_ids: list[str]


class Submitted(Study):
    added: int = Field(description="How many of the runs are new.")


class Addition(Request):
    """More of a study. Each list joins the study's own."""

    methods: Methods | None = None
    envs: Envs | None = None
    seeds: Seeds | None = Field(None, examples=[10])


class Preview(BaseModel):
    runs: int
    new_runs: int
    total_steps: int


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


class ImportedRun(NamedTuple):
    run: ExternalRun
    has_seed: bool  # if not, it gets the lowest one that is free
    identity: str  # equal for the same points under the same labels
    metrics: dict[str, Series]
    end: Finish


class Imported(BaseModel):
    study_id: str
    run_ids: list[str]
    already_there: int
    points: int
    notices: list[str]


class Worker(BaseModel):
    name: str
    host: str
    version: str
    alive: bool
    seen_at: datetime
    slots: int
    gpus: list[str]
    envs: list[str]
    problem: str | None = Field(description="Why it takes no run.")
    runs: list[Run]


class Env(BaseModel):
    id: str
    built_in: bool
    observation_size: int | None
    action_size: int | None
    workers: int = Field(description="Live workers that have it.")


class Preset(BaseModel):
    name: str
    description: str
    values: dict[str, dict[str, Any]] = Field(description="What it sets, for each algorithm.")


class Method(BaseModel):
    method: str
    algo: str
    variant: str
    colour: str
    defaults: dict[str, Any]


class Row(BaseModel):
    """One group's scores on one task. docs/comparing.md defines them."""

    env: str
    method: str
    label: str
    n: int
    max_of_mean: float | None = None
    std_at_max: float | None = None
    step_at_max: int | None = None
    mean_of_max: float | None = None
    std_of_max: float | None = None
    final_mean: float | None = None
    final_std: float | None = None
    last_step: int | None = Field(None, description="The last step that all counted seeds reached.")
    provisional: bool = False
    left_out: dict[str, str] = Field({}, description="Runs that are not counted, with the reason.")
    inactive_meta_critics: int = 0


class Comparison(BaseModel):
    env: str
    method: str
    baseline: str
    verdict: Literal["better", "worse", "inconclusive"] = "inconclusive"
    n: int
    n_baseline: int
    step: int | None = Field(None, description="Both sides are scored up to this step.")
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    seeds_needed: int | None = None
    provisional: bool
    text: str = ""
    warnings: list[str] = []


class Summary(BaseModel):
    metric: str
    score: Score
    rows: list[Row]
    comparisons: list[Comparison]
    notes: list[str]


class Estimate(BaseModel):
    value: float
    interval: tuple[float, float] | None = Field(description="95%; it takes two seeds a task.")


class Overall(BaseModel):
    label: str
    iqm: Estimate
    profile: list[float] = Field(description="The share of its scores above each threshold.")


class Improvement(BaseModel):
    method: str
    baseline: str
    probability: Estimate


class Aggregate(BaseModel):
    normalisation: str
    envs: list[str] = []
    provisional: bool = False
    left_out: list[str] = Field([], description="Labels that lack a score on one of the tasks.")
    thresholds: list[float] = []
    groups: list[Overall] = []
    improvements: list[Improvement] = []


class Health(BaseModel):
    database: bool
    broker: bool
    version: str
