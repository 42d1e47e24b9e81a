"""Run fields that a study gives once for many runs: in `base`, `grid` or a space to tune."""

import re
from collections.abc import Mapping
from typing import Any

from critlab.errors import InvalidInput
from critlab.spec import own, values
from critlab.spec.kinds import FIELDS
from critlab.spec.run import FILING

# The fields that a study sets itself, each with the place where it is given.
AXES = dict.fromkeys(["method", "algo", "variant", "agent", "command"], "methods")
AXES |= dict.fromkeys(["env", "task", "wrappers"], "envs")
AXES |= {"seed": "seeds", "code": "code", "priority": "priority"}


def shared_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Among them, `config.NAME` keeps the spelling of its name."""
    config = {k: v for k, v in given.items() if re.fullmatch(rf"config\.{own.CONFIG_NAME}", k)}
    fields = {name: value for name, value in given.items() if name not in config}
    settings = values.known_fields(fields, FIELDS)
    for field in settings.keys() & AXES.keys():
        fix = f"Give it under `{AXES[field]}`."
        raise InvalidInput("The study sets this for each run.", fix, field=field)
    return settings | config


def varied_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    settings = shared_settings(given)
    for field in settings:
        if field in (*FILING, "ignores"):
            raise InvalidInput("This does not change a run.", "Give it under `base`.", field=field)
        if field == "config":
            raise InvalidInput("This holds several settings.", "Write config.NAME.", field=field)
    return settings
