"""Which of a log's columns or tags is proposed as the environment's step."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from critlab.importers.account import listing
from critlab.importers.log import Question
from critlab.importers.mapping import OF_STEPS, AppliedMapping
from critlab.spec.return_names import letters

CALL_COUNTER = "_step"  # W&B's

# Stable-Baselines3, Spinning Up, and RLlib since and before its version 2.10.
_TRAINERS = (
    "timetotaltimesteps",
    "totalenvinteracts",
    "numenvstepssampledlifetime",
    "timestepstotal",
    "envrunnersnumenvstepssampledlifetime",
)
_STEPS = re.compile(
    "(global|total|env|environment|num|n|train|training|trainerglobal)*(time)?(step|frame)s?"
    "(total|sofar|count)?|xs"
)
_EPISODES = re.compile("(episodes?|^ep)(id|idx|index|no|num|number)?$")
_OTHER_STEPS = re.compile("eval|test|episod|update|grad|learner|optim")  # in a tag's group


def of_a_trainer(names: Iterable[str]) -> str | None:
    known = {letters(name): name for name in names}
    return next((known[name] for name in _TRAINERS if name in known), None)


def is_step(name: str) -> bool:
    return letters(name) in _TRAINERS or bool(_STEPS.fullmatch(letters(name)))


def may_count_steps(name: str) -> bool:
    """Also as `counters/total_frames` may. Its values must bear that out."""
    group, _, last = name.rpartition("/")
    return is_step(name) or (is_step(last) and not _OTHER_STEPS.search(group.lower()))


def numbers_episodes(name: str) -> bool:
    return bool(_EPISODES.search(letters(name)))


def steps_among(names: Iterable[str], mapping: AppliedMapping) -> list[str]:
    """Those that may be the step, by their names or by the mapping."""
    named = mapping.named_among(names := list(names), OF_STEPS)
    return [name for name in names if name in named or may_count_steps(name)]


def rises(values: NDArray[Any]) -> bool:
    grows = len(values) == 1 or (len(values) > 1 and values[-1] > values[0])
    return bool(grows and values[0] >= 0 and (np.diff(values) >= 0).all())


def the_only_one(candidates: Mapping[str, NDArray[Any]]) -> str | None:
    """Several are a question, unless they hold the same steps."""
    if not candidates:
        return None
    first, *others = candidates
    if any(not np.array_equal(candidates[first], candidates[name]) for name in others):
        largest = max(candidates, key=lambda name: np.max(candidates[name], initial=0))
        cause = f"Any of {listing(candidates)} could be the step."
        raise Question(cause, "Name one with --step-column.", step_column=largest)
    return first
