"""When a run first learns. One that ends sooner reports the scores of an untrained policy."""

import math
from collections.abc import Mapping
from typing import Any


def first_update(spec: Mapping[str, Any]) -> int | None:
    """The step of a stored spec's first update. None for a command, or a class from nothing."""
    if "rollout_steps" in spec:
        return int(spec["rollout_steps"])
    if "learning_starts" not in spec:
        return None
    rate = spec["updates_per_step"]  # 'auto' is above 1
    steps_to_gather = 1 if rate == "auto" else max(1, math.ceil((1 - 1e-6) / rate))
    return max(int(spec["learning_starts"]), 1) + steps_to_gather - 1


def never_updates(spec: Mapping[str, Any]) -> str | None:
    """A sentence for the run's owner, if the run ends before its first update."""
    step = first_update(spec)
    if step is None or step <= spec["total_steps"]:
        return None
    setting = "rollout_steps" if "rollout_steps" in spec else "learning_starts"
    return (
        f"It ends at step {spec['total_steps']:,}, before its first update at step {step:,}, so "
        f"its scores are those of an untrained policy. Raise total_steps, or lower {setting}."
    )
