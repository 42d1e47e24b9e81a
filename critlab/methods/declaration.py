"""What critlab knows of a method, and how its defaults may change between releases.

An edition is the set of defaults of a release. A study keeps the edition that it was made with, so
a later release can improve a default without changing what that study means.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

FIRST_EDITION = 1
EDITION = 2  # of new studies and runs

# The settings of critlab's own training loop, whatever learns in it.
LOOP: Mapping[str, Any] = {
    "env_kwargs": {},
    "eval_every": 5000,
    "eval_episodes": 10,
    "gamma": 0.99,
    "reward_delay": 1,
    "preset": None,
}


@dataclass(frozen=True)
class Method:
    label: str
    algo: str
    variant: str
    # Every setting that applies, at its value in the first edition. Never change one. A setting
    # that comes later stands here at the value that behaves as critlab did without it.
    settings: Mapping[str, Any]
    changes: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)  # by edition
    learner: str = ""  # "module:Class", so that declaring a method loads no torch
    colour: str = ""
    baseline: str | None = None  # the label of the method that this one has to beat
    controls: tuple[str, ...] = ()  # methods with its extra compute or size, but not its idea
    # Raised when a release changes how the learner rounds, so that no older run is reused for it.
    arithmetic: int = 1
    takes_discrete: bool = False  # actions; every method takes continuous ones
    takes_images: bool = False

    def defaults(self, edition: int = EDITION) -> dict[str, Any]:
        values = dict(self.settings)
        for since, changed in sorted(self.changes.items()):
            if since <= edition:
                values |= changed
        return values
