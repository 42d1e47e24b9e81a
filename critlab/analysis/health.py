"""Whether a meta-critic still moves its actor, and whether that actor can still learn."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from critlab.schemas.runs import MetaHealth
from critlab.series import Series

SATURATION = "actor/saturation"

# Below this, the meta-critic's gradient is a ten-thousandth of the critic's: far under the noise
# between two batches.
THRESHOLD = 1e-4
# Above this the critic has no gradient left to compare with, as when every action is at its bound.
OVERWHELMING = 1e4
# A sound actor stays near 0 and a stuck one near 0.9. One may pass through this and come back, so
# it takes several readings in a row.
SATURATED, SATURATED_READINGS = 0.5, 3


def meta_health(influence: Series) -> MetaHealth | None:
    steps, values = influence.finite()
    if not len(steps):
        return None
    above = np.flatnonzero(values >= THRESHOLD)
    quiet_from = above[-1] + 1 if len(above) else 0
    since = int(steps[quiet_from]) if quiet_from < len(steps) else None
    return MetaHealth(
        active=since is None,
        overwhelming=bool(values[-1] > OVERWHELMING),
        inactive_since=since,
        influence=float(values[-1]),
        threshold=THRESHOLD,
    )


def saturation_warnings(saturation: Series, spec: Mapping[str, Any]) -> list[str]:
    """From a run's `actor/saturation`. Runs with the same cure get the same words."""
    latest = saturation.finite().values[-SATURATED_READINGS:]
    if len(latest) < SATURATED_READINGS or latest.min() <= SATURATED:
        return []
    if spec.get("algo") == "sac":
        fix = "Raise `alpha`, whose entropy term pulls them back, or lower `actor_lr`."
    elif spec.get("saturation_penalty"):
        fix = "Raise `saturation_penalty`, which pulls them back."
    else:
        fix = "Set `saturation_penalty` to 0.01, which pulls them back."
    return [
        "The actor is saturated: most of its outputs stay so far into the flat ends of tanh that "
        f"the critic can hardly move them. {fix}"
    ]
