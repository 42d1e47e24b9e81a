"""Writes down the tasks of this machine, for a worker that loads no simulator itself."""

import json
import sys
from pathlib import Path

import gymnasium

from critlab.agents.envs.task import load_modules
from critlab.agents.envs.torcs.install import installation
from critlab.errors import InvalidInput
from critlab.spec.envs import BUILT_IN, TORCS


def available(modules: list[str]) -> tuple[list[str], dict[str, str]]:
    """The ids that run here, and the reason for each built-in one that does not."""
    before = set(gymnasium.registry)
    load_modules(modules)
    missing = {}
    try:
        installation()
    except InvalidInput as error:
        missing[TORCS] = str(error)
    return sorted((set(BUILT_IN) | set(gymnasium.registry) - before) - set(missing)), missing


if __name__ == "__main__":
    try:
        envs, missing = available(sys.argv[2:])
    except InvalidInput as error:
        sys.exit(str(error))
    Path(sys.argv[1]).write_text(json.dumps({"envs": envs, "missing": missing}))
