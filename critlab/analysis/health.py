"""Whether a meta-critic still moves its actor."""

import numpy as np

from critlab.schemas.runs import MetaHealth
from critlab.series import Series

# Below this, the meta-critic's gradient is a ten-thousandth of the critic's: far under the noise
# between two batches.
THRESHOLD = 1e-4
# Above this the critic has no gradient left to compare with, as when every action is at its bound.
OVERWHELMING = 1e4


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
