"""The shapes of a study, and of what is asked of one."""

from datetime import datetime
from typing import Any

from pydantic import (
    BaseModel,
    Field,
)

from critlab.schemas.common import Request, Status
from critlab.spec.study import Envs, Methods, Seeds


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
