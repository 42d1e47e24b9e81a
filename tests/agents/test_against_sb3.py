"""A second opinion, from code that we did not write."""

import pytest
import stable_baselines3
import torch
from gymnasium import Env, spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from tests.agents.helpers import ACTIONS, OBSERVATIONS, filled_learner


class Shapes(Env):
    observation_space = spaces.Box(-9, 9, (OBSERVATIONS,))
    action_space = spaces.Box(-1, 1, (ACTIONS,))


def layers(network, index=0):
    pairs = zip(network.weights, network.biases, strict=True)
    return [part for weight, bias in pairs for part in (weight[index].T, bias[index, 0])]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["DDPG", "TD3"])
def test_from_the_same_weights_and_batches_both_learn_the_same(method):
    ours = filled_learner(
        method, dtype=torch.float32, **({"target_noise": 0} if method == "TD3" else {})
    )
    kind = getattr(stable_baselines3, method)
    theirs = kind(
        "MlpPolicy", Shapes(), buffer_size=9, policy_kwargs={"net_arch": [12, 9]}, device="cpu"
    )
    theirs.set_logger(Logger(None, []))
    theirs.target_policy_noise = 0
    critics = [part for i in range(ours.critic_count) for part in layers(ours.critics.network, i)]
    for modules, values in (("actor", layers(ours.actor)), ("critic", critics)):
        for module in (getattr(theirs, modules), getattr(theirs, f"{modules}_target")):
            for parameter, value in zip(module.parameters(), values, strict=True):
                parameter.data.copy_(value)
    for update in range(1, 101):
        draws = ours.draw(True)
        s, a, r, continues, _, s2 = (torch.tensor(x[0]) for x in ours.replay.batch(draws["batch"]))
        batch = ReplayBufferSamples(s, a, s2, 1 - continues, r)
        theirs.replay_buffer.sample = lambda *_, batch=batch, **__: batch
        theirs.train(1)
        ours.update(draws, method == "DDPG" or update % 2 == 0)
    found = [parameter.data for m in (theirs.actor, theirs.critic) for parameter in m.parameters()]
    torch.testing.assert_close(found, layers(ours.actor) + critics, rtol=1e-3, atol=1e-5)
