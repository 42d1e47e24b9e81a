"""The shapes of tokens and sessions."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from critlab.schemas.common import Request
from critlab.spec.values import Name


class TokenRequest(Request):
    name: Name = Field(description="Its holder, who owns what is submitted with it.")
    read_only: bool = False
    run_code: bool = Field(False, description="Whether it may submit code, such as scripts.")
    worker: bool = Field(False, description="A worker's token trains runs, and does nothing else.")


class Token(BaseModel):
    name: str
    read_only: bool
    run_code: bool
    worker: bool
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown only this once.")


class SignIn(BaseModel):
    token: str = Field(max_length=1000)


class Session(BaseModel):
    role: Literal["write", "read"] | None
    needs_token: bool
    name: str | None = None
    admin: bool = Field(False, description="Whether this is the holder of CRITLAB_TOKEN.")
    run_code: bool = False
