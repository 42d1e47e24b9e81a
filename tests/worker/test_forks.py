"""Runs that follow one another share the loading of torch, and nothing else."""

import signal
import sys

import pytest

from tests.helpers import quick
from tests.servers import is_gone, until
from tests.worker.helpers import assert_whole, under_way

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its trainers")

WITNESS = """
import os, numpy, torch
print("witness", os.getppid(), os.getpid(), numpy.random.rand(), torch.rand(1).item())
"""


def test_each_run_has_its_own_process_log_and_draws_and_the_parent_leaves_when_idle(single):
    (single.folder / "witness.py").write_text(WITNESS)
    single.serve_here()
    modules = f"{single.env['CRITLAB_ENV_MODULES']},witness"
    worker = single.worker(CRITLAB_ENV_MODULES=modules)
    runs = [single.client.submit(quick(variant=variant)) for variant in ("vanilla", "mc")]
    assert [single.ended(run)["status"] for run in runs] == ["succeeded"] * 2
    logs = [single.http.get(f"runs/{run['id']}/log").text for run in runs]
    assert [log.count("witness") for log in logs] == [1, 1]
    first, second = (log.partition("witness")[2].split()[:4] for log in logs)
    assert [a == b for a, b in zip(first, second, strict=True)] == [True, False, False, False]
    assert int(first[0]) != worker.popen.pid
    assert until(lambda: not worker.children())


def test_a_run_outlasts_signals_to_its_parent(single):
    single.serve_here()
    worker = single.worker()
    run = under_way(single)
    (trainer,) = worker.trainers()
    parent = trainer.parent()
    parent.send_signal(signal.SIGTERM)
    single.when(run, lambda now: now["checkpoint_step"] > run["checkpoint_step"])
    assert not is_gone(parent)
    parent.kill()
    assert until(lambda: is_gone(trainer))
    assert_whole(single, run, [2])


def test_a_library_that_does_not_load_is_named_in_the_runs_log(single):
    single.set(max_crashes=1)
    single.serve_here()
    single.worker()
    (single.folder / "torch.py").write_text("raise OSError('libtorch_cpu.so: cannot open')")
    run = single.ended(single.client.submit(quick()))
    assert (run["status"], "exited with status 1" in run["error"]) == ("failed", True)
    assert "libtorch_cpu.so: cannot open" in single.http.get(f"runs/{run['id']}/log").text
