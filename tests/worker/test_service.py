import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import fsspec
import pytest

from critlab import Conflict, InvalidInput, RunSpec
from critlab.artifacts import MARK
from tests.agents.helpers import train_one
from tests.helpers import QUICK, add_run, post, quick
from tests.servers import free_port, listening, until
from tests.worker.helpers import GATED, LONG, assert_whole, closed_gate, under_way


def test_a_mujoco_run_is_trained_and_described(service):
    run = service.ended(service.client.submit(quick(env="HalfCheetah-v5", variant="params")))
    assert (run["status"], run["attempt"], run["policies"]) == ("succeeded", 1, ["best", "final"])
    assert list(service.curves(run)["eval/return"]) == [0, 100, 200, 300, 400]
    assert run["resolved"]["hidden"][0] > 16
    assert (run["provenance"]["device"], "torch" in run["provenance"]["versions"]) in [
        ("cpu", True),
        ("cuda", True),
    ]
    assert not list(service.folder.glob("MUJOCO_LOG*"))


def test_cancel_retry_and_extend_go_on_from_the_checkpoint(service):
    client = service.client
    # Long enough for two rounds of reports: one shows a step, and the next brings the cancel.
    slow = LONG | {"total_steps": 1000, "env_kwargs": {"delay": 0.008}, "device": "cpu"}
    run = service.when(client.submit(slow), lambda now: now["step"])
    assert service.ended(client.cancel(run))["status"] == "cancelled"
    assert service.ended(client.retry(run))["meta_critic"]["threshold"] == 1e-4
    with pytest.raises(InvalidInput, match="already has 1,000"):
        client.extend(run, 900)
    assert_whole(service, client.extend(run, 1500), [3])


def test_a_run_cancelled_in_a_long_evaluation_goes_on_from_there(service):
    slow = quick(total_steps=100, eval_episodes=50, env_kwargs={"delay": 0.01}, device="cpu")
    run = service.when(service.client.submit(slow), lambda now: now["step"] == 100)
    cancelled = service.ended(service.client.cancel(run))
    assert (cancelled["status"], cancelled["checkpoint_step"]) == ("cancelled", 100)
    assert list(service.curves(run)["eval/return"]) == [0]
    ended = service.ended(service.client.retry(run))
    assert (ended["status"], ended["notices"]) == ("succeeded", [])
    assert service.curves(run) == train_one(RunSpec(**slow | {"env_kwargs": {}})).curves


def test_a_run_whose_task_hangs_is_still_cancelled_and_a_deleted_one_stops(single):
    single.serve_here()
    worker = single.worker()
    hung = single.when(
        single.client.submit(quick(env_kwargs={"fault": "hang", "at": 90})),
        lambda now: now["resolved"],
    )
    assert single.ended(single.client.cancel(hung))["status"] == "cancelled"
    run = under_way(single, LONG | {"total_steps": 10**6})
    single.client.delete(run)
    assert until(
        lambda: (
            not worker.children() and not (single.folder / "data/artifacts" / run["id"]).exists()
        )
    )


def test_a_pack_trains_as_one_and_its_runs_are_cancelled_alone(single):
    gate = closed_gate(single)
    single.set(pack_size=3, keep_checkpoints=False)
    single.serve_here()
    single.worker()
    until(single.workers)
    base = QUICK | {"device": "cpu"}
    study = {"name": "s", "methods": "SAC-MC", "envs": GATED["env"], "seeds": 3, "base": base}
    first, *others = single.client.submit(study)["run_ids"]
    single.ended(single.client.cancel(single.when(first, lambda now: now["step"])))
    gate.unlink()
    assert single.ended("s")["counts"] == {"cancelled": 1, "succeeded": 2}
    assert [single.client.run(run)["provenance"]["pack"] for run in others] == [3, 3]
    assert single.client.policy(others[0]).info["spec"]["seed"] == 1
    with pytest.raises(Conflict, match="no checkpoint"):
        single.client.extend(others[0], 9000)


def test_runs_go_only_to_workers_that_can_take_them_in_any_time_zone(cluster):
    cluster.serve(TZ="Pacific/Kiritimati")
    cluster.worker(CRITLAB_ENV_MODULES="", CUDA_VISIBLE_DEVICES="")
    with pytest.raises(InvalidInput, match="CRITLAB_ENV_MODULES"):
        cluster.client.submit(quick())
    cuda = cluster.client.submit(quick(env="Pendulum-v1", device="cuda"))
    command = [sys.executable, "-m", "celery", "-A", "critlab.worker", "worker", "--concurrency", 1]
    own = cluster.start(command, TZ="America/Los_Angeles", CUDA_VISIBLE_DEVICES="")
    until(lambda: len(cluster.workers()) == 2)
    for run in map(cluster.ended, [cluster.client.submit(quick(seed=seed)) for seed in range(2)]):
        assert (run["status"], run["attempt"], run["worker"].rpartition("-")[2]) == (
            "succeeded",
            1,
            str(own.popen.pid),
        )
        assert 0 < run["elapsed_seconds"] < 600
    assert "has a GPU" in cluster.client.run(cuda)["waiting"]


def test_a_worker_of_another_version_takes_no_run_and_says_why(single):
    single.serve_here()
    with closing(sqlite3.connect(single.folder / "data/critlab.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    worker = single.worker()
    run = single.client.submit(quick(env="Pendulum-v1"))
    assert "Upgrade critlab" in run["waiting"]
    assert "takes no run" in worker.output
    assert "Upgrade critlab" in single.cli("serve", "--port", 0, status=1)
    assert single.client.run(run)["attempt"] == 0


def test_a_run_waits_for_its_bucket_and_resumes_from_s3_on_another_worker(single):
    port = free_port()
    single.start([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port])
    until(lambda: listening(port))
    endpoint = f"http://127.0.0.1:{port}"
    single.env |= {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
    }
    single.env |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    options = {"client_kwargs": {"region_name": "us-east-1"}, "use_listings_cache": False}
    s3 = fsspec.filesystem("s3", endpoint_url=endpoint, key="test", secret="test", **options)
    s3.call_s3("create_bucket", Bucket="lab")
    single.set(artifacts="s3://lab/critlab")
    single.serve()
    worker = single.worker()
    run = under_way(single)
    worker.stop()
    files = {path: s3.cat_file(path) for path in s3.find("lab")}
    s3.rm(list(files))
    s3.call_s3("delete_bucket", Bucket="lab")
    other = single.worker()
    waiting = single.when(run, lambda now: "restore the bucket" in (now["waiting"] or ""))
    assert waiting["checkpoint_step"]
    assert single.curves(run)["eval/return"]
    other.send(signal.SIGSTOP)  # so that it does not see the bucket half filled
    s3.call_s3("create_bucket", Bucket="lab")
    s3.pipe(files)
    other.send(signal.SIGCONT)
    assert_whole(single, run, [2])
    assert "Restarting" not in str(single.client.run(run)["notices"])
    assert single.client.policy(run, "final").info["step"] == 1500
    assert s3.find(f"lab/critlab/{run['id']}")
    single.client.delete(run)
    assert until(lambda: s3.find("lab") == [f"lab/critlab/{MARK}"])


def test_eight_writers_in_two_processes_and_a_long_export_share_sqlite(lab):
    lab.serve_here()
    port = free_port()
    lab.start([sys.executable, "-m", "critlab", "serve", "--port", port])
    until(lambda: listening(port))
    add_run(lab.http, "big", "m", range(300_000))

    def write(seed):
        run = add_run(lab.http, "s", "m", [], seed, end=None)
        base = f"http://127.0.0.1:{port}/api/v1/" if seed % 2 else ""
        for step in range(40):
            post(lab.http, f"{base}runs/{run}/metrics", {"x": {"steps": [step], "values": [step]}})
        return lab.client.metrics(run)["x"]["values"]

    with lab.http.stream("GET", "studies/big/export") as export, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write, range(8))) == [list(range(40))] * 8
        assert sum(1 for _ in export.iter_lines()) == 300_001
