"""The environment variables that submitted code is started with."""

import os
import re
from collections.abc import Mapping

# Marks every process of one attempt, so that those which have left its tree can still be found.
WORKSPACE = "CRITLAB_WORKSPACE"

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


def joined_path(*parts: str | None) -> str:
    return os.pathsep.join(filter(None, parts))
