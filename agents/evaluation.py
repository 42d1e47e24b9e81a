"""Noiseless episodes of a policy, side by side as one batch. It needs no torch."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from critlab.agents.envs.task import Task, load_modules
from critlab.agents.streams import episode_seed
from critlab.policy import Policy
from critlab.spec import RunSpec

SIDE_BY_SIDE = 10


class Score(NamedTuple):
    episode_return: float
    length: float


class Evaluator:
    """Every evaluation of a run starts from the same states, which its seed chooses."""

    def __init__(self, spec: RunSpec) -> None:
        self._episodes = spec.eval_episodes
        self._tasks = [Task(spec) for _ in range(min(spec.eval_episodes, SIDE_BY_SIDE))]

    def evaluate(self, policy: Policy, seed: int) -> Score:
        seeds = [episode_seed(seed, "evaluation", number) for number in range(self._episodes)]
        total, steps = 0.0, 0
        for first in range(0, len(seeds), SIDE_BY_SIDE):
            starts = zip(self._tasks, seeds[first:], strict=False)
            observations = np.array([task.reset(each) for task, each in starts])
            running = list(range(len(observations)))
            while running:
                actions = policy(observations)
                for i in running.copy():
                    observations[i], reward, _, ended = self._tasks[i].step(actions[i])
                    total += reward
                    steps += 1
                    if ended:
                        running.remove(i)
        return Score(total / len(seeds), steps / len(seeds))

    def submit(self, policy: Policy, seed: int) -> Future[Score]:
        future: Future[Score] = Future()
        future.set_result(self.evaluate(policy, seed))
        return future

    def close(self) -> None:
        for task in self._tasks:
            task.close()


class BackgroundEvaluator:
    """The same in other processes, so that a GPU does not wait for the simulator."""

    def __init__(self, spec: RunSpec, modules: list[str], processes: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(processes, context, _start, (spec, modules))

    def submit(self, policy: Policy, seed: int) -> Future[Score]:
        return self._pool.submit(_evaluate, policy, seed)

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
