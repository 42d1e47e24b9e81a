"""Steps per second of CPU time on one core, beside Stable-Baselines3 and SBX.

Each contender is a process that trains a slice of steps whenever it is asked to.
"""

import functools
import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest.mock import patch

import critlab
from benchmarks.tools import ENV, interleaved, job_of, train_watched
from critlab.records import Job

ROUNDS = 9
PAST_WARM_UP = 12_288
SLICES = {"DDPG": 64, "TD3": 64, "SAC": 64, "PPO": 2048}
PEERS = ("stable_baselines3", "sbx")


def _cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _critlab(job: Job, first: int, size: int, pipe: Connection) -> None:
    began = None

    def pause(training: Any) -> None:
        nonlocal began
        if training.step >= first and training.step % size == 0:
            pipe.send(began and size / (time.process_time() - began))
            while pipe.recv() == "products":
                pipe.send(_products(training, size))
            _pin()
            began = time.process_time()

    train_watched(job, pause)


def _reference(algo: str, size: int, pipe: Connection) -> None:
    """The class of `critlab.reference`, as a user's agent. Dense products need no warm-up."""
    job = job_of(algo)
    spec = job.runs[0].spec
    spec.update(critlab.RunSpec.stored(spec | {"agent": f"reference.py:{algo}"}).model_dump())
    os.chdir(Path(critlab.__file__).parent)
    _critlab(job, spec.get("learning_starts", 0) + size, size, pipe)


def _products(training: Any, steps: int) -> tuple[float, float]:
    """Milliseconds a step in matrix products alone: as critlab does them, and as torch would."""
    import torch

    from critlab.agents.fused.products import Products
    from critlab.agents.training import Training

    def run() -> None:
        for _ in range(steps):
            Training._interact(training)

    call, spent = Products.__call__, []
    with patch.object(Products, "__call__", lambda p: spent.append(_cpu_seconds(lambda: call(p)))):
        run()
    with patch.object(Products, "__call__", Products.in_torch), torch.profiler.profile() as profile:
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
    model.learn(options.get("learning_starts", 0) + 2 * size)  # which also compiles SBX
    pipe.send(None)
    while pipe.recv():
        pipe.send(size / _cpu_seconds(lambda: model.learn(size, reset_num_timesteps=False)))


def _pin() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def _ask(pipe: Connection, what: str = "train") -> Any:
    pipe.send(what)
    return pipe.recv()


def compare(algo: str, first: int = PAST_WARM_UP) -> None:
    """Print the rows of one algorithm, whose built-in learners are timed from step `first`."""
    context, size = multiprocessing.get_context("spawn"), SLICES[algo]
    built_in = [algo, "PPO-LIRPG" if algo == "PPO" else f"{algo}-MC"]
    contenders = {name: functools.partial(_critlab, job_of(name), first, size) for name in built_in}
    contenders[f"reference {algo}"] = functools.partial(_reference, algo, size)
    contenders |= {name: functools.partial(_peer, name, algo, size) for name in PEERS}
    pipes, processes = {}, []
    for name, contender in contenders.items():
        pipes[name], far = context.Pipe()
        processes.append(context.Process(target=contender, args=[far], daemon=True))
        processes[-1].start()
        far.close()
    for pipe in pipes.values():
        pipe.recv()
    speeds = interleaved({name: functools.partial(_ask, p) for name, p in pipes.items()}, ROUNDS)
    sb3, sbx = (speeds.pop(name) for name in PEERS)
    for name, speed in speeds.items():
        row = f"| {name} | {speed:,.0f} | {sb3:,.0f} | {speed / sb3:.2f} | {sbx:,.0f} "
        row += f"| {speed / sbx:.2f} | {1000 / speed:.2f} |"
        if name in built_in and algo != "PPO":
            row += " {:.2f} | {:.2f} |".format(*_ask(pipes[name], "products"))
        print(row, flush=True)
    for process in processes:
        process.kill()


def main() -> None:
    print(
        "| method | steps/s | SB3 | ratio | SBX | ratio | ms/step | in products | dense products |"
    )
    for algo in SLICES:
        compare(algo)
