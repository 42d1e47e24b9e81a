"""Settings, read from CRITLAB_* environment variables."""

import os
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from critlab.errors import InvalidInput, Problem

VERSION = version("critlab")


class Settings(BaseSettings):
    """docs/deployment.md describes each."""

    model_config = SettingsConfigDict(env_prefix="CRITLAB_", env_ignore_empty=True, frozen=True)

    url: str = "http://127.0.0.1:8000"
    token: str | None = Field(None, repr=False)
    read_token: str | None = Field(None, repr=False)
    data_dir: Path = Path("critlab-data")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    artifacts: str | None = None
    lease_seconds: float = Field(30, gt=0)
    checkpoint_seconds: float = Field(300, gt=0)
    keep_checkpoints: bool = True
    stall_seconds: float = Field(900, gt=0)
    stop_seconds: float = Field(25, gt=0)
    max_crashes: int = Field(5, ge=1)
    pack_size: int | None = Field(None, ge=1, le=64)
    threads: int | None = Field(None, ge=1)
    env_modules: str = ""
    run_code: bool = False
    python: str | None = None
    environments: Path | None = None
    database_connections: int | None = Field(None, ge=2, le=1000)
    notify: str = Field("", repr=False)

    @field_validator("broker_url")
    @classmethod
    def _known_broker(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "sqlite:///", "sqla+sqlite:///")):
            raise ValueError("use redis://host:port/0, or leave it unset for the embedded broker")
        return url

    @field_validator("token", "read_token")
    @classmethod
    def _fits_a_header(cls, token: str | None) -> str | None:
        if token and not (token.isascii() and token.strip().isprintable()):
            raise ValueError("use only printable ASCII")
        return token and token.strip()

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir.resolve() / 'critlab.db'}"

    @property
    def broker(self) -> str:
        url = self.broker_url or f"sqlite:///{self.data_dir.resolve() / 'broker.db'}"
        return url.removeprefix("sqla+")

    @property
    def artifact_root(self) -> str:
        return self.artifacts or str(self.data_dir.resolve() / "artifacts")

    @property
    def environments_dir(self) -> str:
        return str((self.environments or self.data_dir / "environments").resolve())

    @property
    def modules(self) -> list[str]:
        return self.env_modules.replace(",", " ").split()

    def page_url(self, kind: Literal["runs", "studies"], key: str) -> str:
        return f"{self.url.strip().rstrip('/')}/#/{kind}/{key}"

    def find_python(self) -> str | None:
        """Not checked on loading, since machines that run no code may share these settings."""
        if not self.python:
            return None
        if not (found := shutil.which(os.path.expanduser(self.python))):
            fix = "Give the path of a Python, or leave it unset for the worker's own."
            raise InvalidInput(f"{self.python} is no program.", fix, field="CRITLAB_PYTHON")
        return os.path.abspath(found)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = [
            Problem(f"CRITLAB_{found['loc'][0]}".upper(), f"{found['msg']}.", None)
            for found in error.errors()
        ]
        raise InvalidInput.of(problems) from None
