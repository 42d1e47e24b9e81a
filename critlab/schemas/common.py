"""The shapes that many routes share."""

from typing import Generic, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
)

from critlab.errors import Problem

Item = TypeVar("Item")

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

ACTIVE = ("queued", "running")


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ErrorBody(BaseModel):
    message: str
    problems: list[Problem]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None
