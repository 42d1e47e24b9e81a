"""Slots, packs and placement. No GPU is used: where there is one, it is only a description."""

import signal
import sys

import pytest

from critlab import RunSpec
from critlab.agents.gpus import Gpu
from critlab.coordinator import pack_size
from critlab.settings import Settings
from critlab.spec.resources import Needs
from critlab.worker import quotas
from critlab.worker.packs import PackSizes
from critlab.worker.resources import Resources
from critlab.worker.slots import Slots
from tests.helpers import QUICK, quick
from tests.servers import until
from tests.worker.helpers import assert_whole, under_way

GIB = 2**30
# Its task hangs, so it keeps its slot at no cost until it is cancelled.
HOLDING = quick(env_kwargs={"fault": "hang", "at": 1})


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """A machine of 128 cores, with these files under /sys/fs/cgroup."""
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(128), raising=False)
    monkeypatch.setattr(quotas, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(quotas, "CGROUPS", tmp_path)
    for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


VERSION_1 = {"membership": "3:cpu,cpuacct:/docker/a\n2:cpuset:/\n0::/"}
VERSION_1 |= {"cpu/cpu.cfs_period_us": 100_000}
JOB = {"membership": "0::/slurm/job_7/step_0", "slurm/job_7/step_0/cpu.max": "max 100000"}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 128),
        ({"membership": "0::/", "cpu.max": "400000 100000"}, 4),
        ({"membership": "0::/", "cpu.max": "50000 100000"}, 1),
        (JOB, 128),
        (JOB | {"slurm/job_7/cpu.max": "450000 100000"}, 4),
        (VERSION_1 | {"cpu/cpu.cfs_quota_us": 400_000}, 4),
        (VERSION_1 | {"cpu/cpu.cfs_quota_us": -1}, 128),
    ],
)
def test_slots_and_threads_follow_the_quota(cgroups, files, cores):
    cgroups(files)
    resources = Resources([], {}, [], None)
    assert (resources.slots_for(None), resources.slots_for(max_runs=1)) == (cores, 1)
    slots = Slots([], 2, Settings())
    assert [slots.book(False, Needs()).threads for _ in range(2)] == [max(1, cores // 2)] * 2


def test_a_slurm_job_keeps_to_its_cores_and_memory(cgroups, monkeypatch):
    cgroups(JOB | {"slurm/job_7/memory.max": GIB, "slurm/memory.max": "max"})
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert (quotas.cores(), quotas.memory_bytes()) == (4, GIB)
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "128")
    assert quotas.memory_bytes() == GIB // 2


def test_slots_share_the_gpus_and_the_least_busy_goes_first():
    gpus = [Gpu("2", "H100", 80 * GIB, None), Gpu("GPU-abc", "A10", 22 * GIB, None)]
    slots, taken = Slots(gpus, 3, Settings()), []
    while (vacancy := slots.vacancies()[0]).on_gpu:
        taken.append((slots.book(True, Needs()).gpus, vacancy.memory_bytes // GIB))
    assert taken == [("2", 40), ("GPU-abc", 22), ("2", 40)]
    assert vacancy.devices == ("cpu",)
    assert [slots.book(False, Needs("cpu")).gpus for _ in range(3)] == [None] * 3
    assert slots.vacancies() == []


def test_resources_take_as_many_slots_as_they_need(cgroups, monkeypatch):
    monkeypatch.setattr(quotas, "memory_bytes", lambda: 256 * GIB)
    slots = Slots([], 8, Settings(threads=1))

    def free():
        return [(each.free.cpus, each.free.mebibytes // 1024) for each in slots.vacancies()]

    wide = slots.book(False, Needs(cpus=40))
    assert (len(wide.slots), wide.threads, free()) == (3, 40, [(80, 160)])
    large = slots.book(False, Needs(mebibytes=160 * 1024))
    assert (len(large.slots), large.threads, free()) == (5, 1, [])
    slots.release(wide)
    assert free() == [(48, 96)]


def test_a_run_that_asks_for_gpus_has_whole_cards_and_a_retired_one_is_not_given_out():
    slots = Slots([Gpu(name, "H100", 80 * GIB, None) for name in "abc"], 6, Settings())
    shared = slots.book(True, Needs())
    assert (shared.gpus, slots.vacancies()[0].free.gpus) == ("a", 2)
    pair = slots.book(True, Needs("cuda", gpus=2))
    assert (pair.gpus, len(pair.slots), slots.idle_gpu_slots) == ("b,c", 4, 1)
    slots.release(pair)
    slots.retired = {"a": "It died.", "b": "It died."}
    assert (slots.capacity().gpus, slots.book(True, Needs()).gpus) == (1, "c")
    slots.retired |= {"c": "It died."}
    assert [each.devices for each in slots.vacancies()] == [("cpu", "auto")]


@pytest.mark.parametrize(
    ("env", "free_gib", "size"),
    [("Humanoid-v5", 79, 8), ("Humanoid-v5", 15, 5), ("Humanoid-v5", 1, 1), ("Hopper-v5", 15, 8)],
)
def test_a_pack_is_sized_to_free_memory(env, free_gib, size):
    """A million transitions of Humanoid take 2.7 GiB."""
    spec = RunSpec(method="TD3-MC", env=env, total_steps=10**6).model_dump()
    assert pack_size(PackSizes(None).limits(True, free_gib * GIB), spec) == size


def test_a_pack_that_runs_out_of_memory_is_split_and_an_unusable_gpu_is_explained(single):
    single.set(pack_size=4, max_crashes=1)
    single.serve_here()
    worker = worker_with(single, Gpu("0", "K80", 0, "The driver is too old. Install 580."))
    cuda = single.client.submit(quick(device="cuda"))
    base = QUICK | {"env_kwargs": {"fault": "crowded", "at": 90}}
    study = {"name": "s", "methods": "TD3", "envs": "lab/Echo-v0", "seeds": 4, "base": base}
    single.client.submit(study)
    assert single.ended("s")["counts"] == {"succeeded": 4}
    for run in single.client.runs(study="s"):
        assert (run["provenance"]["pack"], run["provenance"]["device"]) == (2, "cpu")
        assert run["notices"] == [
            "Training on the CPU. The driver is too old. Install 580.",
            "A pack of 4 ran out of memory, so the run goes on in a smaller one.",
        ]
    assert "Install 580" in single.client.run(cuda)["waiting"]
    assert "Install 580" in single.workers()[0]["gpu_problem"]
    assert "trains on the CPU" in worker.output


def worker_with(lab, gpu, problem=None):
    """A real worker of one slot, which is told that it has this GPU, and trains on the CPU."""
    (lab.folder / "pretending.py").write_text(
        "import logging; logging.basicConfig(); logging.getLogger('critlab').setLevel('INFO')\n"
        "from critlab.agents.gpus import Gpu\n"
        "from critlab.worker import resources\n"
        f"resources.find_gpus = lambda: [{gpu!r}]\n"
        "from critlab.agents import gpus\n"
        f"gpus.gpu_problem = lambda _: {problem!r}\n"
        "from critlab.worker import supervisor\n"
        "start = supervisor.JobProcess\n"
        "on_cpu = lambda job: job.model_copy(update={'device': 'cpu'})\n"
        "supervisor.JobProcess = lambda how, job, env: start(how, on_cpu(job), env)\n"
        "from critlab.worker.celery import run_worker\n"
        "run_worker(1)\n"
    )
    before = len(lab.workers())
    worker = lab.start([sys.executable, "pretending.py"])
    until(lambda: len(lab.workers()) > before)
    return worker


def test_a_card_that_dies_is_retired_and_its_run_goes_on(single):
    single.set(max_crashes=1)
    single.serve_here()
    worker = worker_with(single, Gpu("0", "H100", 80 * GIB, None), "It has fallen off the bus.")
    run = under_way(single)
    worker.trainers()[0].send_signal(signal.SIGABRT)  # as a driver would
    assert_whole(single, run, [2])
    assert single.client.run(run)["notices"] == [
        "Its GPU died, so the run goes on elsewhere. It has fallen off the bus.",
        "Training on the CPU. GPU 0 is retired: It has fallen off the bus.",
    ]
    assert (single.workers()[0]["gpus"], worker.output.count(" on cuda")) == ([], 1)
    assert "GPU 0 is retired" in single.client.submit(quick(device="cuda"))["waiting"]


def test_auto_runs_go_to_an_idle_gpu_first_and_cpu_runs_hold_none(cluster):
    cluster.set(lease_seconds=60)
    cluster.serve_here()
    with_gpu = worker_with(cluster, Gpu("99", "H100", 80 * GIB, None))

    def place(**changes):
        run = cluster.when(cluster.client.submit(HOLDING | changes), lambda now: now["worker"])
        return run["id"], int(run["worker"].rpartition("-")[2])

    on_cpu, pid = place(device="cpu")
    assert pid == with_gpu.popen.pid
    without = cluster.worker(CUDA_VISIBLE_DEVICES="")
    # It is the only one awake when the run comes, and still leaves it to the GPU.
    with_gpu.send(signal.SIGSTOP)
    auto = cluster.client.submit(HOLDING | {"seed": 1})
    later = cluster.ended(cluster.client.submit(quick(device="cpu", total_steps=1)))
    assert (later["status"], cluster.client.run(auto)["status"]) == ("succeeded", "queued")
    with_gpu.send(signal.SIGCONT)
    assert until(lambda: f"Training {auto['id']} on cuda" in with_gpu.output)
    assert f"Training {on_cpu} on cpu" in with_gpu.output
    assert cluster.client.run(on_cpu)["status"] == "running"
    assert place(seed=2)[1] == without.popen.pid
