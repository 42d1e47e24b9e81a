"""The shapes of a study, and of what is asked of one."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from critlab.caller import ADMIN
from critlab.schemas.common import Request, Status
from critlab.spec.objective import DEFAULT, Objective
from critlab.spec.study import Envs, Methods, SeedsOrCount


class StudyBrief(BaseModel):
    id: str
    name: str
    created_at: datetime
    counts: dict[Status, int]
    finished: bool = Field(False, description="Nothing runs, and no planner has more to add.")
    owner: str = ADMIN
    notes: str = ""
    tags: list[str] = []
    priority: int = 0
    archived: bool = False


class Arm(BaseModel):
    """A method with its settings and its code."""

    id: str
    method: str
    label: str = Field(description="The method, and what sets it apart from its other arms.")
    external: bool
    settings: dict[str, Any]
    code: str | None
    total_steps: int | None = Field(description="What a new seed gets, on its longest task.")
    envs: list[str]
    seeds: list[int]


class Study(StudyBrief):
    spec: dict[str, Any] | None = Field(description="The spec that was submitted last.")
    objective: Objective = DEFAULT
    view: dict[str, str] | None = Field(None, description="That its workspace opens with.")
    paused: str | None = Field(None, description="Why it cannot go on, and what would mend that.")
    queue_position: int | None = Field(None, description="Of its next run, if others are queued.")
    edition: int = Field(1, description="Of the defaults that fill whatever is added to it.")
    stage: Literal["tune", "final", "settle"] = "final"
    run_ids: list[str]
    arms: list[Arm] = []
    bytes: int = Field(0, description="Of its points, checkpoints and policies.")
    checkpoint_bytes: int = Field(0, description="What dropping its checkpoints would free.")
    seconds_left: float | None = None
    estimate_note: str | None = Field(None, description="Why there is none, or what it leaves out.")


class Submitted(Study):
    added: int = Field(description="How many of the runs are new.")
    reused: int = Field(0, description="How many of those are copies of finished runs.")
    extended: int = Field(0, description="How many now train on to more steps.")
    notices: list[str] = []


class Addition(Request):
    """More of a study. Seeds and tasks reach every arm; methods get all its tasks and seeds."""

    methods: Methods | None = None
    envs: Envs | None = None
    seeds: SeedsOrCount | None = Field(
        None, description="How many there should be in all, or a list to add.", examples=[10]
    )


class Preview(BaseModel):
    runs: int
    new_runs: int = Field(description="The fewest that it may take, trials included.")
    most_runs: int = Field(description="The most that it may take, if it settles.")
    reused_runs: int = Field(0, description="How many of the new runs would be copies.")
    extended_runs: int
    total_steps: int = Field(description="That are still to be trained for these.")
    seconds: float | None = Field(None, description="Until these have ended, by earlier runs here.")
    bytes: int | None = Field(None, description="That they will add on disk.")
    estimate_note: str | None = Field(None, description="Why there is none, or what it leaves out.")
    notices: list[str]
