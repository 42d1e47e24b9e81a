"""The `system/` metrics. No GPU is used: nvidia-smi is a script that prints what it would."""

import contextlib
import os
import subprocess
import sys

import pytest

from critlab.records import MACHINE_METRICS, Progress
from critlab.worker.gauges import Gauges
from critlab.worker.tree import ProcessTree
from tests.helpers import quick

# A parent that only waits, and two forks of it that share its 200 MiB and use the CPU.
FAMILY = """
import os, sys, time
shared = bytearray(b"x") * (200 * 2**20)
for _ in range(2):
    if not os.fork():
        while time.process_time() < 0.1:
            pass
        os.write(1, b"ready\\n")
        break
sys.stdin.read()
"""


def progress(step, run="a"):
    return Progress(run=run, step=step, steps_per_second=0, points=[("eval/return", step, 1)])


def added(gauges, *where):
    return {name: value for name, _, value in gauges.added_to(progress(*where)).points[:-1]}


@pytest.fixture
def tree():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", FAMILY], **pipes) as family:
        assert [family.stdout.readline() for _ in range(2)] == [b"ready\n"] * 2
        with contextlib.ExitStack() as stack:
            stack.callback((found := ProcessTree(family.pid, None)).kill)
            yield found


@pytest.mark.slow
def test_a_reading_covers_the_whole_tree_and_is_given_to_each_run_once(tree, tmp_path, monkeypatch):
    smi = tmp_path / "nvidia-smi"
    smi.write_text('#!/bin/sh\n[ "$3" = --id=GPU-a,GPU-b ] && printf "90, 1024\\n50, 2048\\n"\n')
    smi.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    gauges = Gauges(tree, ["GPU-a", "GPU-b"])
    assert added(gauges, 5) == {}
    gauges.read()
    assert added(gauges, 0) == {}  # a script that has logged nothing
    first = added(gauges, 10)
    assert (first["system/gpu_percent"], first["system/gpu_memory_gib"]) == (70, 3)
    assert first["system/cpu_cores"] > 0
    assert tree.cpu_seconds() >= 0.18
    assert sys.platform != "linux" or 200 < first["system/memory_gib"] * 1024 < 260
    assert (added(gauges, 20), added(gauges, 20, "b")) == ({}, first)
    gauges.read()
    assert added(gauges, 30).keys() == MACHINE_METRICS
    smi.write_text('#!/bin/sh\necho "[N/A], [N/A]"\n')
    gauges.read()
    assert not [name for name in added(gauges, 40) if "gpu" in name]


def test_a_trained_run_has_them(service):
    run = service.ended(service.client.submit(quick(env_kwargs={"delay": 0.005}, device="cpu")))
    memory = service.client.metrics(run)["system/memory_gib"]
    assert 0 < max(memory["values"]) < 5
    assert 0 < min(memory["steps"]) <= max(memory["steps"]) <= run["step"]
