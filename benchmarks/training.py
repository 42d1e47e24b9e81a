"""Steps per second on one core, beside Stable-Baselines3 and SBX.

Each contender is a process that trains a slice of steps whenever it is asked to.
"""

import functools
import multiprocessing
import os
import time
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.tools import ENV, interleaved, job_of, timed, train_watched

ROUNDS = 7
PAST_WARM_UP = 12_288
SLICES = {"DDPG": 256, "TD3": 256, "SAC": 256, "PPO": 2048}


def _critlab(method: str, size: int, pipe: Connection) -> None:
    began = None

    def pause(training: Any) -> None:
        nonlocal began
        if training.step >= PAST_WARM_UP and training.step % size == 0:
            pipe.send(began and size / (time.perf_counter() - began))
            while pipe.recv() == "products":
                pipe.send(_products(training, size if method.startswith("PPO") else 40))
            _pin()
            began = time.perf_counter()

    train_watched(job_of(method), pause)


def _products(training: Any, steps: int) -> tuple[float, float]:
    """Milliseconds a step in matrix products alone: as critlab does them, and as torch would."""
    from unittest.mock import patch

    import torch

    from critlab.agents.fused import products
    from critlab.agents.training import Training

    def run() -> None:
        for _ in range(steps):
            Training._interact(training)

    kernel, spent = products.sparse_kernel(), []
    with patch.object(
        products, "sparse_kernel", lambda: lambda a: spent.append(timed(lambda: kernel(a)))
    ):
        run()
    with patch.object(products, "sparse_kernel", lambda: None), torch.profiler.profile() as profile:
        run()
    rows = [row for row in profile.key_averages() if row.key in ("aten::bmm", "aten::baddbmm")]
    dense = sum(row.cpu_time_total for row in rows) / 1000 / steps
    return 1000 * sum(spent) / steps or dense, dense


def _peer(library: str, algo: str, size: int, pipe: Connection) -> None:
    import mujoco

    mujoco.set_mju_user_warning(lambda _: None)
    _pin()  # before JAX counts the cores
    spec = job_of(algo).runs[0].spec
    options = {"batch_size": spec["batch_size"], "learning_rate": spec["actor_lr"], "seed": 0}
    options["policy_kwargs"] = {"net_arch": spec["hidden"]}
    if algo != "PPO":
        options["learning_starts"] = spec["learning_starts"]
    model = getattr(__import__(library), algo)("MlpPolicy", ENV, device="cpu", **options)
    model.learn(
        2 * size if algo == "PPO" else spec["learning_starts"] + 2 * size
    )  # which also compiles SBX
    pipe.send(None)
    while pipe.recv():
        pipe.send(size / timed(lambda: model.learn(size, reset_num_timesteps=False)))


def _pin() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def _ask(pipe: Connection, what: str = "train") -> Any:
    pipe.send(what)
    return pipe.recv()


def main() -> None:
    context = multiprocessing.get_context("spawn")
    print(
        "| method | steps/s | SB3 | ratio | SBX | ratio | ms/step | in products | dense products |"
    )
    for algo, size in SLICES.items():
        ours = [algo, "PPO-LIRPG" if algo == "PPO" else f"{algo}-MC"]
        contenders = {method: functools.partial(_critlab, method, size) for method in ours}
        contenders |= {
            name: functools.partial(_peer, name, algo, size)
            for name in ("stable_baselines3", "sbx")
        }
        pipes, processes = {}, []
        for name, contender in contenders.items():
            pipes[name], far = context.Pipe()
            processes.append(context.Process(target=contender, args=[far], daemon=True))
            processes[-1].start()
            far.close()
        for pipe in pipes.values():
            pipe.recv()
        speeds = interleaved(
            {name: functools.partial(_ask, p) for name, p in pipes.items()}, ROUNDS
        )
        sb3, sbx = speeds["stable_baselines3"], speeds["sbx"]
        for method in ours:
            speed, (own, dense) = speeds[method], _ask(pipes[method], "products")
            print(
                f"| {method} | {speed:,.0f} | {sb3:,.0f} | {speed / sb3:.2f} | {sbx:,.0f} "
                f"| {speed / sbx:.2f} | {1000 / speed:.2f} | {own:.2f} | {dense:.2f} |",
                flush=True,
            )
        for process in processes:
            process.kill()
