"""rllab's HalfCheetah and Ant, on Gymnasium's own model files."""

from typing import Any, ClassVar

import mujoco
import numpy as np
from gymnasium.envs.mujoco.mujoco_env import MujocoEnv
from gymnasium.spaces import Box

from critlab.policy import Array

Step = tuple[Array, np.float64, bool, bool, dict[str, np.float64]]


class RllabTask(MujocoEnv):
    """One physics step per action, rewarded by the forward speed of the centre of mass."""

    model_file: ClassVar[str]
    observation_size: ClassVar[int]
    timestep: ClassVar[float]

    def __init__(self, **rendering: Any) -> None:
        space = Box(-np.inf, np.inf, (self.observation_size,), np.float64)
        self.metadata = {"render_modes": ["human", "rgb_array", "depth_array"]}
        camera = {"distance": 4.0}
        super().__init__(self.model_file, 1, space, default_camera_config=camera, **rendering)
        self.model.opt.timestep = self.timestep
        self.metadata["render_fps"] = round(1 / self.timestep)
        self.torso = self.data.body("torso")

    def observe(self) -> Array:
        raise NotImplementedError

    def reset_model(self) -> Array:
        qpos = self.init_qpos + 0.01 * self.np_random.standard_normal(self.model.nq)
        qvel = self.init_qvel + 0.1 * self.np_random.standard_normal(self.model.nv)
        self.set_state(qpos, qvel)  # type: ignore[no-untyped-call]
        return self.observe()

    def advance(self, action: Array) -> np.float64:
        """Take the step, and return the speed."""
        self.data.ctrl[:] = action
        mujoco.mj_step(self.model, self.data)
        mujoco.mj_forward(self.model, self.data)
        mujoco.mj_subtreeVel(self.model, self.data)
        if self.render_mode == "human":
            self.render()  # type: ignore[no-untyped-call]
        return np.float64(self.torso.subtree_linvel[0])


class RllabHalfCheetah(RllabTask):
    model_file, observation_size, timestep = "half_cheetah.xml", 20, 0.01

    def observe(self) -> Array:
        return np.concatenate([self.data.qpos[1:], self.data.qvel, self.torso.subtree_com])

    def step(self, action: Array) -> Step:
        reward = self.advance(action) - 0.05 * np.square(action.clip(-1, 1)).sum()
        return self.observe(), reward, False, False, {}


class RllabAnt(RllabTask):
    model_file, observation_size, timestep = "ant.xml", 125, 0.02

    def __init__(self, **rendering: Any) -> None:
        super().__init__(**rendering)
        self.model.geom_solimp[:, :3] = 0.8, 0.8, 0.01
        self.init_qpos = self.model.numeric("init_qpos").data.copy()

    def contacts(self) -> Array:
        return np.clip(self.data.cfrc_ext.ravel(), -1, 1)  # type: ignore[no-any-return]

    def observe(self) -> Array:
        state = [self.data.qpos, self.data.qvel, self.contacts()]
        return np.concatenate([*state, self.torso.xmat, self.torso.subtree_com])

    def step(self, action: Array) -> Step:
        speed = self.advance(action)
        mujoco.mj_rnePostConstraint(self.model, self.data)
        effort, contact = np.square(action.clip(-1, 1)).sum(), np.square(self.contacts()).sum()
        reward = speed - 0.005 * effort - 0.0005 * contact + 0.05
        healthy = np.isfinite(self.state_vector()).all() and 0.2 <= self.data.qpos[2] <= 1
        return self.observe(), reward, not healthy, False, {}
