"""How much of a device's memory a run takes, so that a worker can size a pack without torch."""

from itertools import pairwise
from typing import Any

from critlab.spec import RunSpec
from critlab.spec.envs import BUILT_IN, transition_bytes

# Upper bounds over all methods, with the copies that the check of a captured update takes.
_PER_PARAMETER = 64  # numbers for each parameter of one network
_PER_UNIT = 40  # numbers for each unit of one network, and each row of a batch
_META_CRITIC = [100, 100]
_ALLOCATOR_BYTES = 32 * 2**20  # what torch's allocator rounds up


def run_bytes(stored: dict[str, Any], sizes: tuple[int, int] | None = None) -> int | None:
    """For one run of a pack. None for own code, and for a lab's task unless given its sizes."""
    sizes = sizes or BUILT_IN.get(stored["env"])
    if "agent" in stored or "command" in stored or not sizes:
        return None
    spec, (observation_size, action_size) = RunSpec.stored(stored), sizes
    widths = [observation_size + action_size, *spec.hidden, *_META_CRITIC, 2 * action_size]
    numbers = _PER_PARAMETER * sum(inputs * outputs for inputs, outputs in pairwise(widths))
    if spec.algo == "ppo":  # it values a whole rollout at once, and LIRPG weighs each for each row
        transitions = spec.rollout_steps
        numbers += transitions * (_PER_UNIT * sum(widths) + 8 * spec.batch_size)
    else:
        transitions = min(spec.buffer_size, spec.total_steps)
        numbers += spec.batch_size * _PER_UNIT * sum(widths)
    return 4 * numbers + transitions * transition_bytes(*sizes) + _ALLOCATOR_BYTES
