"""Echo, made slow for as long as a test keeps a file in place. Its curves are Echo's."""

import os
import time

import gymnasium

from tests.lab_envs import Echo


class Gated(Echo):
    def step(self, action):
        if os.path.exists(os.environ["GATE"]):
            time.sleep(0.1)
        return super().step(action)


gymnasium.register("lab/Gated-v0", Gated, max_episode_steps=10)
