"""One run of a pack: its episodes, metrics, policies and checkpoints."""

import math
from collections import deque
from typing import Any

import numpy as np

from critlab.agents.checkpoints import Checkpoints, State
from critlab.agents.episodes import Episodes, Outcome
from critlab.agents.evaluation import Evaluation, Score
from critlab.agents.learner import BaseLearner
from critlab.artifacts import Artifacts
from critlab.policy import Policy
from critlab.records import Assignment
from critlab.spec.algorithms import LoopSpec

_EPISODE, _UNSCORED = "episode.", "unscored."


class Member:
    def __init__(
        self, index: int, assignment: Assignment, artifacts: Artifacts | None, folder: str | None
    ) -> None:
        """`folder` holds the task's code, if the working directory does not."""
        self.index, self.run = index, assignment.run
        self.spec = LoopSpec.stored(assignment.spec)
        self.episodes = Episodes(self.spec, folder)
        self.checkpoints = Checkpoints(artifacts, assignment) if artifacts else None
        self.points: list[tuple[str, int, float]] = []
        self.policies: dict[str, Policy] = {}  # "best", and "final": the last one evaluated
        self.evaluations: deque[tuple[Policy, Evaluation]] = deque()  # those with no score yet
        self.measured: set[str] = set()  # of `success_rate` and `cost`, what the task has reported
        self._scored: list[int] = []  # the steps of the evaluations so far
        self._evaluated: set[str] = set()  # the measures that those have points of
        self._notices: dict[str, bool] = {}  # of the task, each with whether it has been sent
        self._saved: tuple[int, int] | None = None

    def policy(self, learner: BaseLearner) -> Policy:
        task = self.episodes.task
        info = {"spec": self.spec.model_dump(), "step": learner.replay.added}
        policy = learner.export_policy(self.index, info | {"observations": task.layout})
        policy.arrays.update(task.action_arrays)
        return policy

    def log_episode(self, step: int, outcome: Outcome) -> None:
        """An episode in which the task reports no success or cost, as it has before, had none."""
        self.points.append(("train/return", step, outcome.episode_return))
        self.measured |= outcome.measures.keys()
        for name in sorted(self.measured):
            self.points.append((f"train/{name}", step, outcome.measures.get(name, 0.0)))

    def new_notices(self) -> list[str]:
        known = dict.fromkeys(self.episodes.task.notices, False) | self._notices
        self._notices = dict.fromkeys(known, True)
        return [text for text, sent in known.items() if not sent]

    def _log_score(self, step: int, score: Score) -> None:
        self.measured |= score.measures.keys()
        for name in sorted(self.measured - self._evaluated):  # which a task may report only at last
            self.points += [(f"eval/{name}", earlier, 0.0) for earlier in self._scored]
        self._evaluated |= self.measured
        values = {f"eval/{name}": 0.0 for name in sorted(self.measured)} | score.metrics
        self.points += [(name, step, value) for name, value in values.items()]
        self._scored.append(step)
        self._notices = dict.fromkeys(score.notices, False) | self._notices

    def collect_scores(self, seconds: float) -> None:
        """Give the oldest evaluation this long, and log those that have finished, in order."""
        while self.evaluations and (score := self.evaluations[0][1](seconds)):
            policy, seconds = self.evaluations.popleft()[0], 0
            self._log_score(policy.info["step"], score)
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
        logged = {"measures": [sorted(self.measured), sorted(self._evaluated), self._scored]}
        state = State(step, arrays, values | learned | counters | logged, self.policies)
        self.checkpoints.save(state, learner.replay, self.index)
        self._saved = (step, len(self.evaluations))
        return True

    def restore(self, learner: BaseLearner, state: State) -> tuple[bool, list[Policy]]:
        """Whether the task, replayed, arrived where it had been, and the policies left to score."""
        saved = {k.removeprefix(_EPISODE): v for k, v in state.arrays.items()}
        repeated = self.episodes.restore({name: saved[name] for name in self.episodes.state()})
        measured, evaluated, self._scored = state.values.get("measures", ([], [], []))
        self.measured, self._evaluated = set(measured), set(evaluated)
        learner.restore(self.index, state.arrays, state.values)
        learner.streams.restore(self.index, state.values["streams"])
        learner.updates, learner.replay.added = state.values["updates"], state.step
        self.policies = state.policies
        files = [state.arrays[name] for name in sorted(state.arrays) if name.startswith(_UNSCORED)]
        self._saved = (state.step, len(files))
        unscored = [Policy.from_bytes(file.tobytes()) for file in files]
        # One that needs its class is of this very step, since such a run has no backlog.
        return repeated, [self.policy(learner) if each.agent else each for each in unscored]
