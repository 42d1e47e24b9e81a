"""Whatever is killed, frozen or wiped, a run ends with the points of an undisturbed one."""

import contextlib
import os
import signal
import sys

import psutil

from tests.helpers import need_program, quick
from tests.servers import Lab, Postgres, Share, is_gone, listening, until
from tests.worker.helpers import LONG, assert_whole, under_way


def further(lab, run, attempt):
    """The run, once that attempt has made a checkpoint of its own."""
    began = lab.when(run, lambda now: now["attempt"] == attempt)["checkpoint_step"]
    return lab.when(run, lambda now: now["checkpoint_step"] > began)


def test_kill_9_of_the_trainer_and_then_of_the_worker(cluster):
    cluster.serve_here()
    worker = cluster.worker()
    run = under_way(cluster)
    worker.trainers()[0].kill()
    further(cluster, run, 2)
    (trainer,) = worker.trainers()
    worker.stop()
    assert until(lambda: is_gone(trainer))
    cluster.worker()
    assert_whole(cluster, run, [3])
    assert "The trainer died" in cluster.client.run(run)["notices"][0]
    files = cluster.folder / "data" / "artifacts" / run["id"]
    assert until(lambda: len(list(files.glob("*-state.*"))) == 2)


def test_sigterm_checkpoints_and_hands_back_which_is_no_crash(cluster):
    """On Redis. The Ctrl-C of the next test does the same on the embedded broker."""
    cluster.set(checkpoint_seconds=1000, max_crashes=1)
    cluster.serve_here()
    run = cluster.client.submit(quick(env="Pendulum-v1", total_steps=10**6))
    for whole_group in (False, True):
        worker, step = cluster.worker(), run["step"]
        cluster.when(run, lambda now, step=step: now["step"] > step)
        assert worker.stop(signal.SIGTERM, with_children=whole_group) == 0
        run = cluster.client.run(run)
        assert (run["status"], run["notices"]) == ("queued", [])
        assert run["checkpoint_step"] == run["step"]
        assert not any(each["alive"] for each in cluster.workers())


def test_kill_9_of_the_whole_service_and_then_ctrl_c(single):
    up = single.serve("--workers", 1, command="up")
    until(single.workers)
    run = under_way(single)
    up.stop(with_children=True)
    up = single.serve("--workers", 1, command="up")
    further(single, run, 2)
    children = up.children()
    assert up.trainers()
    assert up.children("critlab worker")
    os.killpg(up.popen.pid, signal.SIGINT)
    assert up.popen.wait(90) == 0
    assert all(map(is_gone, children))
    assert "Traceback" not in up.output
    single.serve_here()
    handed_back = single.client.run(run)
    assert (handed_back["status"], len(handed_back["notices"])) == ("queued", 1)
    assert handed_back["checkpoint_step"] == handed_back["step"]
    single.worker()
    assert_whole(single, run, [3])


def test_a_frozen_worker_loses_its_run_and_writes_nothing_when_thawed(cluster):
    cluster.serve_here()
    frozen = cluster.worker()
    run = under_way(cluster)
    (trainer,) = frozen.trainers()
    frozen.send(signal.SIGSTOP, with_children=True)
    other = cluster.worker()
    further(cluster, run, 2)
    frozen.send(signal.SIGCONT, with_children=True)
    assert_whole(cluster, run, [2])
    assert until(lambda: is_gone(trainer))
    assert cluster.client.run(run)["worker"].endswith(f"-{other.popen.pid}")
    assert cluster.client.policy(run, "final").info["step"] == 1500


def test_a_run_longer_than_the_visibility_timeout_runs_once(cluster):
    (cluster.folder / "hasty.py").write_text(
        "from critlab.worker.celery import app\n"
        "app.conf.broker_transport_options['visibility_timeout'] = 1\n"
    )
    cluster.serve_here()
    for _ in range(2):
        cluster.start([sys.executable, "-m", "celery", "-A", "hasty", "worker", "-c", 1])
    until(lambda: len(cluster.workers()) == 2)
    assert_whole(cluster, cluster.client.submit(LONG), [1])


def test_redis_postgres_and_the_api_restart_mid_run(tmp_path, redis):
    need_program("postgres")
    with (
        contextlib.closing(Postgres()) as postgres,
        Lab(
            tmp_path,
            database_url=postgres.new_database(),
            broker_url=redis.url,
            checkpoint_seconds=0.4,
        ) as lab,
    ):
        api, worker = lab.serve(), lab.worker()
        first = under_way(lab)
        redis.process.stop()
        second = lab.client.submit(LONG | {"env_kwargs": {}})
        assert lab.http.get(f"{lab.url}/healthz").json()["broker"] is False
        postgres.crash()
        assert lab.http.get("runs").status_code == 503
        assert lab.http.get(f"{lab.url}/healthz").json()["database"] is False
        until(lambda: "Holding the records" in worker.output)
        api.stop()
        postgres.start()
        lab.serve_here()
        assert_whole(lab, first, [1])
        assert_whole(lab, second, [1])  # which it has started with no broker to wake it
        redis.process.start()
        until(lambda: listening(redis.port))
        assert lab.http.get(f"{lab.url}/healthz").is_success
        assert not any(
            "word)s" in each.output or "word%29s" in each.output for each in lab.processes
        )


def test_faulty_tasks_are_explained_and_the_next_run_succeeds(single):
    # With a checkpoint between them, crashes would not count as one after another.
    single.set(max_crashes=2, stall_seconds=25, checkpoint_seconds=1000)
    single.serve_here()
    single.worker(slots=2)
    faults = ("hang", "memory", "abort", "chatter")
    runs = [single.client.submit(quick(env_kwargs={"fault": each, "at": 150})) for each in faults]
    diverging = single.client.submit(quick(critic_lr=1e30))
    hang, memory, abort, chatter = map(single.ended, runs)
    assert "hung" in hang["error"]
    assert "lab_envs.py" in single.http.get(f"runs/{hang['id']}/log").text
    assert (memory["status"], memory["attempt"], memory["error"][:13]) == (
        "failed",
        1,
        "out of memory",
    )
    assert (abort["attempt"], "Aborted" in abort["error"]) == (2, True)
    assert chatter["status"] == "succeeded"
    assert "native chatter" in single.http.get(f"runs/{chatter['id']}/log").text
    diverged = single.ended(diverging)
    assert (diverged["attempt"], diverged["error"][:16]) == (1, "diverged at step")
    assert single.curves(diverged)["eval/return"]


def test_no_run_is_lost_or_misplaced_while_the_share_is_unmounted(single):
    share = Share(single.folder)
    single.set(artifacts=share.path)
    single.serve_here()
    single.worker(slots=2)
    resuming = under_way(single, LONG | {"env_kwargs": {"delay": 0.004}})
    resuming = single.ended(single.client.cancel(resuming))
    curves = single.curves(resuming)
    ending = single.client.submit(quick())
    single.when(ending, lambda now: now["status"] == "running")
    share.point_to(share.bare)  # before its first checkpoint, which is then also its last
    single.client.retry(resuming)
    for run in (ending, resuming):
        single.when(run, lambda now: "Mount the share" in (now["waiting"] or ""))
    assert single.curves(resuming) == curves
    assert list(share.bare.iterdir()) == []
    share.point_to(share.real)
    assert_whole(single, resuming, [2])
    assert single.client.run(resuming)["notices"] == []
    assert single.ended(ending)["status"] == "succeeded"


def test_a_full_database_disk_holds_the_records_until_there_is_room(single):
    single.set(lease_seconds=60)
    single.serve_here()
    worker = single.worker()
    run = under_way(single)
    process = psutil.Process(worker.popen.pid)
    limit = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (8192, limit[1]))  # its log still fits, and no page does
    until(lambda: "Holding the records" in worker.output)
    process.rlimit(psutil.RLIMIT_FSIZE, limit)
    assert_whole(single, run, [1])
