"""The environment variables that submitted code is started with."""

import os
import re
from collections.abc import Mapping

from critlab.worker.masking import secret_values

# Marks every process of one attempt, so that those which have left its tree can still be found.
WORKSPACE = "CRITLAB_WORKSPACE"
_SHORTEST_SECRET = 12  # a shorter one could stand in a binary file by chance

# critlab's own settings, and those that its database, broker and bucket libraries read.
_SETTING = re.compile(
    r"(CRITLAB|CELERY|REDIS|POSTGRES|AWS|S3|FSSPEC|AZURE_STORAGE)_.*|PG[A-Z]+"
    r"|DATABASE_URL|GOOGLE_APPLICATION_CREDENTIALS",
    re.IGNORECASE,
)


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if name == WORKSPACE or not _SETTING.fullmatch(name)
    }


def inherited_secrets() -> set[str]:
    """The values that submitted code gets from the worker, and that no file may pass on."""
    return secret_values(without_secrets(os.environ), _SHORTEST_SECRET)


def joined_path(*parts: str | None) -> str:
    return os.pathsep.join(filter(None, parts))
