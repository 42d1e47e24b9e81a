"""A lab's own tasks, each made for one behaviour. Workers load them by CRITLAB_ENV_MODULES."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces

SPACES = {
    "unit": spaces.Box(-1, 1, (1,)),
    "asymmetric": spaces.Box(np.float32([0, -2]), np.float32([1, 6])),
    "discrete": spaces.Discrete(2),
    "unbounded": spaces.Box(-np.inf, np.inf, (1,)),
    "image": spaces.Box(0, 255, (8, 8, 3), np.uint8),
    "dict": spaces.Dict(position=spaces.Box(-1, 1, (2,)), mode=spaces.Discrete(3)),
}


class Echo(gymnasium.Env):
    """The best action is the observation. Doing nothing scores about -2.1 in ten steps."""

    made = 0  # in this process

    def __init__(self, actions="unit", observations="unit", delay=0, fault=None, at=0):
        self.action_space, self.observation_space = SPACES[actions], SPACES[observations]
        self.delay, self.fault, self.at = delay, fault, at
        self.steps, self.received = 0, []
        Echo.made += 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        self.steps += 1
        self.received.append(action)
        if self.delay:
            time.sleep(self.delay)
        reward = -float((action[0] - self.target) ** 2)
        if self.steps == self.at:
            match self.fault:
                case "hang":
                    time.sleep(3600)
                case "memory":
                    np.empty(2**50)
                case "crowded" if Echo.made > 3:  # two runs fit, with one task to evaluate on
                    np.empty(2**50)
                case "raise":
                    raise RuntimeError("the gripper fell off")
                case "abort":
                    os.abort()
                case "nan":
                    reward = float("nan")
                case "chatter":
                    os.write(1, b'{"kind": "ended"\xff\x00 native chatter')
        return self._observe(), reward, False, False, {}

    def _observe(self):
        self.target = self.np_random.uniform(-0.8, 0.8)
        if isinstance(self.observation_space, spaces.Dict):
            return {"position": np.float32([self.target, 0]), "mode": 1}
        if len(self.observation_space.shape) > 1:
            return np.zeros(self.observation_space.shape, np.uint8)
        return np.float32([self.target])


class Push(Echo):
    """The best action is a full push the way the observation points, which scores about 4."""

    def step(self, action):
        reward = float(action[0] * self.target)
        return self._observe(), reward, False, False, {}


class Unrepeatable(Echo):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=int.from_bytes(os.urandom(4)))


gymnasium.register("lab/Echo-v0", Echo, max_episode_steps=10)
gymnasium.register("lab/Push-v0", Push, max_episode_steps=10)
gymnasium.register("lab/Endless-v0", Echo)
gymnasium.register("lab/Unrepeatable-v0", Unrepeatable, max_episode_steps=70)
