"""Steps per second of CPU time on one core, beside Stable-Baselines3 and SBX.

Each contender is a process that trains a slice of steps whenever it is asked to. The built-in
methods start from a checkpoint past their warm-up, which takes most of the time to train.
`python -m benchmarks.training FOLDER [ALGORITHM...]` keeps those in a folder, for the next time.
"""

import contextlib
import functools
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest.mock import patch

import critlab
from benchmarks.tools import ENV, interleaved, job_of, train_watched
from critlab.records import Job, Record, Saved

ROUNDS = 15
PAST_WARM_UP = 12_288
SLICES = {"DDPG": 32, "TD3": 32, "SAC": 32, "PPO": 2048}
Contender = Callable[[int, Connection], None]


def _cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def warmed(method: str, folder: Path) -> Job:
    """A job that goes on from the method's checkpoint in the folder."""
    from critlab.agents.training import train

    kept, stored = folder / f"{method}.json", {"artifacts": str(folder / method)}
    if not kept.exists():
        records: list[Record] = []
        job = job_of(method, total_steps=PAST_WARM_UP, eval_episodes=1)
        train(job.model_copy(update=stored), records.append)
        kept.write_text([each for each in records if each.kind == "saved"][-1].model_dump_json())
    job, saved = job_of(method), Saved.model_validate_json(kept.read_text())
    runs = [job.runs[0].model_copy(update={"checkpoints": saved.checkpoints})]
    return job.model_copy(update=stored | {"runs": runs, "checkpoint_seconds": math.inf})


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


def _products(training: Any, steps: int) -> float:
    """The share of a step's time that goes to the kernel's matrix products."""
    from critlab.agents.fused.products import Products
    from critlab.agents.training import Training

    call, spent = Products.__call__, []
    with patch.object(Products, "__call__", lambda p: spent.append(_cpu_seconds(lambda: call(p)))):
        whole = _cpu_seconds(lambda: [Training._interact(training) for _ in range(steps)])
    return sum(spent) / whole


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
    model.learn(options.get("learning_starts", 0) + size)  # which also compiles SBX
    pipe.send(None)
    while pipe.recv():
        pipe.send(size / _cpu_seconds(lambda: model.learn(size, reset_num_timesteps=False)))


def _pin() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def _ask(pipe: Connection, what: str = "train") -> Any:
    pipe.send(what)
    return pipe.recv()


def compare(algo: str, ours: dict[str, Contender], peers: list[str]) -> None:
    """Print a row for each of ours."""
    context, pipes, processes = multiprocessing.get_context("spawn"), {}, []
    theirs = {name: functools.partial(_peer, name, algo) for name in peers}
    for name, contender in (ours | theirs).items():
        pipes[name], far = context.Pipe()
        processes.append(context.Process(target=contender, args=[SLICES[algo], far], daemon=True))
        processes[-1].start()
        far.close()
    for pipe in pipes.values():
        pipe.recv()
    speeds = interleaved({name: functools.partial(_ask, p) for name, p in pipes.items()}, ROUNDS)
    for name in ours:
        cells = [f"{speeds[name]:,.0f} steps/s"]
        cells += [f"{speeds[name] / speeds[peer]:.2f} × {peer}" for peer in peers]
        if algo != "PPO" and name.startswith(algo):
            cells.append(f"{_ask(pipes[name], 'products'):.0%} in products")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for process in processes:
        process.kill()


@contextlib.contextmanager
def avx2_alone(folder: Path) -> Iterator[None]:
    """Processes that are started within it find no AVX-512, and build the kernel without."""
    library, compiler = folder / "hide_avx512.so", folder / "cc"
    source = Path(__file__).with_name("hide_avx512.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    compiler.write_text('#!/bin/sh\nLD_PRELOAD= exec cc "$@" -mno-avx512f\n')
    compiler.chmod(0o755)
    with patch.dict(os.environ, LD_PRELOAD=str(library), CC=str(compiler)):
        yield


def measure(folder: Path, algos: list[str]) -> None:
    def built_in(method: str) -> Contender:
        if method.startswith("PPO"):
            return functools.partial(_critlab, job_of(method), SLICES["PPO"])
        return functools.partial(_critlab, warmed(method, folder), PAST_WARM_UP)

    for algo in algos:
        names = [algo, "PPO-LIRPG" if algo == "PPO" else f"{algo}-MC"]
        reference: dict[str, Contender] = {f"reference {algo}": functools.partial(_reference, algo)}
        ours = {name: built_in(name) for name in names} | reference
        compare(algo, ours, ["stable_baselines3", "sbx"])
    if {"avx512f", "cpuid_fault"} <= set(Path("/proc/cpuinfo").read_text().split()):
        print("With AVX2 alone, on both sides:")
        with avx2_alone(folder):
            for algo in [each for each in algos if each != "PPO"]:
                compare(algo, {f"{algo}-MC": built_in(f"{algo}-MC")}, ["sbx"])


def main(folder: str | None = None, *algos: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(folder or temporary).resolve(), list(algos or SLICES))


if __name__ == "__main__":
    main(*sys.argv[1:])
