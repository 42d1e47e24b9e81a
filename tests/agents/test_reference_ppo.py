"""The built-in PPO against `critlab.reference.PPO`, step by step on the same transitions."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete

from critlab import reference
from critlab.agents.own.stored import StoredSteps
from critlab.agents.registry import make_learner
from critlab.agents.replay import make_replay
from critlab.agents.spaces import Spaces
from critlab.agents.streams import generator
from tests.agents.helpers import ACTIONS, OBSERVATIONS, spec_of, transitions
from tests.agents.test_reference import flat, in_fused_order

SEEDS, STEPS = (3, 4), 24
SETTINGS = {"hidden": [6, 5], "rollout_steps": STEPS, "batch_size": 10, "epochs": 3}
SETTINGS |= {"actor_lr": 0.02, "critic_lr": 0.02}  # so that ratios and values are clipped


def counterparts(agent):
    return {
        "actor": [*agent.actor.parameters(), agent.log_std],
        "critics": list(agent.critic.parameters()),
    }


class Twin:
    """The reference agent, with the first weights and the minibatches of one seed."""

    def __init__(self, learner, member):
        spec, spaces = learner.spec, learner.setup.spaces
        self.agent = reference.PPO(spec, spaces.observation, spaces.action)
        for name, parameters in counterparts(self.agent).items():
            values = learner.state()[name][member].split([each.numel() for each in parameters])
            for view, value in zip(in_fused_order(parameters), values, strict=True):
                view.detach().copy_(value.view(view.shape))
        orders = generator(SEEDS[member], "batch")
        self.agent.minibatches = lambda: (
            rows
            for _ in range(spec.epochs)
            for rows in torch.from_numpy(orders.permutation(STEPS)).split(spec.batch_size)
        )
        self.replay = make_replay(1, STEPS, spaces, torch.empty(0))
        self.stored = StoredSteps(self.replay, None, spaces.discrete)


@pytest.mark.parametrize("actions", [ACTIONS, Discrete(3)], ids=["continuous", "discrete"])
@pytest.mark.parametrize("settings", [{}, {"max_grad_norm": 100, "hidden": [7]}], ids=str)
def test_the_built_in_ppo_equals_the_reference_round_by_round(actions, settings):
    spec = spec_of("PPO", **SETTINGS | settings)
    learner = make_learner(spec, SEEDS, Spaces.of(OBSERVATIONS, actions))
    twins = [Twin(learner, member) for member in range(len(SEEDS))]
    first, rounds = learner.state()["actor"].clone(), 0
    for step in transitions(3 * STEPS, len(SEEDS)):
        step = type(step)(*(each.astype(np.float32) for each in step))
        step = step._replace(action=learner.act(step.observation))
        diagnostics = learner.learn(step)
        rounds += bool(diagnostics)
        for member, twin in enumerate(twins):
            twin.agent.act(torch.from_numpy(step.observation[member]), explore=True)
            twin.replay.add(type(step)(*(each[[member]] for each in step)))
            metrics = twin.agent.learn(twin.stored)
            assert metrics.keys() == {name for each in diagnostics for name in each}
            for name, value in metrics.items():
                mean = np.mean([float(each[name][member]) for each in diagnostics])
                assert mean == pytest.approx(float(value), rel=1e-3, abs=1e-5)
            for name, parameters in counterparts(twin.agent).items():
                found = learner.state()[name][member]
                torch.testing.assert_close(found, flat(parameters), rtol=0, atol=2e-4)
    assert (rounds, learner.updates) == (3, twins[0].agent.updates)
    assert (learner.state()["actor"] - first).abs().max() > 0.1


@pytest.mark.parametrize("actions", [ACTIONS, Discrete(3)], ids=["continuous", "discrete"])
def test_the_built_in_ppo_explores_by_the_references_distribution(actions):
    spec = spec_of("PPO", **SETTINGS)
    learner = make_learner(spec, SEEDS[:1], Spaces.of(OBSERVATIONS, actions))
    learner.state()["actor"][0, -4:] = torch.tensor([0.3, 1.0, -0.7, 0.2])  # biases, or log stds
    agent = Twin(learner, 0).agent
    seen = np.zeros((1, OBSERVATIONS), np.float32)
    drawn = np.concatenate([learner.act(seen) for _ in range(4000)])
    expected = agent.distribution(torch.from_numpy(seen))
    if agent.discrete:
        shares = np.bincount(drawn[:, 0].astype(int)) / len(drawn)
        assert shares == pytest.approx(expected.probs[0].tolist(), abs=0.03)
    else:
        assert drawn.mean(0) == pytest.approx(expected.mean[0].tolist(), abs=0.06)
        assert drawn.std(0) == pytest.approx(expected.stddev[0].tolist(), rel=0.05)
