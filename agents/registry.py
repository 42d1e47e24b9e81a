"""From a spec to its learner."""

from collections.abc import Callable, Sequence

import torch

from critlab.agents.fused import controls
from critlab.agents.fused.sac import Sac
from critlab.agents.fused.td3 import Ddpg, Td3
from critlab.agents.learner import Learner, Setup
from critlab.agents.on_policy.lirpg import Lirpg
from critlab.agents.on_policy.ppo import Ppo
from critlab.spec import RunSpec

LEARNERS: dict[str, Callable[[Setup], Learner]] = {"ddpg": Ddpg, "td3": Td3, "sac": Sac, "ppo": Ppo}


def make_learner(
    spec: RunSpec,
    seeds: Sequence[int],
    observation_size: int,
    action_size: int,
    device: str = "cpu",
    dtype: torch.dtype = torch.float32,
) -> Learner:
    shapes = controls.Shapes(spec, observation_size, action_size, spec.hidden)
    hidden = controls.matching_hidden(shapes) if spec.variant == "params" else spec.hidden
    rate = spec.updates_per_step
    rate = controls.matching_updates(shapes) if rate == "auto" else rate
    setup = Setup(spec, seeds, observation_size, action_size, hidden, rate, device, dtype)
    return Lirpg(setup) if spec.variant == "lirpg" else LEARNERS[spec.algo](setup)
