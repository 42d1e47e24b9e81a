"""What the benchmarks share."""

import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from critlab import RunSpec
from critlab.records import Assignment, Job, Record
from tests.servers import Lab

ENV = "HalfCheetah-v5"
EIGHT = [
    algo + variant for algo in ("TD3", "SAC") for variant in ("", "-MC", "+updates", "+params")
]


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def interleaved(contenders: Mapping[Any, Callable[[], float]], rounds: int) -> dict[Any, float]:
    """The median of each one's results, taken in turns, so that all meet the same noise."""
    results = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in results) for name in contenders}


def job_of(method: str, seeds: int = 1, device: str = "cpu", **settings: Any) -> Job:
    shared = {"method": method, "env": ENV, "eval_every": 10**9} | settings
    specs = [RunSpec(**shared, seed=seed).model_dump() for seed in range(seeds)]
    return Job(
        runs=[Assignment(run=str(s["seed"]), attempt=1, spec=s) for s in specs], device=device
    )


def train_watched(job: Job, after_step: Callable[[Any], None]) -> None:
    """critlab's own loop, with a call after each step."""
    from critlab.agents import machine, training

    class Watched(training.Training):
        def _interact(self) -> None:
            super()._interact()
            after_step(self)

    def emit(record: Record) -> None:
        if record.kind == "notice" or (record.kind == "ended" and record.error):
            print(record)

    with machine.prepared(job):
        Watched(job, emit, set()).run()


def steps_per_second(job: Job, first: int) -> float:
    """Of all the job's runs together, from step `first` to the last."""
    last, clock = job.runs[0].spec["total_steps"], []
    train_watched(
        job, lambda t: clock.append(time.perf_counter()) if t.step in (first, last) else None
    )
    return len(job.runs) * (last - first) / (clock[1] - clock[0])


@contextlib.contextmanager
def laboratory(**settings: Any) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder), **settings)
        with contextlib.closing(lab):
            yield lab


def curve(seed: int, points: int = 1000) -> dict[str, list[Any]]:
    values = np.random.default_rng(seed).normal(5, 60, points).cumsum()
    return {"steps": list(range(0, 1000 * points, 1000)), "values": values.tolist()}


def fill_study(lab: Lab, study: str, runs: int, envs: int) -> list[str]:
    """Eight methods on each task, with 1,000 evaluations in each run."""
    ids = []
    for n in range(runs):
        run = {"study": study, "method": EIGHT[n % 8], "env": f"Task-{n // 8 % envs}"}
        ids.append(
            lab.http.post("runs/external", json=run | {"seed": n // (8 * envs)}).json()["id"]
        )
        lab.http.post(f"runs/{ids[-1]}/metrics", json={"eval/return": curve(n)}).raise_for_status()
    return ids
