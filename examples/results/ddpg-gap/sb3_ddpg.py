"""Stable-Baselines3's DDPG with the settings of critlab's, scored on critlab's own episodes."""

import argparse
from typing import Any

import numpy as np
from stable_baselines3 import DDPG
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise

import critlab

LEARNING_STARTS, WARMUP_STEPS, EVAL_EVERY = 1000, 10_000, 4000


class WarmedUpDDPG(DDPG):
    """It acts at random for longer than it waits to learn. Its parent has one number for both."""

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> Any:
        noise = action_noise if self.num_timesteps >= WARMUP_STEPS else None
        return super()._sample_action(WARMUP_STEPS, noise, n_envs)


parser = argparse.ArgumentParser()
parser.add_argument("--env", required=True)
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("--steps", type=int, required=True)
args = parser.parse_args()

env = make_vec_env(args.env, seed=args.seed)
shape = env.action_space.shape
model = WarmedUpDDPG(
    "MlpPolicy",
    env,
    learning_rate=1e-3,
    buffer_size=args.steps,
    learning_starts=LEARNING_STARTS,
    batch_size=100,
    action_noise=NormalActionNoise(np.zeros(shape), np.full(shape, 0.1)),
    policy_kwargs={"net_arch": [256, 256]},
    seed=args.seed,
    device="cpu",
)
for step in range(0, args.steps + 1, EVAL_EVERY):
    if step:
        model.learn(EVAL_EVERY, reset_num_timesteps=False)
    critlab.evaluate(lambda seen: model.predict(seen, deterministic=True)[0], step)
