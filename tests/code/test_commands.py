"""Real commands, run by the host's own code in this process. Workers are in test_own_code.py."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from critlab import InvalidInput, limits
from critlab.settings import Settings
from critlab.worker.runners.command import run_command
from tests.code.attempts import SCORE, START
from tests.code.helpers import write
from tests.servers import ROOT, is_gone

pytestmark = pytest.mark.slow


def test_log_does_nothing_outside_a_run_and_loads_no_library(tmp_path):
    source = f"import sys, critlab\n{SCORE}print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", source], cwd=tmp_path, env=environment, capture_output=True
    )
    loaded = set(done.stdout.decode().split())
    assert "critlab" in loaded
    assert not loaded & {"numpy", "pydantic", "httpx"}
    assert (list(tmp_path.iterdir()), done.stderr) == ([], b"")


def test_a_command_gets_its_words_its_threads_and_no_secret(command, monkeypatch, capfd):
    secrets = ["CRITLAB_TOKEN", "CRITLAB_DATABASE_URL", "CRITLAB_ARTIFACTS", "PGPASSWORD"]
    for name in [*secrets, "CRITLAB_BROKER_URL", "AWS_SECRET_ACCESS_KEY", "REDIS_PASSWORD"]:
        monkeypatch.setenv(name, "a secret")
    monkeypatch.setenv("WANDB_MODE", "offline")
    source = f"import beside\nprint(json.dumps([sys.argv[1:], dict(os.environ)]))\n{SCORE}"
    arguments = "--env={env} {seed} {total_steps} {config.text} '{\"a\": 1}'"
    config = {"text": "a; b $HOME {seed}"}
    run = command(source, arguments, {"beside.py": ""}, seed=7, config=config).run(threads=3)
    words, environment = json.loads(capfd.readouterr().out)
    assert run.outcome == "succeeded"
    assert words == ["--env=Any task", "7", "100", "a; b $HOME {seed}", '{"a": 1}']
    assert "a secret" not in environment.values()
    assert (environment["WANDB_MODE"], environment["OMP_NUM_THREADS"]) == ("offline", "3")
    assert environment["PATH"].startswith(os.path.dirname(sys.executable))


@pytest.mark.parametrize("on", [True, False])
def test_a_boolean_suits_a_switch_and_an_option_with_a_value_alike(command, capfd, on):
    source = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("-a", "--a", action="store_true")
        parser.add_argument("--b", action=argparse.BooleanOptionalAction, default=True)
        parser.add_argument("--c", default="True")
        print(*vars(parser.parse_args()).values())
    """
    command(source, "--a={config.x} --b={config.x} --c={config.x}", config={"x": on}).run()
    assert capfd.readouterr().out == f"{on} {on} {on}\n"


def test_python_can_be_another(command, tmp_path, capfd):
    other = write(tmp_path, {"other": f'#!/bin/sh\necho other; exec {sys.executable} "$@"'})
    (other / "other").chmod(0o755)
    python = Settings(python=str(other / "other")).find_python()
    assert command(SCORE).run(python=python).outcome == "succeeded"
    assert capfd.readouterr().out == "other\n"
    with pytest.raises(InvalidInput, match="CRITLAB_PYTHON: nowhere is no program"):
        Settings(python="nowhere").find_python()


def test_child_processes_log_too_and_score_names_the_return(command):
    source = """
        import multiprocessing
        def work(n):
            for step in range(n, 4000, 4):
                critlab.log({"mine": step, "eval/return": 0}, step)
            critlab.log({"train/return": n}, 9)
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(2) as pool:
                pool.map(work, range(4))
    """
    run = command(source, score="mine").run()
    assert run.curves["eval/return"] == {step: step for step in range(4000)}
    assert set(run.curves) == {"eval/return", "eval/return (as logged)", "train/return"}
    assert (run.curves["train/return"], run.step) == ({9: 1.5}, 100)


def test_logs_are_read_as_they_grow_but_not_those_that_came_with_the_code(command):
    header = "time/total_timesteps,eval/mean_reward\n"
    source = f"Path('progress.csv').write_text({header!r} + '10,2.5\\n20,3')\ntime.sleep(600)"
    old = {"old/progress.csv": f"{header}5,999\n"}
    run = command(source, files=old).run(stop_when=lambda run: run.curves)
    assert (run.outcome, run.curves) == ("stopped", {"eval/return": {10: 2.5}})


def test_a_training_return_can_be_the_score_and_is_never_called_an_evaluation(command):
    source = "Path('progress.csv').write_text('time/total_timesteps,rollout/ep_rew_mean\\n10,2\\n')"
    assert "only rollout/ep_rew_mean." in command(source).run().notices[-1]
    logged = "critlab.log({'rollout/ep_rew_mean': 2}, 10)"
    for each in (logged, source):
        run = command(each, score="rollout/ep_rew_mean").run()
        assert (run.outcome, run.curves) == ("succeeded", {"train/return": {10: 2}})


def test_returns_at_one_step_are_averaged_and_other_values_replaced(command):
    source = "for value in (1, 2, 6): critlab.log({'eval/return': value, 'loss': value}, 5)"
    assert command(source).run().curves == {"eval/return": {5: 3}, "loss": {5: 6}}


def test_two_sources_of_one_metric_are_never_mixed(command, tmp_path):
    source = f"""
        Path("progress.csv").write_text("time/total_timesteps,eval/mean_reward\\n10,2.5\\n")
        while not Path(sys.argv[1]).exists():
            time.sleep(0.01)
        {SCORE}
    """
    seen = tmp_path / "seen"
    run = command(source, str(seen)).run(lambda run: run.curves and seen.touch())
    assert (run.outcome, run.curves["eval/return"]) == ("succeeded", {1: 1})


@pytest.mark.parametrize(
    ("source", "fields", "outcome", "message"),
    [
        ("import no_such", {}, "lost", "It has no module no_such.\nGive the method `requirements`"),
        ("raise RuntimeError('CUDA error: uncorrectable ECC error')", {}, "lost", "GPU failed"),
        ("open('/dev/full', 'wb', 0).write(b'x')", {}, "lost", "A disk is full"),
        ("raise RuntimeError('CUDA error: device-side assert')", {}, "failed", "status 1. Its"),
        ("print('No space left on device'); 1 / 0", {}, "failed", "status 1. Its"),
        (f"{SCORE}1 / 0", {}, "failed", 'main.py", line 4, in <module>\n    1 / 0'),
        (
            "print('a\\nlast words'); sys.exit(3)",
            {},
            "failed",
            "3. Its last output:\na\nlast words",
        ),
        ("os.kill(os.getpid(), 9)", {}, "crashed", "ran out of memory"),
        ("", {"command": "no-such-program"}, "lost", "no-such-program cannot be started"),
        ("", {}, "failed", "logged nothing. Call `critlab.log`"),
        ("critlab.log({'a': 1, 'b': 2}, 1)", {}, "failed", "a, b. Name its tag with `score:`"),
        ("critlab.log({'reward': 1}, 1)", {"score": "rewrd"}, "failed", "Did you mean 'reward'"),
        ("critlab.log({'train/return': 1}, 1)", {}, "succeeded", "compare by train/return"),
        (
            f"critlab.log(dict.fromkeys(range(9999), 1), 1)\n{SCORE}",
            {},
            "succeeded",
            "metric names are kept",
        ),
    ],
)
def test_what_goes_wrong_is_explained(command, source, fields, outcome, message):
    run = command(source, **fields).run()
    assert run.outcome == outcome
    assert message in (run.error or " ".join(run.notices))
    assert len(run.curves) <= limits.METRICS_PER_RUN
    assert ("eval/return" in run.curves) == (SCORE in source)


def test_a_flood_of_output_is_cut_and_its_end_kept(command, capfd):
    source = "for _ in range(50): os.write(1, b'\\xff' * 2**20)\nprint('the end'); sys.exit(1)"
    run = command(source).run()
    passed_on = capfd.readouterr().out
    assert (len(passed_on) < 10 * 2**20, passed_on[-8:]) == (True, "the end\n")
    assert (len(run.error) < 5000, run.error[-7:]) == (True, "the end")
    assert "Only the end" in run.notices[0]


def test_a_silent_command_has_hung_only_if_it_does_not_compute(command):
    busy = f"while time.process_time() < 1.5: pass\n{SCORE}"
    assert command(busy).run(stall_seconds=0.7).outcome == "succeeded"
    assert "hung" in command("time.sleep(600)").run(stall_seconds=0.5).error


@pytest.mark.parametrize("ending", ["time.sleep(600)", "sys.exit()"])
def test_no_process_outlives_its_run_however_it_hides(command, monkeypatch, tmp_path, ending):
    monkeypatch.setattr("critlab.worker.runners.script.GRACE_SECONDS", 0.3)
    source = f"""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        plain = subprocess.Popen(["sleep", "600"]).pid
        bare = subprocess.Popen(["/bin/sleep", "600"], env={{}}).pid
        orphan = subprocess.run(
            "sleep 600 >/dev/null & echo $!", shell=True, start_new_session=True, stdout=-1
        ).stdout
        Path(sys.argv[1]).write_text(json.dumps([os.getpid(), plain, bare, int(orphan)]))
        {SCORE}
        {ending}
    """
    hangs = "sleep" in ending
    run = command(source, str(tmp_path / "pids")).run(lambda run: hangs and run.curves)
    assert run.outcome == ("stopped" if hangs else "succeeded")
    assert ("was killed" in str(run.notices)) == hangs
    pids = json.loads((tmp_path / "pids").read_text())
    assert [
        pid for pid in pids if psutil.pid_exists(pid) and not is_gone(psutil.Process(pid))
    ] == []


def test_a_damaged_snapshot_is_not_run_and_submitting_it_again_mends_it(command):
    run = command(SCORE)
    (copy,) = run.store.glob("code/*/*")
    copy.write_bytes(copy.read_bytes()[:-1])
    assert (run.run().outcome, "Submit the same code again" in run.error) == ("lost", True)
    command(SCORE)
    assert run.run().outcome == "succeeded"


def test_in_the_foreground_a_command_runs_where_it_stands(command, tmp_path, capfd):
    run = command("", "{checkpoint_dir}")
    source = f"{START}{SCORE}print(os.getcwd(), os.path.isdir(sys.argv[1]))"
    folder = write(tmp_path / "mine", {"main.py": source})
    run_command(run.job(), run.take, set(), folder)
    assert (run.outcome, run.curves) == ("succeeded", {"eval/return": {1: 1}})
    assert capfd.readouterr().out == f"{folder} True\n"
    assert list(folder.iterdir()) == [Path(folder, "main.py")]
