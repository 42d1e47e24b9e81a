"""What a study remembers: everything that was done to it after there were scores to look at."""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field

from critlab.schemas.plans import Grid
from critlab.spec.objective import Objective
from critlab.spec.values import Name, Seed

Kind = Literal[
    "cancelled",
    "retried",
    "deleted",
    "removed",
    "added",
    "extended",
    "excluded",
    "included",
    "objective",
    "confirmed",
]
Tasks = dict[str, list[Name]]  # by arm
Step = Annotated[int, Field(ge=0, lt=2**63)]


class Mark(BaseModel):
    """Where one metric of a seed stood when it stopped."""

    step: Step
    last: float
    low: float
    high: float
    scores: dict[str, float | None]


class PastSeed(BaseModel):
    """All that is kept of a run that has been deleted, or of an attempt that has been retried."""

    run: str
    arm: str
    method: Name
    label: str
    external: bool
    spec: dict[str, Any]
    tuned: list[str]
    env: Name
    seed: Seed
    step: Step
    failed: bool = Field(description="By its own fault.")
    how: str = Field(description="What became of it, such as 'was deleted'.")
    objective: Objective = Field(description="Whose goal and threshold its marks are by.")
    marks: dict[str, Mark] = Field(description="By metric.")
    excluded: str | None = None
    import_id: str | None = None


class Entry(BaseModel):
    at: AwareDatetime
    kind: Kind
    text: str
    deleted_runs: list[str] = Field([], description="Those of it that still count, by id.")


class Event(BaseModel):
    at: AwareDatetime
    kind: Kind
    text: str
    seeds: list[PastSeed] = []
    # It is another look at any two groups that were both `seen`, if it `changed` either.
    seen: Tasks = {}
    changed: Tasks = {}
    # Of a confirmation: what it chose, and the groups that began again on fresh seeds.
    grids: list[Grid] = []
    restarted: Tasks = {}
