"""One run of a pack: its episodes, metrics, policies and checkpoints."""

import math
from collections import deque
from concurrent.futures import Future
from typing import Any

import torch

from critlab.agents.checkpoints import Checkpoints, State
from critlab.agents.episodes import Episodes
from critlab.agents.evaluation import Score
from critlab.agents.learner import Learner
from critlab.artifacts import Artifacts
from critlab.policy import Policy
from critlab.records import Assignment
from critlab.spec import RunSpec

_EPISODE = "episode."


class Member:
    def __init__(self, index: int, assignment: Assignment, artifacts: Artifacts | None) -> None:
        self.index, self.run = index, assignment.run
        self.spec = RunSpec.stored(assignment.spec)
        self.episodes = Episodes(self.spec)
        self.checkpoints = Checkpoints(artifacts, assignment) if artifacts else None
        self.points: list[tuple[str, int, float]] = []
        self.policies: dict[str, Policy] = {}  # "best", and "final": the last one evaluated
        self.evaluations: deque[tuple[Policy, Future[Score]]] = deque()

    def policy(self, learner: Learner, step: int) -> Policy:
        task = self.episodes.task
        bounds = {"action_low": task.low, "action_high": task.high}
        info = {"spec": self.spec.model_dump(), "step": step}
        return Policy(learner.policy_arrays(self.index) | bounds, learner.activation, info)

    def collect_scores(self, pending: int) -> None:
        """Log the finished evaluations in order, waiting until at most `pending` are left."""
        while len(self.evaluations) > pending or (
            self.evaluations and self.evaluations[0][1].done()
        ):
            policy, future = self.evaluations.popleft()
            score, step = future.result(), policy.info["step"]
            self.points += [("eval/return", step, score[0]), ("eval/length", step, score.length)]
            policy.info["return"] = score.episode_return
            best = self.policies["best"].info["return"] if self.policies else -math.inf
            self.policies["final"] = policy
            if score.episode_return > best:
                self.policies["best"] = policy

    def state(self, learner: Learner, values: dict[str, Any]) -> State:
        arrays = {name: part.cpu().numpy() for name, part in self._tensors(learner).items()}
        arrays |= {_EPISODE + name: array for name, array in self.episodes.state().items()}
        values = values | {"streams": learner.streams.state(self.index), "updates": learner.updates}
        return State(learner.replay.added, arrays, values, self.policies)

    def restore(self, learner: Learner, state: State) -> bool:
        """Returns whether the task, replayed, arrived where it had been."""
        for name, part in self._tensors(learner).items():
            part.copy_(torch.from_numpy(state.arrays[name]))
        learner.streams.restore(self.index, state.values["streams"])
        learner.updates, learner.replay.added = state.values["updates"], state.step
        self.policies = state.policies
        names = self.episodes.state()
        return self.episodes.restore({name: state.arrays[_EPISODE + name] for name in names})

    def _tensors(self, learner: Learner) -> dict[str, torch.Tensor]:
        seeds = len(learner.setup.seeds)
        return {
            name: tensor.view(seeds, -1)[self.index] if tensor.ndim else tensor
            for name, tensor in learner.state().items()
        }
