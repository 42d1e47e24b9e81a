"""The episodes that a run trains on, in a form that can be resumed exactly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from critlab.agents.envs.environment import Reply
from critlab.agents.envs.task import Task
from critlab.agents.streams import episode_seed
from critlab.policy import Array
from critlab.spec.algorithms import LoopSpec


@dataclass(slots=True)
class Outcome:
    next_observation: Array
    reward: float
    terminated: bool
    ended: bool
    episode_return: float
    measures: dict[str, float]


class Episodes:
    """Each episode starts from a seed of its own, so its number and its actions are its state."""

    def __init__(self, spec: LoopSpec, folder: str | None = None) -> None:
        self.spec = spec
        self.task = Task(spec, folder)
        self._last_actions: list[Array] = []  # of the episode before this one
        self._last_return = self._return = self._unpaid = 0.0
        self._begin(0)

    def step(self, action: Array) -> Outcome:
        return self.record(action, self.task.advance(self.task.own_action(action)))

    def record(self, action: Array, reply: Reply) -> Outcome:
        """Go on from what the environment replied to an action."""
        self.observation, reward, terminated, ended = self.task.checked(reply)
        self._actions.append(action)
        self._return += reward
        self._unpaid += reward
        paid = 0.0
        if ended or len(self._actions) % self.spec.reward_delay == 0:
            paid, self._unpaid = self._unpaid, 0.0
        outcome = Outcome(
            self.observation, paid, terminated, ended, self._return, self.task.measures
        )
        if ended:
            self._last_actions, self._last_return = self._actions, self._return
            self._begin(self.number + 1)
        return outcome

    def state(self) -> dict[str, Array]:
        """A user's task also keeps the episode before, since this one may be too new to tell by."""
        state = {
            "number": np.array(self.number),
            "actions": self._stacked(self._actions),
            "observation": self.observation,
        }
        if self.task.is_submitted:
            state["last_actions"] = self._stacked(self._last_actions)
            state["returns"] = np.array([self._last_return, self._return])
        return state

    def restore(self, state: Mapping[str, Array]) -> bool:
        """Replay the episode. If it does not lead where it led before, begin the next one."""
        number, earlier = int(state["number"]), state.get("last_actions", ())
        self._begin(number - bool(len(earlier)))
        for action in (*earlier, *state["actions"]):
            self.step(action)
        if all(np.array_equal(array, state[name]) for name, array in self.state().items()):
            return True
        self._last_actions, self._last_return = [], 0.0
        self._begin(number + 1)
        return False

    def _stacked(self, actions: list[Array]) -> Array:
        return np.array(actions, np.float32).reshape(-1, self.task.spaces.action_columns)

    def _begin(self, number: int) -> None:
        self.number = number
        self.observation = self.task.reset(episode_seed(self.spec.seed, "environment", number))
        self._actions: list[Array] = []
        self._return = self._unpaid = 0.0
