"""What the service costs: a run against `critlab train`, and a script against itself alone."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from typing import Any

from benchmarks.tools import ENV, interleaved, laboratory, timed
from tests.servers import ROOT, Lab, until

SPEC = {"algo": "td3", "env": ENV, "total_steps": 8000, "device": "cpu"}
EXAMPLE = ROOT / "examples" / "own-method"
# The example's scripts, with their steps: one that ends at once, critlab.log, and TensorBoard.
SCRIPTS = [("random_search.py", 1), ("random_search.py", 100_000), ("sb3_td3.py", 5000)]


def _speed(metrics: dict[str, Any]) -> float:
    return float(statistics.harmonic_mean(metrics["time/steps_per_second"]["values"][1:]))


def _by_itself(lab: Lab, script: str, steps: int) -> float:
    command = [sys.executable, EXAMPLE / script, "--steps", str(steps)]
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": lab.env, "stdout": subprocess.DEVNULL, "check": True}
        return timed(lambda: subprocess.run(command, **options))


def _under_critlab(lab: Lab, script: str, steps: int) -> float:
    command = f"python {script} --steps {{total_steps}} --checkpoints {{checkpoint_dir}}"
    spec = {"command": command, "code": str(EXAMPLE), "env": "Pendulum-v1", "total_steps": steps}
    return _seconds_of(lab, spec)


def _seconds_of(lab: Lab, spec: dict[str, Any]) -> float:
    """From before the folder is packed until the service says that the run has succeeded."""

    def run() -> None:
        submitted = lab.client.submit(spec)
        while (status := lab.client.run(submitted)["status"]) in ("queued", "running"):
            time.sleep(0.1)
        assert status == "succeeded"

    return timed(run)


def scripts(rounds: int = 9) -> None:
    with laboratory(token="benchmark") as lab:
        lab.serve("--workers", 1, "--run-code", command="up")
        until(lab.workers)
        for script, steps in SCRIPTS:
            contenders = {
                way: partial(way, lab, script, steps) for way in (_by_itself, _under_critlab)
            }
            alone, served = interleaved(contenders, rounds).values()
            print(
                f"{script}, {steps:,} steps: {served:.1f} s under critlab, {alone:.1f} s alone; "
                f"the target is at most {1.05 * alone + 2:.1f} s"
            )


def in_an_environment(rounds: int = 9) -> None:
    """A script that ends at once, with its environment cached, against the same Python alone."""
    with laboratory(token="benchmark") as lab:
        (code := lab.folder / "code").mkdir()
        (code / "short.py").write_text("import numpy\nprint('step 1:', numpy.ones(3).sum())")
        spec = {"command": "python short.py", "code": str(code), "env": "E"}
        spec |= {"requirements": ["numpy"], "logs": "step {step}: {eval/return}"}
        lab.serve("--workers", 1, "--run-code", command="up")
        until(lab.workers)
        first = _seconds_of(lab, spec)
        (python,) = lab.folder.glob("data/environments/*/env/bin/python")
        by_itself = partial(subprocess.run, [python, "short.py"], cwd=code, capture_output=True)
        contenders = {"alone": partial(timed, by_itself), "served": partial(_seconds_of, lab, spec)}
        alone, served = interleaved(contenders, rounds).values()
    print(
        f"In its own environment: {served:.1f} s under critlab ({first:.1f} s with the build), "
        f"{alone:.1f} s alone; the target is at most {alone + 2:.1f} s"
    )


def built_in() -> None:
    with laboratory() as lab:
        (lab.folder / "run.json").write_text(json.dumps(SPEC))
        lab.serve("--workers", 1, command="up")
        contenders = {
            "service": lambda: _speed(lab.client.metrics(lab.ended(lab.client.submit(SPEC)))),
            "train": lambda: _speed(json.loads(lab.cli("train", "run.json", "--json"))["metrics"]),
        }
        service, train = interleaved(contenders, 5).values()
    print(
        f"TD3: {service:,.0f} steps/s by the service, {train:,.0f} without: {service / train:.3f}x"
    )


def main() -> None:
    built_in()
    scripts()
    in_an_environment()
