"""Learning, with the defaults that users get, but for a shorter warm-up."""

import numpy as np
import pytest

from critlab.methods import METHODS
from tests.agents.helpers import spec_of, train_one

pytestmark = pytest.mark.slow

WARM_UP = 1060  # of random actions, which score about -5.5
# Steps, and the returns to beat without and with exploration. SAC's entropy, still at its first
# weight, holds it near -0.3 and keeps it exploring widely. LIRPG must first learn its reward,
# and rounding alone can delay that by a rollout.
GOALS = {"PPO": (6144, -0.3, None), "PPO-LIRPG": (12_288, -1.7, None), "sac": (1160, -0.5, -4.5)}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_a_toy_task(method):
    algo = METHODS[method].algo
    steps, goal, exploring = GOALS.get(method) or GOALS.get(algo, (1100, -0.1, -0.5))
    short = {} if algo == "ppo" else {"warmup_steps": WARM_UP}
    points = train_one(spec_of(method, env="lab/Echo-v0", total_steps=steps, **short)).points
    assert points["eval/return"][0] < -2
    assert points["eval/return"][steps] > goal
    if algo != "ppo":  # whose Gaussian still has a std near 1
        returns = points["train/return"]
        random, own = ([v for k, v in returns.items() if (k > WARM_UP) == x] for x in (False, True))
        assert np.mean(random) < -5 < exploring < np.mean(own)


def test_where_the_best_actions_are_at_their_bounds_the_actor_gets_there_unsaturated():
    default, free = (
        train_one(spec_of("DDPG-MC", env="lab/Push-v0", total_steps=1150, **settings)).points
        for settings in ({}, {"saturation_penalty": 0})
    )
    assert default["actor/saturation"][1150] < 0.05 < 0.15 < free["actor/saturation"][1150]
    assert default["eval/return"][1150] > 0.97 * free["eval/return"][1150] > 3.9
