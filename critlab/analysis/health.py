"""Whether a meta-critic still moves its actor."""

import numpy as np

from critlab.schemas import MetaHealth
from critlab.series import Series

# Below this, the meta-critic's gradient is a ten-thousandth of the critic's: far under the noise
# between two batches.
THRESHOLD = 1e-4


def meta_health(influence: Series) -> MetaHealth | None:
    steps, values = influence.finite()
    if not len(steps):
        return None
    above = np.flatnonzero(values >= THRESHOLD)
    quiet_from = above[-1] + 1 if len(above) else 0
    since = int(steps[quiet_from]) if quiet_from < len(steps) else None
    return MetaHealth(
        active=since is None, inactive_since=since, influence=float(values[-1]), threshold=THRESHOLD
    )
