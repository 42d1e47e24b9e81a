"""What a run will cost in time and disk, judged by earlier runs like it."""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from critlab.series import Series

Spec = Mapping[str, Any]

# The settings that decide how much work a step is. Learning rates and the like do not.
_WORK = (
    *("algo", "variant", "agent", "command", "hidden", "batch_size", "updates_per_step"),
    *("policy_delay", "rollout_steps", "epochs", "meta_input", "eval_every", "eval_episodes"),
    *("learning_starts", "env_kwargs", "device"),
)


def differences(spec: Spec, other: Spec) -> list[str]:
    """Of what bears on the cost of a step."""
    return [name for name in ("env", *_WORK) if spec.get(name) != other.get(name)]


def kind_of(spec: Spec) -> str:
    """Equal for specs that cost the same."""
    return repr([spec.get(name) for name in ("env", "total_steps", "buffer_size", *_WORK)])


class Precedent(NamedTuple):
    """A run that has trained here, or is training."""

    spec: Spec
    step: int
    succeeded: bool
    seconds: float  # for which it has run
    clock: Series  # its time/seconds, which a command lacks
    pack: int  # how many seeds shared its slot
    bytes: int
    checkpoint_bytes: int
    checkpoint_step: int | None
    transition_bytes: int

    def seconds_to(self, step: int) -> float | None:
        """From its start. None where it has not gone far enough to tell."""
        steps, clock = self.clock
        if not len(steps):
            length = self.spec["total_steps"] if self.succeeded else self.step
            return self.seconds * step / length if length and "command" in self.spec else None
        start_up = max(self.seconds - clock[-1], 0) if self.succeeded and step else 0
        if step <= steps[-1]:
            return start_up + float(np.interp(step, steps, clock))
        # Steps before the first update are far quicker than the rest.
        warm = max(self.spec.get("learning_starts", 0), self.spec.get("rollout_steps", 0))
        first = int(np.searchsorted(steps, max(warm, steps[-1] // 2)))
        if first >= len(steps) - 1:
            return None
        pace = (clock[-1] - clock[first]) / (steps[-1] - steps[first])
        return start_up + float(clock[-1] + pace * (step - steps[-1]))

    def bytes_at(self, spec: Spec, step: int) -> int | None:
        """Only the replay buffer grows enough to matter."""
        if not self.bytes or not (self.succeeded or self.checkpoint_bytes):
            return None
        held = min(self.checkpoint_step or 0, self.spec.get("buffer_size", 0))
        wanted = min(step, spec.get("buffer_size", 0)) if self.checkpoint_bytes else 0
        return self.bytes + (wanted - held) * self.transition_bytes


class Cost(NamedTuple):
    amount: float
    pack: int  # how many such runs share a slot


def time_to_finish(jobs: Sequence[Cost], slots: int) -> float:
    """A slot that comes free takes the next."""
    free = [0.0] * slots
    for seconds, pack in jobs:
        heapq.heapreplace(free, free[0] + seconds / pack)
    return max([*free, *(seconds for seconds, _ in jobs)])
