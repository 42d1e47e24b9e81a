"""The shapes that many routes share."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from critlab.errors import Problem

Item = TypeVar("Item")

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

ACTIVE = ("queued", "running")

# No stored name holds a control character, and Postgres would refuse to look for a NUL.
TEXT = r"^[^\x00-\x1f]*$"


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ErrorBody(BaseModel):
    message: str
    problems: list[Problem]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None
    total: int | None = Field(None, description="How many match, in lists of runs and studies.")
