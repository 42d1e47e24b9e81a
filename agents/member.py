"""One run of a pack: its episodes, metrics, policies and checkpoints."""

import math
from collections import deque
from typing import Any

import numpy as np

from critlab.agents.checkpoints import Checkpoints, State
from critlab.agents.episodes import Episodes
from critlab.agents.evaluation import Evaluation
from critlab.agents.learner import BaseLearner
from critlab.artifacts import Artifacts
from critlab.policy import Policy
from critlab.records import Assignment
from critlab.spec import RunSpec

_EPISODE, _UNSCORED = "episode.", "unscored."


class Member:
    def __init__(self, index: int, assignment: Assignment, artifacts: Artifacts | None) -> None:
        self.index, self.run = index, assignment.run
        self.spec = RunSpec.stored(assignment.spec)
        self.episodes = Episodes(self.spec)
        self.checkpoints = Checkpoints(artifacts, assignment) if artifacts else None
        self.points: list[tuple[str, int, float]] = []
        self.policies: dict[str, Policy] = {}  # "best", and "final": the last one evaluated
        self.evaluations: deque[tuple[Policy, Evaluation]] = deque()  # those with no score yet
        self._saved: tuple[int, int] | None = None

    def policy(self, learner: BaseLearner) -> Policy:
        info = {"spec": self.spec.model_dump(), "step": learner.replay.added}
        policy, task = learner.export_policy(self.index, info), self.episodes.task
        policy.arrays.update(action_low=task.low, action_high=task.high)
        return policy

    def collect_scores(self, seconds: float) -> None:
        """Give the oldest evaluation this long, and log those that have finished, in order."""
        while self.evaluations and (score := self.evaluations[0][1](seconds)):
            policy, seconds = self.evaluations.popleft()[0], 0
            step = policy.info["step"]
            self.points.append(("eval/return", step, score.episode_return))
            self.points.append(("eval/length", step, score.length))
            policy.info["return"] = score.episode_return
            policy.arrays.update(score.first_episode)
            best = self.policies["best"].info["return"] if self.policies else -math.inf
            self.policies["final"] = policy
            if score.episode_return > best:
                self.policies["best"] = policy

    def save(self, learner: BaseLearner, values: dict[str, Any]) -> bool:
        """Write a checkpoint, unless the last one says the same. It waits for no evaluation."""
        step = learner.replay.added
        if not self.checkpoints or self._saved == (step, len(self.evaluations)):
            return False
        arrays, learned = learner.save(self.index)
        arrays |= {_EPISODE + name: array for name, array in self.episodes.state().items()}
        for number, (policy, _) in enumerate(self.evaluations):
            arrays[f"{_UNSCORED}{number}"] = np.frombuffer(policy.to_bytes(), np.uint8)
        counters = {"streams": learner.streams.state(self.index), "updates": learner.updates}
        state = State(step, arrays, values | learned | counters, self.policies)
        self.checkpoints.save(state, learner.replay, self.index)
        self._saved = (step, len(self.evaluations))
        return True

    def restore(self, learner: BaseLearner, state: State) -> tuple[bool, list[Policy]]:
        """Whether the task, replayed, arrived where it had been, and the policies left to score."""
        names = self.episodes.state()
        repeated = self.episodes.restore({name: state.arrays[_EPISODE + name] for name in names})
        learner.restore(self.index, state.arrays, state.values)
        learner.streams.restore(self.index, state.values["streams"])
        learner.updates, learner.replay.added = state.values["updates"], state.step
        self.policies = state.policies
        files = [state.arrays[name] for name in sorted(state.arrays) if name.startswith(_UNSCORED)]
        self._saved = (state.step, len(files))
        unscored = [Policy.from_bytes(file.tobytes()) for file in files]
        # One that needs its class is of this very step, since such a run has no backlog.
        return repeated, [self.policy(learner) if each.agent else each for each in unscored]
