"""The episodes that a run trains on, in a form that can be resumed exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from critlab.agents.envs.task import Reply, Task
from critlab.agents.streams import episode_seed
from critlab.policy import Array, to_bounds
from critlab.spec import RunSpec


@dataclass(slots=True)
class Outcome:
    next_observation: Array
    reward: float
    terminated: bool
    ended: bool
    episode_return: float


class Episodes:
    """Each episode starts from a seed of its own, so its number and its actions are its state."""

    def __init__(self, spec: RunSpec) -> None:
        self.spec = spec
        self.task = Task(spec)
        self._return = self._unpaid = 0.0
        self._begin(0)

    def step(self, action: Array) -> Outcome:
        task = self.task
        bounded = to_bounds(action.reshape(task.low.shape), task.low, task.high)
        return self.record(action, task.env.step(bounded))

    def record(self, action: Array, reply: Reply) -> Outcome:
        """Go on from what the environment replied to an action."""
        self.observation, reward, terminated, ended = self.task.checked(reply)
        self._actions.append(action)
        self._return += reward
        self._unpaid += reward
        paid = 0.0
        if ended or len(self._actions) % self.spec.reward_delay == 0:
            paid, self._unpaid = self._unpaid, 0.0
        outcome = Outcome(self.observation, paid, terminated, ended, self._return)
        if ended:
            self._begin(self.number + 1)
        return outcome

    def state(self) -> dict[str, Array]:
        actions = np.array(self._actions, np.float32).reshape(-1, self.task.action_size)
        return {
            "number": np.array(self.number),
            "actions": actions,
            "observation": self.observation,
        }

    def restore(self, state: dict[str, Any]) -> bool:
        """Replay the episode. If it does not lead where it led before, begin the next one."""
        number = int(state["number"])
        self._begin(number)
        for action in state["actions"]:
            self.step(action)
        if self.number == number and np.array_equal(self.observation, state["observation"]):
            return True
        self._begin(number + 1)
        return False

    def _begin(self, number: int) -> None:
        self.number = number
        self.observation = self.task.reset(episode_seed(self.spec.seed, "environment", number))
        self._actions: list[Array] = []
        self._return = self._unpaid = 0.0
