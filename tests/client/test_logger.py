"""A point that a script logged arrives, or the script is warned."""

import functools
import subprocess
import sys

import numpy as np
import pytest

from critlab import Image, InvalidInput, limits
from critlab.client import journal, sender
from critlab.client.config import as_setting
from tests.helpers import get, post

RUN = {"method": "Mine", "env": "Task", "seed": 3}

CHILDREN = """
import multiprocessing, os, time
import critlab

def log(run, step):
    run.log({"a": step}, step)

def log_late(run):
    time.sleep(1)
    log(run, 7)

def start_and_never_finish(client, seed):
    log(client.start_run(study="children", method="Own", env="Task", seed=seed), seed)

if __name__ == "__main__":
    client, fork = critlab.Client(), multiprocessing.get_context("fork")
    run = client.start_run(study="children", method="Shared", env="Task")
    log(run, 0)
    for step, kind in enumerate(["fork", "spawn"], 1):
        child = multiprocessing.get_context(kind).Process(target=log, args=(run, step))
        child.start(), child.join()
    with fork.Pool(2) as pool:
        pool.starmap(log, [(run, 3), (run, 4)])
        pool.apply(start_and_never_finish, (client, 1))
    for step, leave in {5: os._exit, 6: exit}.items():
        if not os.fork():
            log(run, step), leave(0)
        os.wait()
    fork.Process(target=start_and_never_finish, args=(client, 2)).start()
    fork.Process(target=log_late, args=(run,)).start()
"""


def test_points_arrive_from_every_kind_of_child(service, tmp_path):
    (tmp_path / "script.py").write_text(CHILDREN)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=service.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    shared, killed, own = service.client.runs(study="children")
    assert service.curves(shared) == {"a": {step: step for step in range(8)}}
    assert [service.curves(killed), service.curves(own)] == [{"a": {1: 1}}, {"a": {2: 2}}]
    assert (shared["status"], own["status"]) == ("succeeded", "succeeded")


def test_a_child_that_cannot_wait_for_its_points_is_warned(service, monkeypatch, caplog):
    monkeypatch.setattr(sender, "WAIT_SECONDS", 0)
    monkeypatch.setattr("critlab.client.logger._IMPORTING_PROCESS", 0)
    run = service.client.start_run(study="hurried", **RUN)
    run.log({"a": 1}, 1)
    assert "Call `finish`" in caplog.text
    run.finish()
    assert service.curves(run.id) == {"a": {1: 1}}


def test_a_second_job_resumes_the_run_or_is_warned(service, caplog):
    start = functools.partial(service.client.start_run, study="resumed", **RUN)
    with pytest.raises(KeyboardInterrupt), start(resume=True) as first:  # noqa: PT012
        first.log({"a": 1}, 100)
        raise KeyboardInterrupt
    with start(resume=True) as second:
        second.log({"a": 2}, second.step + 100)
    (run,) = service.client.runs(study="resumed")
    assert (run["status"], service.curves(run), caplog.text) == (
        "succeeded",
        {"a": {100: 1, 200: 2}},
        "",
    )
    with start(resume=True) as third:
        third.log({"a": 3}, 100)
    start(resume=True, config={"lr": 1}).finish()
    start().finish()
    for warning in ("goes back from step 200 to 100", "another config", "resume=True"):
        assert warning in caplog.text


def test_unsent_points_join_their_run(service, tmp_path):
    run = service.client.start_run(study="joined", **RUN)
    service.client.cancel(run.id)
    run.log({"eval/return": 4}, 10)
    run.finish()
    assert service.client.import_files(tmp_path, study="joined")["run_ids"] == [run.id]
    assert service.curves(run.id) == {"eval/return": {10: 4}}


@pytest.mark.parametrize("name", ["train/return", "eval/return"])
def test_values_of_a_return_at_one_step_are_averaged(service, monkeypatch, caplog, name):
    monkeypatch.setattr(journal, "_READ_BYTES", 16)  # so that each is sent by itself
    with service.client.start_run(study=name.replace("/", " "), **RUN) as run:
        for value in (10, 20, 60):
            run.log({name: value}, 800)
        post(service.http, f"runs/{run.id}/metrics", {name: {"steps": [9, 9], "values": [1, 3]}})
    assert (service.curves(run.id), caplog.text) == ({name: {9: 2, 800: 30}}, "")


def test_a_resumed_job_that_goes_back_leaves_one_curve(service):
    for steps, value in [((10, 20, 30, 40), 1), ((25, 35), 2)]:
        with service.client.start_run(study="one curve", **RUN, resume=True) as run:
            for step in steps:
                run.log({"a": value}, step)
    assert service.curves(run.id) == {"a": {10: 1, 20: 1, 25: 2, 35: 2}}
    assert service.client.run(run.id)["step"] == 35


def test_nested_values_media_and_files_arrive(service, tmp_path):
    (tmp_path / "model.pt").write_bytes(b"weights")
    with service.client.start_run(study="media", **RUN) as run:
        run.log({"loss": {"actor": 1}, "view": Image(np.zeros((2, 2)))}, 5)
        run.save("model.pt")
    assert service.curves(run.id) == {"loss/actor": {5: 1}}
    found = service.client.files(run.id, "out")
    assert sorted(each["path"] for each in found) == ["media/view/5.png", "model.pt"]
    assert (tmp_path / "out/model.pt").read_bytes() == b"weights"


ENDINGS = {
    "pass": "succeeded",
    "sys.exit(0)": "succeeded",
    "exit()": "succeeded",
    "with contextlib.suppress(SystemExit): sys.exit(2)": "succeeded",
    "sys.exit('the loss is NaN')": "failed",
    "raise SystemExit(0)": "succeeded",
    "raise SystemExit(3)": "failed",
    "early_exit(0)": "succeeded",
    "early_exit(1)": "failed",
    "1 / 0": "failed",
}


def test_a_script_without_a_with_succeeds_only_if_its_process_does(service):
    start = (
        "import contextlib, sys, critlab\nearly_exit = sys.exit\nrun = critlab.Client().start_run"
    )
    scripts = [f"{start}(study='exits', method={end!r}, env='E')\n{end}" for end in ENDINGS]
    for script in scripts:
        subprocess.run([sys.executable, "-c", script], env=service.env, capture_output=True)
    runs = {run["method"]: run for run in service.client.runs(study="exits")}
    assert {end: run["status"] for end, run in runs.items()} == ENDINGS
    assert runs["sys.exit('the loss is NaN')"]["error"] == "SystemExit: the loss is NaN"


def test_a_frame_keeps_arms_apart(service):
    for seed, (rate, value) in enumerate([(0.1, 1), (0.1, 3), (0.2, 10)]):
        config = {"lr": rate, "gamma": 0.99, "step": rate}
        with service.client.start_run(study="frame", **RUN | {"seed": seed}, config=config) as run:
            run.log({"eval/return": value}, 10)
    frame = service.client.metrics_frame("frame")
    assert frame.groupby("lr")["value"].mean().to_dict() == {0.1: 2, 0.2: 10}
    assert sorted(frame.groupby("arm")["value"].mean()) == [2, 10]
    assert (set(frame["stage"]), set(frame["step"])) == ({"final"}, {10})
    assert "config.step" in frame
    assert "gamma" not in frame
    assert service.client.metrics_frame("frame", "absent").empty


def test_a_second_learn_follows_the_first(service, caplog):
    from stable_baselines3 import SAC

    from critlab.sb3 import CritlabCallback

    model = SAC("MlpPolicy", "Pendulum-v1", learning_starts=10**4, buffer_size=10, device="cpu")
    with service.client.start_run(study="twice", **RUN) as run:
        for steps, reset in [(250, True), (200, True), (200, False)]:
            model.learn(steps, CritlabCallback(run), reset_num_timesteps=reset)
    assert list(service.curves(run.id)["train/return"]) == [200, 450, 650]
    assert caplog.text == ""


def schedule(rate, seed=0):
    return lambda left: left * rate + 0 * seed


class Noise:
    def __init__(self, sigma):
        self.sigma = sigma


@pytest.mark.parametrize(
    "make",
    [
        schedule,
        Noise,
        lambda x: {"lr": [schedule(x)]},
        lambda x: functools.partial(schedule, x),
        lambda x: eval(f"lambda left: left * {x}"),
        lambda x: "long " * 100 + str(x),
        lambda x: [0] * 200 + [x],
    ],
)
def test_a_config_is_equal_exactly_when_it_means_the_same(make):
    one, again, other = make(0.1), make(0.1), make(0.3)
    assert as_setting(one) == as_setting(again) != as_setting(other)


def test_configs_that_differ_late_are_two_groups_and_a_captured_seed_is_none(service):
    for seed, end in enumerate("aab"):
        config = {"note": "x" * 300 + end, "lr": schedule(0.1, seed)}
        with service.client.start_run(study="late", **RUN | {"seed": seed}, config=config) as run:
            run.log({"eval/return": 1}, 10)
    assert sorted(row["n"] for row in service.client.summary("late")["rows"]) == [1, 2]


def test_huge_numbers_and_too_many_names_are_refused(service, api):
    with pytest.raises(InvalidInput, match="64 bits"):
        service.client.start_run(study="s", **RUN, config={"n": 10**400})
    post(api, "runs/external", RUN | {"study": "s", "config": {"n": 10**400}}, status=422)
    run = post(api, "runs/external", RUN | {"study": "s"})["id"]
    names = dict.fromkeys(map(str, range(limits.METRICS_PER_RUN + 1)))
    refusal = post(api, f"runs/{run}/metrics", names, status=422)
    assert f"{len(names):,} metric names" in refusal["message"]
    assert get(api, f"runs/{run}")["metrics"] == []
