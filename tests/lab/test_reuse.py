import json
import threading

import pytest
from starlette.testclient import TestClient

from critlab import Conflict, RunSpec
from critlab.api.app import create_app
from critlab.spec.run import fingerprint
from critlab.store import packages, workers
from critlab.studies import reuse
from tests.helpers import QUICK, get, post
from tests.servers import until
from tests.studies.helpers import STUDY, claim, runs_of, train_all

AGAIN = STUDY | {"name": "again", "reuse": True}


def announce(api, **versions):
    described = {"name": "w", "host": "h", "version": "0", "format": 9, "slots": 1, "gpus": []}
    more = {"envs": ["Hopper-v5"], "missing": {}, "versions": versions}
    api.app.state.service.write(workers.announce, described | more, 600)


@pytest.fixture
def api(settings):
    """With a finished study, whose checkpoints are a few bytes."""
    with TestClient(create_app(settings), "http://localhost/api/v1") as api:
        announce(api, torch="1")
        for run in post(api, "studies", STUDY)["run_ids"]:
            api.app.state.service.artifacts.write(run, "x", b"state")
        train_all(api, lambda spec: spec["seed"] + 1)
        yield api


def test_only_the_same_spec_seed_and_packages_are_reused(api):
    def reused(**changes):
        return post(api, "studies/preview", AGAIN | changes)["reused_runs"]

    assert reused(seeds=3, base={"tags": ["new"], "name": "other"}) == 4
    assert reused(reuse=None) == reused(base={"gamma": 0.9}) == reused(seeds=[7]) == 0
    announce(api, torch="2")
    assert reused() == 0
    announce(api, torch="1", everything="else")
    again = post(api, "studies", AGAIN | {"seeds": 3})
    assert (again["added"], again["reused"]) == (6, 4)
    assert again["counts"] == {"succeeded": 4, "queued": 2}
    copies = runs_of(api, "again")[:4]
    assert [run["reused_from"] for run in copies] == get(api, "studies/s")["run_ids"]
    assert [run["last_return"] for run in copies] == [1, 1, 2, 2]
    assert claim(api).spec["seed"] == 2


def test_the_reply_waits_for_a_copy_that_the_background_has_taken(api, monkeypatch):
    taken, left = threading.Event(), threading.Event()
    copy_due, files_of = reuse.copy_due, reuse.files_of

    def held(*files):
        if not taken.is_set():
            taken.set()
            assert left.wait(60)
        return files_of(*files)

    def after_the_background(*arguments):
        assert taken.wait(60)
        copy_due(*arguments)
        threading.Timer(0.2, left.set).start()

    monkeypatch.setattr(reuse, "files_of", held)
    monkeypatch.setattr(reuse, "copy_due", after_the_background)
    monkeypatch.setattr("critlab.api.studies.COPYING_SECONDS", 60)
    assert post(api, "studies", AGAIN)["counts"] == {"succeeded": 4}


def test_a_copy_whose_source_has_gone_is_trained_and_one_whose_store_is_away_waits(
    api, monkeypatch, settings
):
    service, sources = api.app.state.service, get(api, "studies/s")["run_ids"]
    monkeypatch.setattr(reuse, "WAITING_SECONDS", 0.2)
    store = settings.data_dir / "artifacts"
    away = store.rename(store.with_name("away"))
    monkeypatch.setattr("critlab.api.studies.COPYING_SECONDS", 0)
    post(api, "studies", AGAIN)
    until(lambda: all("artifact store" in (run["waiting"] or "") for run in runs_of(api, "again")))
    assert claim(api) is None
    assert not store.exists()
    api.delete(f"runs/{sources[0]}")
    away.rename(store)
    until(lambda: get(api, "studies/again")["counts"].get("succeeded") == 3)
    attempt = until(lambda: claim(api))
    assert "could not be reused" in get(api, f"runs/{attempt.run}")["notices"][0]
    assert service.artifacts.paths(runs_of(api, "again")[1]["id"]) == ["x"]


def test_a_copy_outlives_its_source_and_dropping_checkpoints_keeps_points_and_policies(service):
    client, base = service.client, QUICK | {"buffer_size": 5000}
    spec = {"name": "source", "methods": ["TD3"], "envs": ["lab/Echo-v0"], "seeds": 1, "base": base}
    (source,) = service.ended(client.submit(spec))["run_ids"]
    curves, policy = service.curves(source), client.policy(source).to_bytes()
    longer = client.preview(spec | {"name": "longer", "base": base | {"total_steps": 4000}})
    assert longer["seconds"] > 0

    (service.folder / "copy.json").write_text(json.dumps(spec | {"name": "copy", "reuse": True}))
    assert "1 of them would be copied" in service.cli("submit", "copy.json", "--preview")
    (copy,) = client.submit(service.folder / "copy.json")["run_ids"]
    client.delete("source")
    until(lambda: not (service.folder / "data/artifacts" / source).exists())
    assert (service.curves(copy), client.policy(copy).to_bytes()) == (curves, policy)
    extended = service.ended(client.extend(copy, 4000))
    assert (extended["status"], extended["notices"]) == ("succeeded", [])
    assert service.curves(copy)["eval/return"].items() > curves["eval/return"].items()

    def on_disk():
        return sum(f.stat().st_size for f in (service.folder / "data/artifacts" / copy).iterdir())

    until(lambda: 0 < client.study("copy")["bytes"] - on_disk() < 20_000)  # its points
    before, curves = client.study("copy"), service.curves(copy)
    assert 0.5 < longer["bytes"] / before["bytes"] < 1.5
    assert "can no longer be extended" in service.cli("drop-checkpoints", "copy", "--yes")
    after = client.study("copy")
    assert (after["bytes"], after["checkpoint_bytes"]) == (
        before["bytes"] - before["checkpoint_bytes"],
        0,
    )
    assert on_disk() < after["bytes"] < before["bytes"] / 2
    assert service.curves(copy) == curves
    assert client.policy(copy, "final").info["step"] == 4000
    with pytest.raises(Conflict, match="no checkpoint"):
        client.extend(copy, 5000)


def test_a_run_from_before_its_learner_s_rounding_changed_is_not_reused():
    versions = {"torch": "2"}
    ppo, td3 = (RunSpec(algo=algo, env="Hopper-v5").model_dump() for algo in ("ppo", "td3"))
    assert fingerprint(versions) not in (packages.digest(versions, spec) for spec in (ppo, td3))
