"""The shapes of tuning and of grids."""

from typing import Any

from pydantic import BaseModel, Field

from critlab.spec.objective import Objective


class Trial(BaseModel):
    number: int
    values: dict[str, Any]
    ended: bool = False
    score: float | None = Field(None, description="Its seeds' mean; null if one failed.")
    objective: Objective | None = Field(None, description="By which it was scored.")


class Tuning(BaseModel):
    """The search for one method's settings on one task."""

    env: str
    method: str
    trials: int = Field(description="How many have ended.")
    budget: int = Field(description="How many there will be.")
    best: dict[str, Any] = Field(description="The settings of the best trial so far.")
    score: float | None
    objective: Objective = Field(description="By which the search goes.")
    history: list[Trial]
    text: str


class GridPoint(BaseModel):
    arm: str | None
    values: dict[str, Any]
    score: float | None = Field(description="Its seeds' mean, a failed one at its worst value.")


class Grid(BaseModel):
    """The arms of one method on one task."""

    env: str
    method: str
    best: dict[str, Any] = Field(description="The settings of the best arm.")
    score: float | None
    confirmed: bool = Field(description="Whether the verdicts rest on fresh seeds of the best.")
    objective: Objective | None = Field(description="By which the best was chosen, if known.")
    arm: str | None = Field(description="The best arm's id.")
    outside: bool = Field(description="Whether its runs were trained outside critlab.")
    points: list[GridPoint]
    text: str
