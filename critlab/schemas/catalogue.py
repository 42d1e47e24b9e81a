"""The shapes that describe the service: its workers, tasks, methods and health."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
)

from critlab.schemas.runs import Run


class Worker(BaseModel):
    name: str
    host: str
    version: str
    alive: bool
    seen_at: datetime
    slots: int
    gpus: list[str]
    envs: list[str]
    runs_code: bool = Field(description="Whether it runs submitted code.")
    problem: str | None = Field(description="Why it takes no run.")
    gpu_problem: str | None = Field(None, description="Why a GPU of its machine is not used.")
    job: str | None = Field(None, description="The Slurm job that it runs in.")
    asks_slurm: Annotated[bool, BeforeValidator(bool)] = Field(
        False, validation_alias="launcher", description="It is `critlab slurm`: its slots are jobs."
    )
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


class Health(BaseModel):
    database: bool
    broker: bool
    disk: bool = Field(True, description="Whether the database and the artifact folder have room.")
    version: str
