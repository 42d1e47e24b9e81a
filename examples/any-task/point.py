"""A toy task, and two wrappers for it."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box


class Point(gymnasium.Env):
    """Move a point to the middle of a square within 20 steps. Moving has a cost."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, speed=0.2, render_mode=None):
        self.speed, self.render_mode = speed, render_mode
        self.observation_space, self.action_space = Box(-1, 1, (2,)), Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.steps = self.np_random.uniform(-1, 1, 2), 0
        return self.position, {}

    def step(self, action):
        self.position = np.clip(self.position + self.speed * action, -1, 1)
        self.steps += 1
        distance = np.linalg.norm(self.position)
        info = {"is_success": distance < 0.15, "cost": np.square(action).sum()}
        return self.position, -distance, False, self.steps == 20, info

    def render(self):
        picture = np.zeros((32, 32, 3), np.uint8)
        x, y = np.rint((self.position + 1) * 13).astype(int)
        picture[y : y + 6, x : x + 6] = (255, 160, 0)
        return picture


class Noisy(gymnasium.ObservationWrapper):
    def __init__(self, env, std=0.1):
        super().__init__(env)
        self.std, self.observation_space = std, Box(-np.inf, np.inf, env.observation_space.shape)

    def observation(self, observation):
        return observation + self.np_random.normal(0, self.std, observation.shape)


class Pixels(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = Box(0, 255, (32, 32, 3), np.uint8)

    def observation(self, observation):
        return self.unwrapped.render()
