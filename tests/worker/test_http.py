"""Real workers that have nothing but a token and a way to the API."""

import json
import re
import signal

import pytest

from tests.code.helpers import write
from tests.helpers import QUICK, get, need_program, post, quick
from tests.servers import CRITLAB, ROOT, Lab, free_port, is_gone, listening, until
from tests.worker.helpers import (
    GATED,
    assert_whole,
    bare_environment,
    closed_gate,
    under_way,
    worker_token,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path, token="admin", checkpoint_seconds=0.4, lease_seconds=10) as lab:
        yield lab


def start_worker(lab, url, token, *arguments, **env):
    command = [*CRITLAB, "worker", "--url", url, *arguments]
    return lab.start(command, **bare_environment(lab, token) | env)


def behind_nginx(lab):
    """The manual's own block. Gives the service's address there, and nginx's log of requests."""
    manual, port = (ROOT / "docs" / "cluster.md").read_text(), free_port()
    block = re.search(r"^```nginx\n(.*?)^```", manual, re.M | re.S)[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = " ".join(f"{kind}_temp_path {lab.folder}/nginx;" for kind in kinds)
    (lab.folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {lab.folder}/pid; events {{}} http {{ {scratch}"
        f"access_log {lab.folder}/requests; server {{ listen 127.0.0.1:{port};"
        f"{block.replace(':8000', f':{lab.port}')} }} }}"
    )
    lab.start([need_program("nginx"), "-e", "stderr", "-c", lab.folder / "nginx.conf"])
    until(lambda: listening(port))
    return f"http://127.0.0.1:{port}/lab/rl/", lab.folder / "requests"


def test_behind_a_proxy_a_run_survives_a_killed_worker_and_trains_on_while_the_api_is_away(lab):
    gate, api = closed_gate(lab), lab.serve()
    (url, requests), token = behind_nginx(lab), worker_token(lab)
    worker = start_worker(lab, url, token, "--slots", 1)
    until(lab.workers)
    run = under_way(lab, GATED)
    (trainer,) = worker.trainers()
    worker.stop()
    until(lambda: is_gone(trainer) and not list((lab.folder / "scratch").glob("critlab-stage-*")))
    worker = start_worker(lab, url, token, "--max-runs", 1)
    resumed_at = lab.when(run, lambda now: now["attempt"] == 2)["checkpoint_step"]
    lab.when(run, lambda now: now["checkpoint_step"] > resumed_at)
    (trainer,) = worker.trainers()
    api.stop()
    gate.unlink()
    until(lambda: is_gone(trainer))  # it has trained to the end
    held = [path.name for path in (lab.folder / "scratch").glob("critlab-stage-*/*/*-state.*")]
    assert ("2-1500-state.safetensors" in held, len(held) <= 4) == (True, True)
    lab.serve_here()
    assert_whole(lab, run, [2])
    assert len(lab.client.run(run)["notices"]) == 1  # of the worker that was killed
    assert lab.client.policy(run, "final").info["step"] == 1500
    assert worker.popen.wait(90) == 0
    sent = re.findall(r'PUT \S+/(\d+-\d+-replay)\S+ HTTP/1.1" 204', requests.read_text())
    assert len(sent) == len(set(sent)) > 1
    assert not (lab.folder / "node").exists()


def test_a_pack_is_cancelled_in_part_and_handed_back_and_a_revoked_worker_stops(lab):
    gate = closed_gate(lab)
    lab.set(checkpoint_seconds=1000, pack_size=2)
    lab.serve_here()
    token = worker_token(lab)
    worker = start_worker(lab, lab.url, token, "--slots", 1, "--exit-when-idle", 600)
    until(lab.workers)
    study = {"name": "s", "methods": "TD3", "envs": GATED["env"], "seeds": 2, "base": QUICK}
    first, second = lab.client.submit(study)["run_ids"]
    lab.client.cancel(lab.when(first, lambda now: now["step"]))
    cancelled = lab.ended(first)
    assert (cancelled["status"], cancelled["provenance"]["pack"]) == ("cancelled", 2)
    assert cancelled["checkpoint_step"] == cancelled["step"]
    assert worker.stop(signal.SIGTERM, with_children=True) == 0
    back = lab.client.run(second)
    assert (back["status"], back["notices"], back["checkpoint_step"]) == (
        "queued",
        [],
        back["step"],
    )
    assert "No worker is running" in back["waiting"]
    worker = start_worker(lab, lab.url, token)
    lab.when(second, lambda now: now["attempt"] == 2)
    lab.client.revoke_token("cluster")
    assert worker.popen.wait(90) == 1
    assert "revoked" in worker.output
    gate.unlink()


SCRIPT = """
    import json, os, sys, psutil, critlab

    above = [psutil.Process(), *psutil.Process().parents()[:2]]
    seen = [[each.cmdline(), each.environ()] for each in above]
    with open("seen.json", "w") as file:
        json.dump({"processes": seen, "threads": os.environ["OMP_NUM_THREADS"]}, file)
    with open("model.bin", "wb") as file:
        file.write(bytes(range(256)) * 150_000)
    for step in range(12_000):
        critlab.log({"eval/return": step}, step=step)
"""


def test_a_script_gets_its_code_and_cores_but_not_the_token_and_its_files_come_back(lab):
    lab.set(threads=7)
    lab.serve_here()
    token, code = worker_token(lab), write(lab.folder / "code", {"train.py": SCRIPT})
    spec = {"command": "python train.py {seed}", "code": str(code), "env": "e"}
    run = lab.client.submit(spec | {"resources": {"cpus": 1}})
    worker = start_worker(lab, lab.url, token, "--run-code", "--exit-when-idle", 0)
    assert lab.ended(run)["status"] == "succeeded"
    assert worker.popen.wait(90) == 0
    assert lab.curves(run)["eval/return"] == {step: step for step in range(12_000)}
    files = f"runs/{run['id']}/files"
    assert lab.http.get(f"{files}/model.bin").content == bytes(range(256)) * 150_000
    seen = lab.http.get(f"{files}/seen.json").text
    assert ("--run-code" in seen, token in seen, json.loads(seen)["threads"]) == (True, False, "1")


COUNTER = """
    import os, pathlib, sys, time, critlab

    state = pathlib.Path(sys.argv[1], "step")
    if state.exists():
        critlab.log({"eval/return": 2 * int(state.read_text())}, step=2)
    else:
        critlab.log({"eval/return": 21}, step=1)
        state.write_text("21")
        time.sleep(600)
"""


def test_a_cancelled_script_resumes_from_its_folder_and_a_policy_is_filmed(lab):
    lab.serve_here()
    start_worker(lab, lab.url, worker_token(lab), "--run-code", "--slots", 2)
    code = write(lab.folder / "code", {"count.py": COUNTER})
    spec = {"command": "python count.py {checkpoint_dir} {seed}", "code": str(code), "env": "e"}
    script = lab.client.submit(spec)
    short = {"env": "Pendulum-v1", "total_steps": 1, "env_kwargs": {"max_episode_steps": 3}}
    built_in = lab.client.submit(quick(**short))
    lab.when(script, lambda now: now["checkpoint_step"] is not None)
    lab.client.retry(lab.ended(lab.client.cancel(script)))
    assert lab.ended(script)["status"] == "succeeded"
    assert lab.curves(script)["eval/return"] == {1: 21, 2: 42}
    video = f"runs/{lab.ended(built_in)['id']}/video"
    post(lab.http, video)
    ended = until(lambda: (now := get(lab.http, video))["status"] in ("ready", "failed") and now)
    assert (ended["status"], ended["error"]) == ("ready", None)
    assert lab.http.get(f"{video}.mp4").content[4:8] == b"ftyp"
