"""Own code through real workers, which share no folder with whoever submits it."""

import io
import json
import shutil
import signal
import stat
import zipfile

import pytest
from playwright.sync_api import expect

from critlab import AccessDenied, InvalidInput
from critlab.code.packing import pack
from critlab.spec_text import read_mapping
from tests.code.helpers import commit_all, output, submit, write
from tests.helpers import QUICK, need_program
from tests.servers import CRITLAB, ROOT, Lab, is_gone, until

EXAMPLE = ROOT / "examples" / "own-method"


def workspaces(lab):
    return list(lab.folder.glob("tmp/critlab-run-*"))


def test_the_example_enters_the_verdicts_and_each_kind_survives_a_kill(lab, tmp_path):
    study = read_mapping(EXAMPLE / "study.yaml")
    study["base"] = QUICK | {"total_steps": 600, "eval_every": 200}
    study["methods"][-1]["config"]["eval_every"] = 200
    del study["methods"][1]  # the same class runs with the meta-critic
    folder = shutil.copytree(EXAMPLE, tmp_path / "mine")
    built_in, agent, plain, sb3 = submit(lab, folder, **study | {"seeds": 1})

    lab.when(agent, lambda run: run["checkpoint_step"])
    lab.node.trainers()[0].kill()
    until(lambda: list(lab.folder.glob("tmp/*/code/critlab-checkpoint/model.zip")), 200)
    lab.node.children("sb3_td3.py")[0].kill()
    assert lab.ended(study["name"])["counts"] == {"succeeded": 4}

    assert [lab.client.run(run)["attempt"] for run in (built_in, agent, plain, sb3)] == [1, 2, 1, 2]
    assert "Resuming at step" in output(lab, sb3)
    assert list(lab.curves(sb3)["eval/return"]) == [200, 400, 600]
    assert list(lab.curves(plain)["eval/return"]) == [0, 400, 800]
    assert len(lab.client.run(agent)["notices"]) == 1  # of the kill, and none of a lost checkpoint
    assert "meta/influence" in lab.curves(agent)
    assert lab.client.policy(agent, "final").info["step"] == 600
    compared = {row["method"] for row in lab.client.summary(study["name"])["rows"]}
    assert compared == {"TD3", "TD3-LN-MC", "Random search", "SB3 TD3"}
    assert len((EXAMPLE / "layer_norm_td3.py").read_text().splitlines()) < 25


COUNTER = """
    import critlab, os, subprocess, sys, time
    from pathlib import Path
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    state = Path(sys.argv[1], "count")
    count = int(state.read_text()) + 1 if state.exists() else 1
    critlab.log({"eval/return": count}, count)
    state.write_text(str(count))
    print(f"count {count}, with {os.environ.get('CRITLAB_TOKEN')}", end="")
    time.sleep(600)
"""


def test_a_command_ends_whole_with_its_worker_or_a_cancel_and_resumes_elsewhere(lab, tmp_path):
    folder = write(tmp_path / "mine", {"count.py": COUNTER})
    (run,) = submit(lab, folder, methods=[{"command": "python count.py {checkpoint_dir}"}])
    for count, number in enumerate([signal.SIGKILL, signal.SIGTERM], 1):
        lab.when(run, lambda now, count=count: now["checkpoint_step"] == count)
        until(lambda count=count: f"count {count}, with None" in output(lab, run))
        processes = lab.node.children()
        assert lab.node.children("sleep 600")
        lab.node.stop(number)
        assert until(lambda processes=processes: all(map(is_gone, processes)))
        assert workspaces(lab) == []
        lab.node = lab.worker()
    lab.when(run, lambda now: now["checkpoint_step"] == 3)
    processes = lab.node.children()
    assert lab.ended(lab.client.cancel(run))["status"] == "cancelled"
    assert until(lambda: all(map(is_gone, processes)) and not workspaces(lab))
    assert lab.curves(run) == {"eval/return": {1: 1, 2: 2, 3: 3}}

    store = lab.folder / "data" / "artifacts"
    store.rename(lab.folder / "unmounted")
    waiting = lab.when(lab.client.retry(run), lambda now: "Mount" in (now["waiting"] or ""))
    assert (waiting["status"], waiting["checkpoint_step"], waiting["error"]) == ("queued", 3, None)
    (lab.folder / "unmounted").rename(store)
    lab.ended(lab.client.cancel(lab.when(run, lambda now: now["checkpoint_step"] == 4)))
    assert list(lab.curves(run)["eval/return"]) == [1, 2, 3, 4]


def test_an_agent_runs_the_submitted_files_without_secrets_and_fails_clearly(lab, tmp_path):
    need_program("git")
    agent = """
        import os
        from critlab.reference import TD3
        from beside import VALUE
        class Mine(TD3):
            def make_actor(self, inputs, outputs):
                secrets = [name for name, value in os.environ.items() if DATA_DIR in value]
                raise KeyError(f"{VALUE} {os.environ.get('CRITLAB_TOKEN')} {secrets}")
    """.replace("DATA_DIR", repr(lab.env["CRITLAB_DATA_DIR"]))
    folder = write(tmp_path / "mine", {"mine.py": agent, "beside.py": "VALUE = 'old'\n"})
    commit = commit_all(folder)
    write(folder, {"beside.py": "VALUE = 'new'\n", "random.py": "1 / 0", ".env": "A=1"})
    (run,) = submit(lab, folder, methods=[{"agent": "mine.py:Mine"}], base=QUICK)
    error = lab.ended(run)["error"]
    assert "KeyError: 'new None []'" in error
    assert 'mine.py", line 8, in make_actor' in error

    described = lab.http.get(f"code/{run['code']}").json()
    assert (described["commit"], described["untracked"]) == (commit, ["random.py"])
    assert "+VALUE = 'new'" in described["diff"]
    archive = zipfile.ZipFile(io.BytesIO(lab.http.get(f"code/{run['code']}/archive").content))
    assert archive.namelist() == ["beside.py", "mine.py", "random.py"]
    assert lab.http.post("code", content=archive.fp.getvalue()).json() == {"hash": run["code"]}
    again = {"code": run["code"], "env": "Pendulum-v1", "agent": "mine.py:Other"}
    with pytest.raises(InvalidInput, match="no class Other"):
        lab.client.submit(again)


def test_a_service_with_no_token_takes_no_code_and_no_command(api, tmp_path):
    archive = pack(write(tmp_path / "mine", {"a.py": ""}))
    method = {"command": "python -V"}
    for response in (
        api.post("code", content=archive),
        api.post("runs", json=method | {"env": "x"}),
        api.post("studies", json={"name": "s", "methods": ["TD3", method], "envs": "Pendulum-v1"}),
    ):
        assert (response.status_code, "--run-code" in response.text) == (403, True)
    assert api.get("runs").json()["items"] == []


@pytest.mark.slow
def test_up_makes_a_token_that_its_user_s_commands_find_and_a_worker_must_agree(tmp_path):
    with Lab(tmp_path) as lab:
        lab.env["XDG_STATE_HOME"] = str(tmp_path / "state")
        up = lab.serve("--run-code", "--workers", 0, command="up")
        file = tmp_path / "data" / "critlab.token"
        (shared,) = tmp_path.glob("state/critlab/*")
        assert [stat.S_IMODE(each.stat().st_mode) for each in (file, shared)] == [0o600] * 2
        token = file.read_text().strip()
        assert (f"cat {file}" in up.output, token in up.output) == (True, False)
        with pytest.raises(AccessDenied):
            lab.client.runs()

        write(tmp_path, {"run.yaml": "command: python -V\nenv: x\n"})
        run = json.loads(lab.cli("submit", "run.yaml", "--json"))
        lab.http.headers["Authorization"] = f"Bearer {token}"
        lab.start([*CRITLAB, "worker", "--slots", 1])
        assert until(lambda: "--run-code" in lab.http.get(f"runs/{run['id']}").json()["waiting"])
        assert up.stop(signal.SIGTERM) == 0
        assert not shared.exists()


def test_a_run_s_page_shows_its_code_and_submits_it_again(lab, page, tmp_path):
    need_program("git")
    script = """
        import critlab, sys
        print("\\x1b[32m<b>ready</b>\\x1b[0m\\n1%\\r100%")
        critlab.log({"eval/return": float(sys.argv[1])}, 1)
    """
    folder = write(tmp_path / "mine", {"main.py": ""})
    commit = commit_all(folder)
    method = {"command": "python main.py {config.x} {config.y}", "config": {"x": 1, "y": 7.0}}
    write(folder, {"main.py": script})
    (run,) = submit(lab, folder, methods=[method], envs=["My task"], base={"total_steps": 9})
    page.request.post(f"{lab.url}/api/v1/session", data={"token": lab.env["CRITLAB_TOKEN"]})
    page.goto(f"{lab.url}/#/runs/{run['id']}")
    expect(page.locator("#log pre")).to_have_text("<b>ready</b>\n100%")
    for text in (run["code"], f"{commit}, with changes", "main.py 1 7.0", "+import critlab"):
        expect(page.locator("#code")).to_contain_text(text)
    with page.expect_download() as download:
        page.get_by_text("Download 1 file").click()
    assert zipfile.ZipFile(download.value.path()).namelist() == ["main.py"]

    page.get_by_text("Submit again").click()
    page.fill("[name=seeds]", "1")
    page.fill("[name='config.x']", "1; 2.5")
    expect(page.get_by_role("status")).to_contain_text(
        "1 run, 9 steps in all. The study already has"
    )
    page.get_by_role("button", name="Submit study").click()
    page.wait_for_url("**/studies/*")
    runs = lab.client.runs(study=lab.ended(run["study_id"]))
    assert {each["code"] for each in runs} == {run["code"]}
    assert [each["resolved"]["command"].split()[-2:] for each in runs] == [
        ["1", "7.0"],
        ["2.5", "7.0"],
    ]
