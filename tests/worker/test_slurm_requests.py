"""What is asked of Slurm, and when. These need no Slurm."""

import shlex

import pytest

from critlab import InvalidInput, RunSpec
from critlab.protocol import Demand, Pack
from critlab.spec.resources import Needs
from critlab.spec.values import parse
from critlab.worker.slurm import setbacks
from critlab.worker.slurm.commands import SlurmJob
from critlab.worker.slurm.matching import job_name, match
from critlab.worker.slurm.options import Options


def needs_of(**fields):
    return Needs.of(parse(RunSpec, {"method": "TD3", "env": "Pendulum-v1"} | fields).model_dump())


@pytest.mark.parametrize(
    ("field", "spellings", "amount"),
    [
        ("memory", ["16G", "16 GB", "16gib", " 16384M ", "0.015625T"], 16 * 1024),
        (
            "time",
            ["36h", "1d12h", "1.5 days", "36:00:00", "1-12", "1-12:00:00", "2160 min"],
            129_600,
        ),
        ("cpus", [4, "4", 4.0], 4),
    ],
)
def test_resources_are_read_as_people_and_slurm_write_them(field, spellings, amount):
    assert {max(needs_of(resources={field: each})[1:]) for each in spellings} == {amount}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"resources": {"memory": 16}}, "resources.memory: 16 is not a size with a unit"),
        ({"resources": {"memory": "1,5G"}}, "not a size"),
        ({"resources": {"time": 90}}, "resources.time: 90 is not a time with a clear unit"),
        ({"resources": {"time": "12:30"}}, "clear unit"),
        ({"resources": {"time": "0h"}}, "out of range"),
        ({"resources": {"gpu": 1}}, "Did you mean 'gpus'"),
        ({"resources": {"gpus": 2}}, "trains on one GPU"),
        ({"resources": {"gpus": 1}, "device": "cpu"}, "contradicts device: cpu"),
    ],
)
def test_resources_that_could_mean_two_things_are_refused(fields, words):
    with pytest.raises(InvalidInput, match=words):
        needs_of(**fields)


@pytest.mark.parametrize(
    ("given", "needs", "asked"),
    [
        ("-p gpu -A 'my lab'", Needs(), "-p gpu -A 'my lab'"),
        ("-p gpu", Needs("cuda"), "-p gpu --gres=gpu:1"),
        ("-G 1", Needs("cuda"), "--gpus=1"),
        ("--gres gpu:a100:1,tmp:9G", Needs("cuda", gpus=2), "--gres=gpu:a100:2,tmp:9G"),
        ("--gpus=v100:1", Needs("cuda", gpus=4), "--gres=gpu:v100:4"),
        ("--gres=gpu:1 --mem-per-gpu 8G -c4", Needs("cpu"), "--cpus-per-task=4"),
        ("--mem-per-cpu=2G -c 2", Needs(cpus=8, mebibytes=512), "--cpus-per-task=8 --mem=512M"),
        ("-t 1-00 --time-min 5", Needs(seconds=61), "--time-min 5 --time=2"),
    ],
)
def test_a_runs_resources_take_the_place_of_the_users_options(given, needs, asked):
    options = Options(shlex.split(given))
    assert options.for_job(needs) == shlex.split(asked)
    assert options.has_gpu(needs) == (needs.device == "cuda")


@pytest.mark.parametrize("given", ["-J mine", "--export=NONE", "--array 0-3", "--wait", "--mem"])
def test_options_that_would_break_the_launcher_are_refused(given):
    with pytest.raises(InvalidInput, match=r"takes no --|expected one argument"):
        Options(given.split())


def test_only_jobs_that_have_yet_to_take_a_run_stand_for_waiting_runs():
    small, large = Needs(), Needs(cpus=8)
    states = ["COMPLETED", "RUNNING", "PENDING", "RUNNING", "PENDING", "SUSPENDED"]
    jobs = [SlurmJob(str(n), job_name("x", small), state, "") for n, state in enumerate(states)]
    packs = [Pack(runs=[run], needs=x) for run, x in zip("abc", [small, large, small], strict=True)]
    demand = Demand(site="x", packs=packs, claimed_jobs=["0", "1"], live_jobs=1)
    found = match(demand, jobs, most=9)
    assert [(pack.runs, job.id) for pack, job in found.matched] == [(["a"], "3"), (["c"], "2")]
    assert (found.unmatched, found.unneeded, found.active) == ([packs[1]], [jobs[4]], 4)
    assert match(demand, jobs, most=1).unneeded == [jobs[4], jobs[2]]


def test_after_jobs_keep_dying_a_single_one_is_tried_each_hour_until_one_works():
    now = [0]
    record = setbacks.Setbacks(lambda: now[0])
    for event in ("died", "died", "worked", "died", "died"):
        record.died("a", "How.") if event == "died" else record.worked("a")
        assert record.why("a") is None
    record.died("a", "Its last words.")
    assert ("Its last words." in record.why("a"), record.why("b")) == (True, None)
    now[0] = setbacks.DYING_SECONDS
    assert (record.why("a"), record.most_at_once("a")) == (None, 1)
    record.worked("a")
    assert record.most_at_once("a") > 1000
