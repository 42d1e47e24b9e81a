"""Noiseless episodes of a policy, side by side as one batch. It needs no torch."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import ProcessPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from critlab.agents.envs.environment import Environment
from critlab.agents.envs.task import Task, load_modules
from critlab.agents.failures import Diverged
from critlab.agents.streams import episode_seed
from critlab.methods.declaration import LOOP
from critlab.policy import Array, NotFinite, Policy
from critlab.spec import RunSpec
from critlab.spec.algorithms import LoopSpec
from critlab.spec.kinds import CommandSpec

SIDE_BY_SIDE = 10


class Score(NamedTuple):
    episode_return: float
    length: float
    first_episode: dict[str, Array]  # its actions and rewards, for a policy that needs its class
    measures: dict[str, float]  # `success_rate` and `cost`, if the task reported them
    notices: list[str]

    @property
    def metrics(self) -> dict[str, float]:
        values = {"return": self.episode_return, "length": self.length} | self.measures
        return {f"eval/{name}": value for name, value in values.items()}


# An evaluation under way. Give it some seconds, and it gives its score, or None if it needs more.
Evaluation = Callable[[float], Score | None]


def evaluation_seeds(seed: int, episodes: int) -> list[int]:
    """Every evaluation of a run starts from the same states, which its seed chooses."""
    return [episode_seed(seed, "evaluation", number) for number in range(episodes)]


class Evaluator:
    backlog = 0  # evaluations that may be unfinished while training goes on

    def __init__(self, spec: LoopSpec, folder: str | None = None) -> None:
        self._episodes = spec.eval_episodes
        self._tasks = [Task(spec, folder) for _ in range(min(spec.eval_episodes, SIDE_BY_SIDE))]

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
        """None after each step, and then the score. A policy with a memory plays one at a time."""
        seeds = evaluation_seeds(seed, self._episodes)
        tasks = self._tasks[:1] if policy.remembers else self._tasks
        total, steps, measures = 0.0, 0, Counter[str]()
        taken, rewards = [], []
        for first in range(0, len(seeds), len(tasks)):
            starts = zip(tasks, seeds[first:], strict=False)
            observations = np.array([task.reset(each) for task, each in starts])
            running = list(range(len(observations)))
            policy.reset()
            while running:
                actions = _actions(policy, observations)
                for i in running.copy():
                    observations[i], reward, _, ended = tasks[i].step(actions[i])
                    total += reward
                    steps += 1
                    if ended:
                        running.remove(i)
                        measures.update(tasks[i].measures)
                    if policy.agent and first + i == 0:
                        taken.append(actions[i])
                        rewards.append(reward)
                yield None
        episode = {"episode_actions": np.array(taken), "episode_rewards": np.array(rewards)}
        means = {name: value / len(seeds) for name, value in measures.items()}
        notices = [text for task in tasks for text in task.notices]
        yield Score(
            total / len(seeds), steps / len(seeds), episode if taken else {}, means, notices
        )

    def close(self) -> None:
        for task in self._tasks:
            task.close()


def _actions(policy: Policy, observations: Array) -> Any:
    try:
        with np.errstate(all="ignore"):
            actions = policy.on_batch(observations)
    except NotFinite:
        raise Diverged(policy.info["step"], "the policy") from None
    return actions.tolist() if policy.discrete else actions


class Player:
    """Plays a run's evaluation episodes with any function, one episode at a time."""

    def __init__(self, spec: RunSpec, folder: str | None = None) -> None:
        assert isinstance(spec, LoopSpec | CommandSpec)
        self._episodes = spec.eval_episodes or LOOP["eval_episodes"]
        self._environment = Environment(spec, folder)
        self._reported: set[str] = set()

    def play(
        self, seed: int, act: Callable[[Any], Any], reset: Callable[[], None]
    ) -> dict[str, float]:
        """The `eval/` metrics. `act` turns the environment's own observation into its action."""
        environment, totals = self._environment, Counter[str]()
        for start in evaluation_seeds(seed, self._episodes):
            observation, ended = environment.start(start), False
            reset()
            while not ended:
                reply = environment.advance(environment.fitted(act(observation)))
                observation, reward, _, ended = environment.read(reply)
                totals.update({"return": reward, "length": 1})
            totals.update(environment.measures)
        self._reported |= totals.keys()
        return {f"eval/{name}": totals[name] / self._episodes for name in sorted(self._reported)}

    def close(self) -> None:
        self._environment.close()


class BackgroundEvaluator:
    """Evaluates in other processes, so that a GPU does not wait for the simulator."""

    backlog = 4

    def __init__(
        self, spec: LoopSpec, modules: list[str], processes: int, folder: str | None = None
    ) -> None:
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(processes, context, _start, (spec, modules, folder))

    def submit(self, policy: Policy, seed: int) -> Evaluation:
        future = self._pool.submit(_evaluate, policy, seed)
        return lambda seconds: future.result() if wait([future], seconds).done else None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


_evaluator: Evaluator


def _start(spec: LoopSpec, modules: list[str], folder: str | None) -> None:
    global _evaluator
    for number in (signal.SIGINT, signal.SIGTERM):  # the trainer needs these scores to checkpoint
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    load_modules(modules)
    _evaluator = Evaluator(spec, folder)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _evaluate(policy: Policy, seed: int) -> Score:
    return _evaluator.evaluate(policy, seed)
