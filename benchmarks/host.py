"""The host's share of a step, which bounds the speed on any GPU, beside bare environment steps.

It is the whole loop with the update's arithmetic taken out. So it has acting, the replay buffer,
the update's random draws and the sums of its diagnostics. A GPU would also do the matrix products
of acting, so it is measured with those and without. A second thread makes the draws, so this is
time by the clock, and needs two free cores.
"""

import itertools
import time
from typing import Any

import numpy as np

from benchmarks.tools import ENV, job_of, train_watched
from critlab import RunSpec
from critlab.agents.envs.task import Task
from critlab.agents.streams import episode_seed

SLICE, ROUNDS = 250, 24  # a slice is long enough to hold what is done only now and then


def measure(method: str, seeds: int, with_products: bool) -> str:
    """Microseconds for one step of every seed, in critlab's loop and bare, and their ratio."""
    envs = [Task(RunSpec(method=method, env=ENV)).env for _ in range(seeds)]
    ours, bare, began = [], [], 0.0

    def repeat_bare(training: Any) -> float:
        """The slice that was just trained, since a step's cost depends on the state."""
        actions = [member.episodes.state()["actions"][-SLICE:] for member in training.members]
        if not len(actions[0]):  # an episode has just ended
            return np.nan
        steps = list(zip(*actions, strict=True))
        start = time.perf_counter()
        for step in steps:
            for env, action in zip(envs, step, strict=True):
                env.step(action)
        return time.perf_counter() - start

    def after_step(training: Any) -> None:
        nonlocal began
        learner = training.learner
        if training.step == 1:
            _take_out_the_update(learner)
            if not with_products:
                learner._host_forward._pass.forward = lambda: None
        if training.step % SLICE:
            return
        spent = time.perf_counter() - began
        if training.step % 1000 == SLICE:
            for env, member in zip(envs, training.members, strict=True):
                seed = episode_seed(member.spec.seed, "environment", member.episodes.number)
                env.reset(seed=seed)
        if not np.isnan(alone := repeat_bare(training)) and began:
            ours.append(spent)
            bare.append(alone)
        began = time.perf_counter()

    settings = {"warmup_steps": 0, "learning_starts": 2, "eval_episodes": 1}
    train_watched(job_of(method, seeds, total_steps=SLICE * ROUNDS, **settings), after_step)
    times = [f"{1e6 * np.median(each) / SLICE:,.0f}" for each in (ours, bare)]
    return " | ".join([*times, f"{np.median(np.divide(ours, bare)):.2f}"])


def _take_out_the_update(learner: Any) -> None:
    """In place of a graph's replay: each kind of update is made once, and then given again."""
    update, made = learner.update, {}

    def repeated(draws: Any, kind: bool) -> Any:
        return made.get(kind) or made.setdefault(kind, update(draws, kind))

    learner.captured = repeated


def main() -> None:
    print("| method | seeds | µs a step | bare | ratio | without products | bare | ratio |")
    for method, seeds in itertools.product(("TD3", "SAC-MC"), (1, 8)):
        cells = [measure(method, seeds, with_products) for with_products in (True, False)]
        print(f"| {method} | {seeds} | {' | '.join(cells)} |", flush=True)
