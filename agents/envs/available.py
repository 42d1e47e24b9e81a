"""Writes down the tasks of this machine, for a worker that loads no simulator itself."""

import importlib.util
import json
import sys
from pathlib import Path

import gymnasium

from critlab.agents.envs.task import load_modules
from critlab.agents.envs.torcs.install import installation
from critlab.errors import InvalidInput
from critlab.spec.envs import KNOWN, OPTIONAL, TORCS


def available(modules: list[str]) -> tuple[list[str], dict[str, str]]:
    """The ids that run here, and the reason for each well-known one that does not."""
    before = set(gymnasium.registry)
    load_modules(modules)
    missing = {env: reason for env in OPTIONAL if (reason := _lack(env))}
    try:
        installation()
    except InvalidInput as error:
        missing[TORCS] = str(error)
    return sorted((set(KNOWN) | set(gymnasium.registry) - before) - set(missing)), missing


def _lack(env: str) -> str | None:
    module, extra = ("jax", "jax") if "/" in env else ("Box2D", "box2d")
    fix = f'install it there, or give the task `requirements: ["gymnasium[{extra}]"]`'
    return None if importlib.util.find_spec(module) else f"It needs {module}: {fix}."


if __name__ == "__main__":
    try:
        envs, missing = available(sys.argv[2:])
    except InvalidInput as error:
        sys.exit(str(error))
    Path(sys.argv[1]).write_text(json.dumps({"envs": envs, "missing": missing}))
