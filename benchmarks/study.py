"""A study of TD3 and PPO from submit to verdict, beside a Stable-Baselines3 script.

Both sides train five seeds of each on the same cores, with the same networks, batches and updates,
and play the same number of evaluation episodes. `python -m benchmarks.study STEPS SEEDS`
sets another size.
"""

import multiprocessing
import os
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from benchmarks.tools import ENV, job_of, laboratory
from critlab import RunSpec
from tests.servers import until

METHODS, SEEDS, STEPS = ("TD3", "PPO"), 5, 20_480
CORES = len(os.sched_getaffinity(0))
PARTS = ("start-up", "acting", "the simulator", "updates", "evaluation", "storing", "the loop")


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def with_critlab(steps: int, seeds: int) -> tuple[float, float]:
    """Seconds by the clock, and of CPU time in the API, the worker and its trainers."""
    import psutil

    def used() -> float:
        processes = psutil.Process().children(recursive=True)
        return sum(sum(process.cpu_times()[:4]) for process in processes)

    spec = {"name": "s", "methods": METHODS, "envs": [ENV], "seeds": seeds}
    with laboratory() as lab:
        lab.serve("--workers", CORES, command="up")
        until(lab.workers)
        began, before = time.perf_counter(), used()
        study = lab.client.submit(spec | {"base": {"total_steps": steps}})
        assert lab.client.wait(study, progress=False)["counts"] == {"succeeded": 2 * seeds}
        assert lab.client.summary(study, baseline="PPO")["comparisons"]
        return time.perf_counter() - began, used() - before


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


def with_sb3(steps: int, seeds: int) -> tuple[float, float]:
    """One process for each core, which imports its libraries once."""
    work = [(method, seed, steps) for method in METHODS for seed in range(seeds)]
    began, before = time.perf_counter(), _children_seconds()
    pool = multiprocessing.get_context("spawn").Pool(CORES)
    pool.starmap(_sb3_run, work, chunksize=1)
    pool.close()
    pool.join()
    return time.perf_counter() - began, _children_seconds() - before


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
    results = zip(with_critlab(steps, seeds), with_sb3(steps, seeds), strict=True)
    for name, (ours, theirs) in zip(("seconds", "CPU seconds"), results, strict=True):
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |", flush=True)
    print_parts(steps)


if __name__ == "__main__":
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    main(*map(int, sys.argv[1:]))
