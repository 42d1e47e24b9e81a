"""`critlab slurm`, against a real Slurm."""

import contextlib
import re
import signal

import psutil
import pytest

from critlab import RunSpec
from tests.agents.helpers import train_one
from tests.servers import CRITLAB, Lab, until
from tests.worker.helpers import GATED, LONG, bare_environment, closed_gate, worker_token
from tests.worker.slurm_cluster import SlurmCluster

pytestmark = pytest.mark.slow

SHORT = LONG | {"env": "Pendulum-v1", "env_kwargs": {}}


@pytest.fixture(scope="module")
def slurm():
    with contextlib.closing(SlurmCluster()) as cluster:
        yield cluster


@pytest.fixture
def lab(tmp_path, slurm):
    with Lab(tmp_path, token="admin") as lab:
        lab.serve_here()
        lab.token, lab.earlier_jobs = worker_token(lab), slurm.jobs()
        lab.on_login_node = bare_environment(lab, lab.token) | slurm.env
        yield lab
        for log in sorted(tmp_path.glob("critlab-slurm/*")):
            print(log.name, log.read_text())
    slurm.clear()


def launch(lab, *arguments, **env):
    process = lab.start(
        [*CRITLAB, "slurm", "--url", lab.url, *arguments], **lab.on_login_node | env
    )
    until(lambda: "Asking Slurm" in process.output)
    return process


def new_jobs(lab, slurm, states="all"):
    return [job for job in slurm.jobs(states) if job not in lab.earlier_jobs]


def waiting(lab, run, words):
    return lab.when(run, lambda now: words in (now["waiting"] or ""))["waiting"]


@pytest.mark.timeout(600)
def test_a_study_trains_through_a_scancel_and_a_time_limit_with_a_local_workers_curves(lab, slurm):
    gate = closed_gate(lab)
    launcher = launch(lab, "--max-jobs", 2, "--", "--partition", "main", "--time", "30")
    base = {name: value for name, value in GATED.items() if name not in ("algo", "variant", "env")}
    methods = [
        {"method": "TD3-MC", "resources": {"cpus": 1, "memory": "3G", "time": "1m"}},
        {"method": "TD3"},
    ]
    study = {"name": "s", "methods": methods, "envs": GATED["env"], "seeds": 1, "base": base}
    limited, cancelled = lab.client.submit(study)["run_ids"]

    def job_of(run, attempt):
        def is_training(now):
            is_new = f"job{now['provenance'].get('slurm_job')}-" in (now["worker"] or "")
            return now["attempt"] >= attempt and is_new and now["step"]

        now = until(lambda: is_training(now := lab.client.run(run)) and now, seconds=300)
        return now["provenance"]["slurm_job"]

    first = job_of(cancelled, 1)
    shown = slurm.run("scontrol", "show", "job", job_of(limited, 1))
    assert all(each in shown for each in ("TimeLimit=00:01:00", "MinMemoryNode=3G"))
    public = [shown, slurm.run("scontrol", "write", "batch_script", first, "-")]
    everyone = psutil.process_iter(["cmdline"], ad_value=[])  # a zombie has no command line
    workers = [each for each in everyone if lab.url in each.info["cmdline"]]
    assert len(workers) >= 2
    below = []
    for process in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            below += process.children(recursive=True)
    for process in workers + below:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.name() not in ("sbatch", "squeue"):  # whose environment only its user reads
                public += [*process.cmdline(), *process.environ().values()]
    assert "critlab worker --url" in public[1]
    assert lab.token not in "".join(public)
    slurm.run("scancel", first)
    assert job_of(cancelled, 2) != first
    job_of(limited, 2)
    gate.unlink()
    assert lab.ended("s")["counts"] == {"succeeded": 2}
    assert lab.client.run(cancelled)["notices"] == []
    for run in map(lab.client.run, (limited, cancelled)):
        local = RunSpec(**LONG | {"variant": run["spec"]["variant"], "env_kwargs": {}})
        assert (run["attempt"] > 1, lab.curves(run)) == (True, train_one(local).curves)
    until(lambda: not slurm.jobs("PENDING,RUNNING"))
    attempts = sum(lab.client.run(run)["attempt"] for run in (limited, cancelled))
    assert len(new_jobs(lab, slurm)) == attempts
    logs = "".join(path.read_text() for path in lab.folder.glob("critlab-slurm/*"))
    assert "time is nearly up" in logs
    assert lab.token not in logs + launcher.output
    assert not list((lab.folder / "scratch").glob("critlab-stage-*"))


def test_jobs_follow_the_queue_within_the_limit_and_a_restart_doubles_nothing(lab, slurm):
    arguments = ("--max-jobs", 2, "--", "--partition=closed")
    launcher = launch(lab, *arguments, SQUEUE_PARTITION="main")
    runs = [lab.client.submit(SHORT | {"seed": seed}) for seed in range(3)]
    said = [waiting(lab, run, "is pending: PartitionDown") for run in runs[:2]]
    jobs = new_jobs(lab, slurm)
    assert [re.search(r"job (\d+)", each)[1] for each in said] == jobs
    assert "2 at a time" in lab.client.run(runs[2])["waiting"]
    second = lab.cli("slurm", "--url", lab.url, status=1, **lab.on_login_node)
    assert "already runs here" in second
    launcher.stop(signal.SIGKILL)
    lab.client.cancel(runs[0])
    launcher = launch(lab, *arguments)
    waiting(lab, runs[2], f"job {jobs[1]} is pending")
    lab.client.cancel(runs[1])
    until(lambda: new_jobs(lab, slurm, "PENDING") == jobs[:1])
    assert new_jobs(lab, slurm) == jobs
    assert launcher.stop(signal.SIGINT) == 0
    assert new_jobs(lab, slurm, "PENDING") == jobs[:1]


def test_what_slurm_refuses_and_jobs_that_keep_dying_are_told_on_the_run(lab, slurm):
    (lab.folder / "picky.py").write_text(
        "import os\nif 'SLURM_JOB_ID' in os.environ:\n    raise ImportError('no libGL here')\n"
    )
    launcher = launch(lab, "--max-jobs", 1, CRITLAB_ENV_MODULES="picky")
    refused = lab.client.submit(SHORT | {"resources": {"memory": "1T"}})
    too_long = lab.client.submit(SHORT | {"resources": {"time": "2h"}})
    dying = lab.client.submit(SHORT)
    assert "Memory specification can not be satisfied" in waiting(lab, refused, "Slurm refused")
    assert "PartitionTimeLimit" in waiting(lab, too_long, "would never start")
    assert "no libGL here" in waiting(lab, dying, "keep dying")
    later = lab.client.submit(SHORT | {"resources": {"memory": "2T"}})
    waiting(lab, later, "Slurm refused")  # so it has been round again
    assert launcher.output.count(f"for {dying['id']}") == 3
    assert new_jobs(lab, slurm, "PENDING,RUNNING") == []
    assert lab.client.run(dying)["attempt"] == 0
