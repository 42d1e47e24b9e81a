"""How much of a device's memory a run takes, so that a worker can size a pack without torch."""

from itertools import pairwise
from typing import Any

from critlab.spec import RunSpec
from critlab.spec.algorithms import OffPolicySpec, PpoSpec
from critlab.spec.envs import transition_bytes
from critlab.spec.kinds import kind_of
from critlab.spec.tasks import known_spaces

# Upper bounds over all methods, with the copies that the check of a captured update takes.
_PER_PARAMETER = 64  # numbers for each parameter of one network
_PER_UNIT = 40  # numbers for each unit of one network, and each row of a batch
_META_CRITIC = [100, 100]
_ALLOCATOR_BYTES = 32 * 2**20  # what torch's allocator rounds up


def run_bytes(stored: dict[str, Any], sizes: tuple[int, int] | None = None) -> int | None:
    """For one run of a pack. None for own code, and for a lab's task unless given its sizes."""
    spaces = known_spaces(stored)
    sizes = sizes or (spaces and spaces[:2])
    if kind_of(stored) != "built-in" or not sizes:
        return None
    spec, (observation_size, action_size) = RunSpec.stored(stored), sizes
    assert isinstance(spec, PpoSpec | OffPolicySpec)
    widths = [observation_size + action_size, *spec.hidden, *_META_CRITIC, 2 * action_size]
    numbers = _PER_PARAMETER * sum(inputs * outputs for inputs, outputs in pairwise(widths))
    if isinstance(spec, PpoSpec):  # it values a whole rollout, and LIRPG weighs each for each row
        transitions = spec.rollout_steps
        numbers += transitions * (_PER_UNIT * sum(widths) + 8 * spec.batch_size)
    else:
        transitions = min(spec.buffer_size, spec.total_steps)
        numbers += spec.batch_size * _PER_UNIT * sum(widths)
    return 4 * numbers + transitions * transition_bytes(*sizes) + _ALLOCATOR_BYTES
