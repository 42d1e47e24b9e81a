"""The shapes of tuning and of grids."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field


class Trial(BaseModel):
    number: int
    values: dict[str, Any]
    ended: bool = False
    score: float | None = Field(None, description="Its seeds' mean final_mean; null if one failed.")

    @staticmethod
    def best(trials: Iterable["Trial"]) -> "Trial | None":
        """The earlier one on a tie."""
        scored = (trial for trial in trials if trial.score is not None)
        return max(scored, key=lambda trial: trial.score or 0, default=None)


class Tuning(BaseModel):
    """The search for one method's settings on one task."""

    env: str
    method: str
    trials: int = Field(description="How many have ended.")
    budget: int = Field(description="How many there will be.")
    best: dict[str, Any] = Field(description="The settings of the best trial so far.")
    score: float | None
    history: list[Trial]
    text: str


class GridPoint(BaseModel):
    arm: str | None
    values: dict[str, Any]
    score: float | None = Field(description="Its seeds' mean, a failed one at its lowest value.")


class Grid(BaseModel):
    """The arms of one method on one task."""

    env: str
    method: str
    best: dict[str, Any] = Field(description="The settings of the best arm.")
    score: float | None
    confirmed: bool = Field(description="Whether the verdicts rest on fresh seeds of the best.")
    points: list[GridPoint]
    text: str
