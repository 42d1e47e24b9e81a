"""What a worker may count on. Each test makes its calls directly, and then over HTTP."""

import contextlib
import io
import math
import zlib

import pytest
from sqlalchemy import update

from critlab import AccessDenied, Conflict, InvalidInput, Unavailable
from critlab.artifacts import MARK
from critlab.code.archive import Snapshot
from critlab.coordinator import DirectCoordinator
from critlab.protocol import Capacity, Inquiry, Lease, PackLimits
from critlab.records import Checkpoint, Ended, Notice, Progress, Saved, Started
from critlab.settings import Settings
from critlab.spec.resources import Needs
from critlab.store.database import Database, Now
from critlab.store.tables import runs
from critlab.studies.reconciler import Reconciler
from critlab.worker.remote import HttpCoordinator
from tests.code.helpers import write
from tests.helpers import get, post
from tests.servers import Lab, until
from tests.worker.helpers import Worker, worker_token

pytestmark = pytest.mark.slow

RUN = {"algo": "td3", "env": "Pendulum-v1", "total_steps": 1000}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def served(request, tmp_path_factory):
    folder, given = tmp_path_factory.mktemp("protocol"), {}
    if request.param == "postgres":
        given["database_url"] = request.getfixturevalue("postgres").new_database()
    with Lab(folder, token="admin", lease_seconds=600, **given) as lab:
        lab.serve_here()
        lab.settings = Settings(data_dir=folder / "data", lease_seconds=600, **given)
        lab.database, lab.store = Database(lab.settings), folder / "data" / "artifacts"
        lab.tokens = {name: worker_token(lab, name) for name in ("cluster", "other")}
        yield lab
        lab.database.engine.dispose()


@pytest.fixture
def lab(served):
    with served.database.write() as connection:
        for table in ("runs", "studies", "workers"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
    return served


@pytest.fixture
def over_http(lab):
    with contextlib.ExitStack() as stack:

        def connect(token="cluster"):
            coordinator = HttpCoordinator(lab.url, lab.tokens[token])
            return stack.enter_context(contextlib.closing(coordinator))

        yield connect


@pytest.fixture(params=["direct", "http"])
def coordinator(request, lab, over_http):
    return over_http() if request.param == "http" else DirectCoordinator(lab.database, lab.settings)


@pytest.fixture
def worker(coordinator):
    return Worker(coordinator)


def submit(lab, **changes):
    return post(lab.http, "runs", RUN | changes)["id"]


def seeds(lab, count, name="s", **base):
    study = {"name": name, "methods": "TD3", "envs": RUN["env"], "seeds": count, "base": base}
    return post(lab.http, "studies", study)["run_ids"]


def started(run, step=None):
    return Started(run=run, step=step, resolved={}, provenance={})


def points(run, *pairs):
    listed = [("eval/return", step, value) for step, value in pairs]
    return Progress(run=run, step=pairs[-1][0], steps_per_second=1, points=listed)


def upload(worker, held, name, data):
    file = {"path": f"{held.attempt}-{name}", "crc32": zlib.crc32(data)}
    worker.coordinator.upload(worker.lease(held), file, io.BytesIO(data))
    return file


def saved(run, step, file):
    checkpoint = Checkpoint(step=step, state=file, segments=[], policies={})
    return Saved(run=run, checkpoints=[checkpoint], policies={})


def test_a_run_is_claimed_reported_and_ended(lab, worker):
    run = submit(lab)
    (held,) = worker.claim()
    assert (held.run, held.attempt, worker.claim()) == (run, 1, [])
    going = worker.report(held, started(run), points(run, (0, 0.1), (5, math.nan)), output="β\n")
    assert (going.stop, going.over) == (False, False)
    assert worker.report(
        held, points(run, (9, -math.inf)), Ended(run=run, outcome="succeeded")
    ).over
    ended = lab.client.run(run)
    assert (ended["status"], ended["worker"]) == ("succeeded", "w")
    curve = get(lab.http, f"runs/{run}/metrics")["eval/return"]
    assert curve == {"steps": [0, 5, 9], "values": [0.1, None, None]}
    assert lab.http.get(f"runs/{run}/log").text == "β\n"


def test_a_claim_or_a_report_whose_answer_was_lost_counts_once(lab, worker):
    first, _ = submit(lab), submit(lab, seed=1)
    (held,) = worker.claim(key="again")
    assert worker.claim(key="again") == [held]
    opening = [started(first), points(first, (0, 1))]
    worker.report(held, *opening, output="a", number=1)
    worker.report(held, points(first, (1, 2)), output="b", number=2)
    assert not worker.report(held, *opening, output="a", number=1).stop  # it was delayed
    assert lab.curves(first)["eval/return"] == {0: 1, 1: 2}
    assert lab.http.get(f"runs/{first}/log").text == "ab"


def test_a_stale_attempt_changes_nothing(lab, worker):
    run = submit(lab)
    (stale,) = worker.claim()
    worker.report(stale, Ended(run=run, outcome="stopped"))
    (fresh,) = worker.claim()
    receipt = worker.report(stale, points(run, (1, 9)), Ended(run=run, outcome="failed"))
    assert (receipt.stop, receipt.over, fresh.attempt) == (True, True, 2)
    with pytest.raises(Conflict, match="does not hold"):
        upload(worker, stale, "state", b"late")
    assert (lab.client.run(run)["status"], lab.curves(run)) == ("running", {})


def test_a_cancel_is_passed_on_and_waits_for_files_that_are_on_their_way(lab, worker):
    run = submit(lab)
    (held,) = worker.claim()
    lab.client.cancel(run)

    def asked_at():
        with lab.database.read() as connection:
            return connection.scalar(runs.select().with_only_columns(runs.c.cancel_requested_at))

    before = asked_at()
    receipt = worker.report(held, is_sending=True)
    assert (receipt.stop, receipt.over, asked_at() > before) == (True, False, True)
    worker.report(held, Ended(run=run, outcome="stopped"))
    assert lab.client.run(run)["status"] == "cancelled"


def test_a_pack_is_as_large_as_the_slot_allows(lab, worker):
    ids = seeds(lab, 5)
    assert [each.run for each in worker.claim(packs=PackLimits(size=3))] == ids[:3]
    assert len(worker.claim(packs=PackLimits(size=3, memory_bytes=1))) == 1


def test_files_go_and_come_back_and_those_that_no_longer_count_are_deleted(lab, worker):
    run, data = submit(lab), bytes(range(256)) * 10_000
    (held,) = worker.claim()
    older, newer, _ = (upload(worker, held, name, data) for name in ("a", "b", "unpublished"))
    worker.report(held, saved(run, 1, older), saved(run, 2, newer))
    upload(worker, held, "b", b"a repeat must not touch what is published")
    worker.report(held, Ended(run=run, outcome="stopped"))
    worker.coordinator.sweep(worker.lease(held))
    assert [path.name for path in (lab.store / run).iterdir()] == ["1-b"]
    (held,) = worker.claim()

    def download():
        return b"".join(worker.coordinator.download(worker.lease(held), held.checkpoints[0].state))

    assert download() == data
    (lab.store / run / "1-b").write_bytes(data[::-1])
    assert zlib.crc32(download()) != newer["crc32"]
    (lab.store / run / "1-b").unlink()
    assert download() == b""


def test_a_file_must_be_whole_and_the_attempts_own(lab, worker):
    run = submit(lab)
    (held,) = worker.claim()
    lease, send = worker.lease(held), worker.coordinator.upload
    with pytest.raises(InvalidInput, match="checksum"):
        send(lease, {"path": "1-cut", "crc32": zlib.crc32(b"whole")}, io.BytesIO(b"who"))
    with pytest.raises(AccessDenied, match="begin with its number"):
        send(lease, {"path": "2-early", "crc32": 0}, io.BytesIO())
    assert worker.report(held, saved(run, 1, {"path": f"../{MARK}", "crc32": 0})).over
    assert "is no name for a file" in lab.client.run(run)["error"]
    assert (lab.store / MARK).exists()
    assert not (lab.store / run).exists()


def test_a_worker_gets_the_code_of_its_run_and_only_if_it_runs_code(lab, coordinator, tmp_path):
    command = {"command": "python a.py {seed} {env}", "env": "e"}
    mine, other = (
        lab.client.submit(command | {"code": str(write(tmp_path / name, {"a.py": f"#{name}"}))})
        for name in ("mine", "other")
    )
    assert Worker(coordinator).claim() == []
    worker = Worker(coordinator, runs_code=True)
    (held,) = worker.claim()
    code = mine["spec"]["code"]
    assert Snapshot.from_zip(coordinator.code(worker.lease(held), code)).hash() == code
    with pytest.raises(AccessDenied, match="not the code of this run"):
        coordinator.code(worker.lease(held), other["spec"]["code"])


def test_no_run_is_given_out_while_the_store_is_away_or_to_another_release(lab, worker):
    run = submit(lab)
    (held,) = worker.claim()
    worker.report(held, saved(run, 1, upload(worker, held, "a", b"")))
    worker.report(held, Ended(run=run, outcome="stopped"))
    lab.store.rename(away := lab.store.with_name("away"))
    try:
        assert worker.claim() == []
        assert "Mount the share" in until(lambda: worker.announce().problem)
    finally:
        away.rename(lab.store)
    until(lambda: not worker.announce().problem)
    assert "Install the same on both" in worker.announce(version="0.0.1").problem
    assert worker.claim() == []
    worker.announce()
    assert len(worker.claim()) == 1


def test_a_run_goes_where_its_resources_are_and_else_says_so(lab, coordinator):
    total = Capacity(cpus=8, gpus=0, mebibytes=32 * 1024)
    worker = Worker(coordinator, capacity=total)
    huge = submit(lab, resources={"cpus": 64, "memory": "1G", "time": "2d"})
    with_gpu = submit(lab, resources={"gpus": 1})
    fitting = submit(lab, resources={"cpus": 8, "memory": "32G", "time": "2d"})
    in_a_job = total.model_copy(update={"seconds": 3600})
    assert worker.claim(total=in_a_job, free=in_a_job) == []
    assert [each.run for each in worker.claim(total=total, free=total)] == [fitting]
    waiting = lab.client.run(huge)["waiting"]
    assert "asks for cpus: 64, and the nearest, on host, has cpus: 8." in waiting
    assert "has a GPU" in lab.client.run(with_gpu)["waiting"]


def test_one_worker_lets_its_slots_fall_free_for_a_large_run_and_the_others_go_on(lab, coordinator):
    total, half = Capacity(cpus=8), Capacity(cpus=4)
    first, second = Worker(coordinator), Worker(coordinator, name="second")
    large, small, _ = submit(lab, resources={"cpus": 8}), submit(lab), submit(lab, seed=1)
    assert first.claim(total=total, free=half) == []
    assert [each.run for each in second.claim(total=total, free=half)] == [small]
    assert first.claim(total=total, free=half) == []
    assert [each.run for each in first.claim(total=total, free=total)] == [large]


def test_the_demand_is_the_packs_that_jobs_would_claim(lab, coordinator):
    launcher, job = Worker(coordinator), Worker(coordinator, name="job", job="7")
    plain, large = seeds(lab, 5), seeds(lab, 2, "large", resources={"gpus": 1, "memory": "8G"})
    urgent = submit(lab, priority=5, gamma=0.5)
    inquiry = Inquiry(worker=launcher.name, most_packs=3, pack_sizes={"auto": 2, "cuda": 8})
    demand, on_gpu = coordinator.demand(inquiry), Needs("cuda", gpus=1, mebibytes=8192)
    assert [(pack.runs, pack.needs) for pack in demand.packs] == [
        ([urgent], Needs()),
        (plain[:2], Needs()),
        (plain[2:4], Needs()),
        (large, on_gpu),
    ]
    taken = job.claim(only=on_gpu, devices=("cuda", "auto"), packs=PackLimits(size=8))
    after = coordinator.demand(inquiry)
    assert [each.run for each in taken] == large
    assert (demand.claimed_jobs, after.claimed_jobs, after.packs) == ([], ["7"], demand.packs[:3])


def test_a_video_is_claimed_once_and_stored(lab, worker):
    run, coordinator = submit(lab), worker.coordinator
    (held,) = worker.claim()
    best = upload(worker, held, "best", b"a policy")
    worker.report(held, Saved(run=run, checkpoints=[], policies={"best": best}))
    post(lab.http, f"runs/{run}/video")
    request = coordinator.claim_video(worker.name)
    assert coordinator.claim_video(worker.name) is None
    assert coordinator.video_policy(request) == b"a policy"
    coordinator.finish_video(request, b"an MP4")
    assert lab.http.get(f"runs/{run}/video.mp4").content == b"an MP4"
    with pytest.raises(Conflict, match="not recording"):
        coordinator.finish_video(request, "too late")


def test_a_token_reaches_only_the_runs_and_workers_that_it_holds(lab, over_http):
    direct = DirectCoordinator(lab.database, lab.settings)
    owners = [Worker(over_http()), Worker(direct, name="direct")]
    other = Worker(over_http("other"), name="other", runs_code=True)
    for seed, owner in enumerate(owners):
        run = submit(lab, seed=seed)
        (held,) = owner.claim(key="its own")
        file = upload(owner, held, "a", b"private")
        assert other.report(held, Notice(run=run, text="x"), Ended(run=run, outcome="failed")).over
        lease = Lease(run=run, attempt=1)
        with pytest.raises(Conflict, match="does not hold"):
            next(other.coordinator.download(lease, file))
        with pytest.raises(Conflict, match="does not hold"):
            upload(other, held, "a", b"forged")
        with pytest.raises(Conflict, match="does not hold"):
            other.coordinator.code(lease, "any")
        with pytest.raises(Conflict, match="Another token"):
            other.announce(name=owner.name)
        with pytest.raises(Unavailable, match="has not heard"):
            other.claim(worker=owner.name, key="its own")
        now = lab.client.run(run)
        assert (now["status"], now["notices"]) == ("running", [])
        assert (lab.store / run / "1-a").read_bytes() == b"private"


def test_only_the_api_takes_back_a_run_that_reports_through_it(tmp_path, api):
    """While the API is away, Celery's workers see such leases expire."""
    service, now = api.app.state.service, [0.0]
    direct = DirectCoordinator(service.database, service.settings)
    for seed, coordinator in enumerate([direct, direct.for_token("cluster")]):
        post(api, "runs", RUN | {"seed": seed})
        Worker(coordinator, name=f"w{seed}").claim()
    with service.database.write() as connection:
        connection.execute(update(runs).values(lease_until=Now() - 1))
    for in_worker, statuses in [(True, ["queued", "running"]), (False, ["queued", "queued"])]:
        reconciler = Reconciler(service.database, service.settings, lambda: now[0], in_worker)
        for _ in range(4):
            now[0] += 10
            reconciler.tick()
        assert [each["status"] for each in get(api, "runs")["items"]][::-1] == statuses


def test_a_restarted_worker_has_one_card_and_an_ended_job_has_none(lab, coordinator):
    for name, more in [("old", {}), ("job", {"job": "7"}), ("elsewhere", {"host": "other"})]:
        Worker(coordinator, name=name, **more).announce(stopped=True)
    until(lambda: Worker(coordinator, name="new") and len(lab.workers()) == 2)
    assert [(each["name"], each["alive"]) for each in lab.workers()] == [
        ("new", True),
        ("elsewhere", False),
    ]
