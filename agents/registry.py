"""From a spec to its learner."""

import pkgutil
from collections.abc import Sequence

import torch

from critlab.agents.fused import controls
from critlab.agents.learner import BaseLearner, Setup
from critlab.agents.own.learner import OwnLearner
from critlab.agents.spaces import Spaces
from critlab.methods import built_in
from critlab.spec.algorithms import AlgorithmSpec, LoopSpec, OffPolicySpec


def make_learner(
    spec: LoopSpec,
    seeds: Sequence[int],
    spaces: Spaces,
    device: str = "cpu",
    dtype: torch.dtype = torch.float32,
) -> BaseLearner:
    spec.check_spaces(spaces.discrete, spaces.images)
    hidden, rate = spec.hidden if isinstance(spec, AlgorithmSpec) else [], 0.0
    if isinstance(spec, OffPolicySpec):
        shapes = controls.Shapes(spec, spaces.observation_size, spaces.action_size, hidden)
        hidden = controls.matching_hidden(shapes) if spec.variant == "params" else hidden
        asked = spec.updates_per_step
        rate = controls.matching_updates(shapes) if asked == "auto" else asked
    setup = Setup(spec, seeds, spaces, hidden, rate, device, dtype)
    if spec.kind == "agent":
        return OwnLearner(setup)
    method = setup.spec_as(AlgorithmSpec)
    kind = pkgutil.resolve_name(built_in(method.algo, method.variant).learner)
    learner: BaseLearner = kind(setup)
    return learner
