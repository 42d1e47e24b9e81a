"""The shapes of a run's files."""

from pydantic import BaseModel


class FileInfo(BaseModel):
    path: str
    bytes: int


class Files(BaseModel):
    items: list[FileInfo]
