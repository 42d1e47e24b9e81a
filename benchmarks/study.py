"""A study of TD3 and PPO from submit to verdict, beside a Stable-Baselines3 script.

Both sides train five seeds of each on the same cores, with the same networks, batches and updates,
and play the same number of evaluation episodes. They take turns, since a machine's speed drifts
within minutes. `python -m benchmarks.study STEPS SEEDS` sets another size.
"""

import multiprocessing
import os
import resource
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any
from unittest.mock import patch

import psutil

from benchmarks.tools import ENV, job_of, laboratory
from critlab import RunSpec
from critlab.worker.tree import ProcessTree
from tests.servers import until

METHODS, SEEDS, STEPS = ("TD3", "PPO"), 5, 10_240
CORES = len(os.sched_getaffinity(0))
TURNS = 3, 12  # seconds, so that both sides end at about the same time
PARTS = ("start-up", "acting", "the simulator", "updates", "evaluation", "storing", "the loop")


def with_critlab(steps: int, seeds: int, pipe: Connection) -> None:
    """Says when it begins, and then the CPU time of the API, the worker and its trainers."""

    def used() -> float:
        processes = psutil.Process().children(recursive=True)
        return sum(sum(process.cpu_times()[:4]) for process in processes)

    spec = {"name": "s", "methods": METHODS, "envs": [ENV], "seeds": seeds}
    with laboratory() as lab:
        lab.serve("--workers", CORES, command="up")
        until(lab.workers)
        pipe.send(None)
        before = used()
        study = lab.client.submit(spec | {"base": {"total_steps": steps}})
        assert lab.client.wait(study, progress=False)["counts"] == {"succeeded": 2 * seeds}
        assert lab.client.summary(study, baseline="PPO")["comparisons"]
        pipe.send(used() - before)


def _sb3_run(method: str, seed: int, steps: int) -> float:
    import mujoco
    import numpy as np
    import stable_baselines3
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.noise import NormalActionNoise

    mujoco.set_mju_user_warning(lambda _: None)
    spec = RunSpec(method=method, env=ENV).model_dump()
    options = {"batch_size": spec["batch_size"], "learning_rate": spec["actor_lr"], "seed": seed}
    options["policy_kwargs"] = {"net_arch": spec["hidden"]}
    if method == "TD3":
        noise = NormalActionNoise(np.zeros(6), np.full(6, spec["exploration_noise"]))
        options |= {"learning_starts": spec["learning_starts"], "action_noise": noise}
    model = getattr(stable_baselines3, method)("MlpPolicy", ENV, device="cpu", **options)
    env, episodes = make_vec_env(ENV, seed=seed), spec["eval_episodes"]
    callback = EvalCallback(env, n_eval_episodes=episodes, eval_freq=spec["eval_every"], verbose=0)
    evaluate_policy(model, env, episodes)  # critlab also evaluates at the start and at the end
    model.learn(steps, callback)
    if steps % spec["eval_every"]:
        return float(evaluate_policy(model, env, episodes)[0])
    return float(callback.last_mean_reward)


def with_sb3(steps: int, seeds: int, pipe: Connection) -> None:
    """One process for each core, which imports its libraries once."""
    work = [(method, seed, steps) for method in METHODS for seed in range(seeds)]
    pipe.send(None)
    pool = multiprocessing.get_context("spawn").Pool(CORES)
    pool.starmap(_sb3_run, work, chunksize=1)
    pool.close()
    pool.join()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    pipe.send(used.ru_utime + used.ru_stime)


class Side:
    """A contender, whose processes are all stopped between its turns."""

    def __init__(self, work: Callable[..., None], steps: int, seeds: int, turn: float) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far = context.Pipe()
        self._process = context.Process(target=work, args=[steps, seeds, far])
        self._process.start()
        far.close()
        assert self._process.pid
        self._tree, self._turn = ProcessTree(self._process.pid, None), turn
        self.seconds, self.cpu_seconds = 0.0, 0.0
        self._pipe.recv()
        self._timed_until_stopped(time.perf_counter())

    def take_turn(self) -> None:
        began = time.perf_counter()
        self._tree.send(signal.SIGCONT)
        if self._pipe.poll(self._turn):
            self.cpu_seconds = self._pipe.recv()
            self.seconds += time.perf_counter() - began
            self._process.join()
        else:
            self._timed_until_stopped(began)

    def _timed_until_stopped(self, began: float) -> None:
        self._tree.send(signal.SIGSTOP)
        self.seconds += time.perf_counter() - began
        self._tree.send(signal.SIGSTOP)  # for a process that was started in that moment


def parts(method: str, steps: int) -> Counter[str]:
    """CPU seconds of one run, in a new process."""
    import tempfile

    from critlab.agents import machine
    from critlab.agents.training import Training

    spent = Counter[str]()

    def timed(owner: Any, name: str, part: str) -> None:
        work: Callable[..., Any] = getattr(owner, name)

        def counted(*arguments: Any) -> Any:
            began = time.perf_counter()
            result = work(*arguments)
            spent[part] += time.perf_counter() - began
            return result

        patch.object(owner, name, counted).start()

    job = job_of(method, total_steps=steps, eval_every=5000)
    with tempfile.TemporaryDirectory() as folder, machine.prepared(job):
        training = Training(job.model_copy(update={"artifacts": folder}), lambda _: None, set())
        timed(training.learner, "act", "acting")
        timed(training.learner, "learn", "updates")
        timed(training.members[0].episodes.task, "advance", "the simulator")
        timed(training, "_await_scores", "evaluation")
        timed(training, "_checkpoint", "storing")
        start_up, began = time.process_time(), time.perf_counter()
        training.run()
    clock, cpu = time.perf_counter() - began, time.process_time() - start_up
    spent["the loop"] = clock - spent.total()
    return Counter({k: v * cpu / clock for k, v in spent.items()} | {"start-up": start_up})


def print_parts(steps: int) -> None:
    print(f"| CPU seconds of one run | {' | '.join(PARTS)} | training ÷ its simulator |")
    for method in METHODS:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            spent = pool.apply(parts, (method, steps))
        training = sum(spent[part] for part in ("acting", "the simulator", "updates", "the loop"))
        cells = [f"{spent[part]:.2f}" for part in PARTS]
        print(f"| {method} | {' | '.join(cells)} | {training / spent['the simulator']:.1f} |")


def main(steps: int = STEPS, seeds: int = SEEDS) -> None:
    print(f"| {steps:,} steps, {seeds} seeds, {CORES} cores | critlab | SB3 | ratio |")
    us, them = Side(with_critlab, steps, seeds, TURNS[0]), Side(with_sb3, steps, seeds, TURNS[1])
    while unfinished := [side for side in (us, them) if not side.cpu_seconds]:
        for side in unfinished:
            side.take_turn()
    results = {
        "seconds": (us.seconds, them.seconds),
        "CPU seconds": (us.cpu_seconds, them.cpu_seconds),
    }
    for name, (ours, theirs) in results.items():
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |", flush=True)
    print_parts(steps)


if __name__ == "__main__":
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    main(*map(int, sys.argv[1:]))
