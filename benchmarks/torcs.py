"""TORCS's speed, and the returns of a random and of the scripted driver."""

import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from critlab import InvalidInput
from critlab.agents.envs.torcs.env import scripted_driver
from critlab.spec.envs import TORCS


def _episode(
    env: gymnasium.Env[Any, Any], driver: Callable[[Any], Any], seed: int
) -> tuple[float, int]:
    observation, total, steps, ended = env.reset(seed=seed)[0], 0.0, 0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(driver(observation))
        total, steps, ended = total + float(reward), steps + 1, terminated or truncated
    return total, steps


def main() -> None:
    try:
        env = gymnasium.make(TORCS)
    except InvalidInput as error:
        print(error)
        return
    env.action_space.seed(0)
    with env:
        for name, driver in {
            "random": lambda _: env.action_space.sample(),
            "scripted": scripted_driver,
        }.items():
            began = time.perf_counter()
            returns, steps = np.array([_episode(env, driver, seed) for seed in range(10)]).T
            speed = steps.sum() / (time.perf_counter() - began)
            print(
                f"{name}: return {returns.mean():,.0f} ± {returns.std():,.0f}, {speed:,.0f} steps/s"
            )
