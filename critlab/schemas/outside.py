"""The shapes of outside runs: logged live, or imported."""

from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    StrictBool,
    model_validator,
)

from critlab import limits
from critlab.errors import InvalidInput
from critlab.schemas.common import Request
from critlab.schemas.runs import Run
from critlab.series import Series
from critlab.spec.mapping import LogMapping
from critlab.spec.values import Count, Name, Seed

UNSENT_FILE = (
    "critlab-unsent-"  # how the name of a file of points that a script could not send begins
)


def _storable(value: Any) -> Any:
    if isinstance(value, dict | list):
        fix = "Give a nested setting flat, as `net.depth`, and a list as text."
        raise InvalidInput("A setting is one number, boolean or text.", fix)
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise InvalidInput("The number has more than 64 bits.", "Give it as text.")
    return value


Setting = Annotated[StrictBool | int | FiniteFloat | Name | None, BeforeValidator(_storable)]
Config = Annotated[dict[Name, Setting], Field(max_length=200)]


class ExternalRun(Request):
    study: Name = Field(description="Its name or id. A new name makes the study.", examples=["td3"])
    method: Name = Field(examples=["TD3 (CleanRL)"])
    env: Name = Field(examples=["HalfCheetah-v5"])
    seed: Seed = 0
    name: Name | None = None
    tags: list[Name] = Field([], max_length=50)
    config: Config = Field({})
    total_steps: Count | None = Field(None, ge=1, le=limits.STEPS)
    heartbeat: bool = Field(
        False, description="A promise to post metrics, if only {}, once per `lease_seconds`."
    )
    resume: bool = Field(
        False, description="Go on with the run of this method, config, task and seed, if it exists."
    )


class OpenedRun(Run):
    lease_seconds: float = Field(description="The silence after which the run counts as vanished.")
    warning: str | None = Field(None, description="Such as that the study has this seed already.")


class Stored(BaseModel):
    points: int


class Finish(Request):
    status: Literal["succeeded", "failed", "cancelled"] = "succeeded"
    error: str | None = Field(None, max_length=10_000)


class LogOptions(LogMapping):
    """What the files do not say themselves."""

    method: Name | None = None
    env: Name | None = None
    seed: Seed | None = Field(None, description="Of a single run. Else from the files' names.")
    same_tasks: bool | None = Field(
        None, description="Whether tasks whose names differ only in case and punctuation are one."
    )

    @model_validator(mode="after")
    def _each_is_said_once(self) -> Self:
        pairs = [(label, f"{label}-column") for label in ("method", "env", "seed")]
        for one, other in pairs:
            if getattr(self, one) is not None and getattr(self, other.replace("-", "_")):
                raise InvalidInput(f"With --{one}, --{other} has no effect.", "Leave one out.")
        if self.resumed and self.split_seeds:
            raise InvalidInput("--resumed and --split-seeds contradict each other.", "Give one.")
        return self


class ImportOptions(LogOptions):
    study: Name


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
    excluded: str | None

    @property
    def points(self) -> int:
        return sum(len(series.steps) for series in self.metrics.values())


class ColumnUse(BaseModel):
    """What became of one column, tag or file, wherever it came up."""

    column: str | None = Field(description="Null for a whole file, or for lines of one.")
    read_as: str | None = Field(description="A metric, or the step or a label. Null if skipped.")
    why: str | None = Field(description="Why it is skipped.")
    values: int | None = Field(description="How many, where they were counted.")
    file: str = Field(description="The first of the files that this holds for.")
    files: int


class ReadFiles(NamedTuple):
    runs: list[ImportedRun]
    notices: list[str]
    account: list[ColumnUse]


class PreviewedRun(Origin):
    name: str | None
    method: str
    config: dict[str, Any] = Field({}, description="The settings that set its arm apart.")
    env: str
    seed: int
    score: str | None = Field(description="eval/return, or else train/return, if it has either.")
    first_step: int
    last_step: int
    points: int
    already_there: bool


class ImportPreview(BaseModel):
    runs: list[PreviewedRun]
    notices: list[str] = Field(description="What is skipped, averaged or assumed.")
    account: list[ColumnUse] = Field([], description="What is read as what, and what is skipped.")


class Import(BaseModel):
    id: str
    study_id: str
    study: str
    runs: int
    created_at: datetime


class Imported(BaseModel):
    id: str | None = Field(description="To undo it by. Null if it added no run.")
    study_id: str
    run_ids: list[str]
    already_there: int
    points: int
    notices: list[str]
    account: list[ColumnUse] = Field([], description="What was read as what, and what was skipped.")
