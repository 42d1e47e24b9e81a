"""From a spec to its learner."""

import pkgutil
from collections.abc import Sequence

import torch

from critlab.agents.fused import controls
from critlab.agents.learner import BaseLearner, Setup
from critlab.agents.own.learner import OwnLearner
from critlab.methods import built_in
from critlab.spec import RunSpec


def make_learner(
    spec: RunSpec,
    seeds: Sequence[int],
    observation_size: int,
    action_size: int,
    device: str = "cpu",
    dtype: torch.dtype = torch.float32,
) -> BaseLearner:
    shapes = controls.Shapes(spec, observation_size, action_size, spec.hidden)
    hidden = controls.matching_hidden(shapes) if spec.variant == "params" else spec.hidden
    rate = spec.updates_per_step
    rate = controls.matching_updates(shapes) if rate == "auto" else rate
    setup = Setup(spec, seeds, observation_size, action_size, hidden, rate, device, dtype)
    if spec.agent:
        return OwnLearner(setup)
    learner: BaseLearner = pkgutil.resolve_name(built_in(spec.algo, spec.variant).learner)(setup)
    return learner
