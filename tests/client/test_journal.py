"""The logger writes to disk first, so a kill or an outage loses no point."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from critlab import Client, Conflict, InvalidInput
from critlab.client import journal, sender
from critlab.code.packing import collect
from tests.servers import free_port, until

RUN = {"method": "Mine", "env": "Task", "seed": 3}

KILLED = """
import os, sys, critlab
run = critlab.Client().start_run(study=sys.argv[1], method="Mine", env="Task", seed=3)
for step in range(100):
    run.log({"eval/return": step}, step)
os.kill(os.getpid(), int(sys.argv[2]))
"""


@pytest.fixture
def away():
    with Client(f"http://127.0.0.1:{free_port()}") as client:
        yield client


def journals():
    return list(Path().glob("critlab-unsent-*"))


def log(client, study, points, **more):
    with client.start_run(study=study, **RUN | more) as run:
        for step, value in points.items():
            run.log({"a": value}, step)
    return run


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("is_away", [True, False])
def test_a_killed_script_s_points_are_imported(service, away, how, is_away):
    study = f"killed {how} {is_away}"
    env = service.env | ({"CRITLAB_URL": away.url} if is_away else {})
    done = subprocess.run([sys.executable, "-c", KILLED, study, str(int(how))], env=env)
    assert (done.returncode, len(journals())) == (-how, 1)
    (previewed,) = service.client.import_files(".", study=study, preview=True)["runs"]
    assert (previewed["points"], previewed["last_step"]) == (100, 99)
    service.client.import_files(".", study=study)
    (run,) = service.client.runs(study=study)
    assert service.curves(run) == {"eval/return": {step: step for step in range(100)}}
    assert (run["status"], run["lost"], journals()) == ("failed", True, [])


def test_the_next_run_sends_what_was_left_and_goes_on_from_it(service, away, caplog):
    log(away, "next", {10: 1, 20: 1}, resume=True)
    log(away, "next", {15: 2, 30: 2}, resume=True)
    assert "critlab import" in caplog.text
    with service.client.start_run(study="next", **RUN, resume=True) as run:
        run.log({"a": 3}, run.step + 10)
    (found,) = service.client.runs(study="next")
    assert service.curves(found) == {"a": {10: 1, 15: 2, 30: 2, 40: 3}}
    assert (found["status"], journals()) == ("succeeded", [])


def test_points_for_another_service_and_study_are_left_and_named(service, away, caplog):
    log(away, "elsewhere", {10: 1})
    (left,) = journals()
    log(service.client, "here", {10: 1})
    assert journals() == [left]
    assert f"has points for {away.url}" in caplog.text
    (imported,) = service.client.import_files(left, study="rescued")["run_ids"]
    run = service.client.run(imported)
    assert (run["study"], run["status"], service.curves(run)) == (
        "rescued",
        "succeeded",
        {"a": {10: 1}},
    )


def test_an_old_job_s_file_replaces_no_point_of_a_later_job(service, away, monkeypatch):
    log(away, "overtaken", {10: 1, 20: 1, 30: 1}, resume=True)
    monkeypatch.setenv("CRITLAB_LOG_DIR", "another node")
    with service.client.start_run(study="overtaken", **RUN, resume=True) as run:
        run.log({"a": 2}, 25), run.log({"a": 2}, 40)
        until(lambda: service.curves(run.id))
        service.client.import_files(journals(), study="overtaken")
        assert service.client.run(run.id)["status"] == "running"
    assert service.curves(run.id) == {"a": {10: 1, 20: 1, 25: 2, 40: 2}}


def test_a_live_run_s_file_is_left_alone_and_out_of_snapshots(service, tmp_path):
    (tmp_path / "train.py").touch()
    with service.client.start_run(study="live", **RUN) as run:
        log(service.client, "live", {1: 1}, seed=4)
        with pytest.raises(Conflict, match="in use"):
            service.client.import_files(journals(), study="live")
        assert list(collect(tmp_path).files) == ["train.py"]
        assert (len(journals()), service.client.run(run.id)["status"]) == (1, "running")
    assert journals() == []


def test_another_machine_s_file_is_taken_only_once_it_is_quiet(service, away, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("platform.node", lambda: "another node")
        log(away, "quiet", {10: 1})
    log(service.client, "quiet", {}, seed=4)
    (left,) = journals()
    os.utime(left, (0, 0))
    log(service.client, "quiet", {}, seed=5)
    assert (journals(), len(service.client.runs(study="quiet"))) == ([], 3)


def test_a_line_that_a_kill_cut_short_costs_only_itself(service, away):
    log(away, "torn", {10: 1, 20: 2})
    (left,) = journals()
    left.write_bytes(left.read_bytes().partition(b'"a":2.0')[0])
    (run,) = service.client.import_files(left, study="torn")["run_ids"]
    assert service.curves(run) == {"a": {10: 1}}


def test_with_a_full_disk_points_still_arrive(service, monkeypatch, caplog):
    write = os.write

    def full(file, data):
        if b'"values"' in data:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data)

    monkeypatch.setattr(journal.os, "write", full)
    run = log(service.client, "full", {10: 1, 20: 2})
    assert service.curves(run.id) == {"a": {10: 1, 20: 2}}
    assert (service.client.run(run.id)["status"], journals()) == ("succeeded", [])
    assert "No space left" in caplog.text


def test_a_child_on_another_machine_sends_its_own_points(service, monkeypatch):
    with service.client.start_run(study="remote", **RUN) as run:
        unpickle, arguments = run.__reduce__()
        monkeypatch.setattr("critlab.client.logger._LOGGERS", {})
        monkeypatch.setattr("platform.node", lambda: "another node")
        child = unpickle(*arguments)
        child.log({"a": 1}, 10)
        assert (service.curves(run.id), len(journals())) == ({"a": {10: 1}}, 2)
        child.finish()
        assert service.client.run(run.id)["status"] == "running"
    assert journals() == []


@pytest.mark.parametrize("wrong", [{"method": ""}, {"seed": -1}, {"config": {"n": 2**70}}])
def test_a_wrong_argument_is_raised_even_with_the_service_away(away, wrong):
    with pytest.raises(InvalidInput):
        away.start_run(study="s", **RUN | wrong)
    assert journals() == []


def test_an_exit_does_not_wait_for_a_service_that_hangs(lab, monkeypatch):
    monkeypatch.setattr(sender, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sender, "LEAST_SECONDS", 0.1)
    server = lab.serve()
    with lab.client.start_run(study="hung", **RUN) as run:
        os.kill(server.popen.pid, signal.SIGSTOP)
        run.log({"a": 1}, 10)
    try:
        assert len(journals()) == 1
    finally:
        os.kill(server.popen.pid, signal.SIGCONT)
    until(lambda: not journals())  # since this process lives on, its thread gets through
    assert lab.curves(run.id) == {"a": {10: 1}}
