"""Learning, with the defaults that users get: only the task and the number of steps are given."""

import pytest

from critlab.methods import METHODS
from tests.agents.helpers import spec_of, train_one

# Steps, and the return to beat. SAC's entropy, still at its first weight, holds it near -0.3.
# LIRPG is slow to start, since it must first learn its reward.
GOALS = {"PPO": (6144, -0.3), "PPO-LIRPG": (10_240, -1.7), "sac": (1080, -0.5)}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_a_toy_task(method):
    steps, goal = GOALS.get(method) or GOALS.get(METHODS[method].algo, (1080, -0.1))
    returns = train_one(spec_of(method, env="lab/Echo-v0", total_steps=steps)).points["eval/return"]
    assert returns[0] < -2
    assert returns[steps] > goal


def test_where_the_best_actions_are_at_their_bounds_the_actor_gets_there_unsaturated():
    default, free = (
        train_one(spec_of("DDPG-MC", env="lab/Push-v0", total_steps=1150, **settings)).points
        for settings in ({}, {"saturation_penalty": 0})
    )
    assert default["actor/saturation"][1150] < 0.05 < 0.15 < free["actor/saturation"][1150]
    assert default["eval/return"][1150] > 0.97 * free["eval/return"][1150] > 3.9
