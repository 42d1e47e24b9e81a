"""Noiseless episodes of a policy, side by side as one batch. It needs no torch."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ProcessPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from critlab.agents.envs.task import Task, load_modules
from critlab.agents.failures import Diverged
from critlab.agents.streams import episode_seed
from critlab.policy import Array, Policy
from critlab.spec import RunSpec

SIDE_BY_SIDE = 10


class Score(NamedTuple):
    episode_return: float
    length: float
    first_episode: dict[str, Array]  # its actions and rewards, for a policy that needs its class


# An evaluation under way. Give it some seconds, and it gives its score, or None if it needs more.
Evaluation = Callable[[float], Score | None]


class Evaluator:
    """Every evaluation of a run starts from the same states, which its seed chooses."""

    backlog = 0  # evaluations that may be unfinished while training goes on

    def __init__(self, spec: RunSpec) -> None:
        self._episodes = spec.eval_episodes
        self._tasks = [Task(spec) for _ in range(min(spec.eval_episodes, SIDE_BY_SIDE))]

    def evaluate(self, policy: Policy, seed: int) -> Score:
        score = self.submit(policy, seed)(math.inf)
        assert score
        return score

    def submit(self, policy: Policy, seed: int) -> Evaluation:
        """Evaluations share the tasks: once one is given time, an earlier one cannot go on."""
        steps = self._play(policy, seed)

        def advance(seconds: float) -> Score | None:
            deadline, score = time.monotonic() + seconds, None
            while score is None and time.monotonic() < deadline:
                score = next(steps)
            return score

        return advance

    def _play(self, policy: Policy, seed: int) -> Generator[Score | None]:
        """None after each step, and then the score."""
        seeds = [episode_seed(seed, "evaluation", number) for number in range(self._episodes)]
        total, steps = 0.0, 0
        taken, rewards = [], []
        for first in range(0, len(seeds), SIDE_BY_SIDE):
            starts = zip(self._tasks, seeds[first:], strict=False)
            observations = np.array([task.reset(each) for task, each in starts])
            running = list(range(len(observations)))
            while running:
                with np.errstate(all="ignore"):
                    actions = policy(observations)
                if not np.isfinite(actions).all():
                    raise Diverged(policy.info["step"], "the policy")
                for i in running.copy():
                    observations[i], reward, _, ended = self._tasks[i].step(actions[i])
                    total += reward
                    steps += 1
                    if ended:
                        running.remove(i)
                    if policy.agent and first + i == 0:
                        taken.append(actions[i])
                        rewards.append(reward)
                yield None
        episode = {"episode_actions": np.array(taken), "episode_rewards": np.array(rewards)}
        yield Score(total / len(seeds), steps / len(seeds), episode if taken else {})

    def close(self) -> None:
        for task in self._tasks:
            task.close()


class BackgroundEvaluator:
    """The same in other processes, so that a GPU does not wait for the simulator."""

    backlog = 4

    def __init__(self, spec: RunSpec, modules: list[str], processes: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(processes, context, _start, (spec, modules))

    def submit(self, policy: Policy, seed: int) -> Evaluation:
        future = self._pool.submit(_evaluate, policy, seed)
        return lambda seconds: future.result() if wait([future], seconds).done else None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


_evaluator: Evaluator


def _start(spec: RunSpec, modules: list[str]) -> None:
    global _evaluator
    for number in (signal.SIGINT, signal.SIGTERM):  # the trainer needs these scores to checkpoint
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    load_modules(modules)
    _evaluator = Evaluator(spec)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _evaluate(policy: Policy, seed: int) -> Score:
    return _evaluator.evaluate(policy, seed)
