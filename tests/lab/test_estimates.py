import pytest

from critlab.analysis.costs import Cost, time_to_finish
from critlab.records import Ended, Progress, Started
from critlab.store import attempts, workers
from tests.helpers import get, post
from tests.studies.helpers import STUDY, claim

ONE = STUDY | {"methods": ["TD3"], "seeds": 1, "base": {"total_steps": 5000}}


def train_to(api, attempt, last, end=True):
    """Its first 1,000 steps take 1 s, and each later thousand 10 s."""
    clock = [("time/seconds", k, max(k / 100 - 9, 0)) for k in range(0, last + 1, 1000)]
    records = [
        Started(run=attempt.run, step=None, resolved={}, provenance={}),
        Progress(run=attempt.run, step=last, steps_per_second=100, points=clock),
        *([Ended(run=attempt.run, outcome="succeeded")] if end else []),
    ]
    service = api.app.state.service
    service.write(attempts.report, attempt, records, "", service.settings)


def add_worker(api, slots):
    described = {"name": "w", "host": "h", "version": "0", "format": 9, "slots": slots}
    tasks = {"gpus": [], "envs": ["Hopper-v5", "Ant-v5"], "missing": {}}
    api.app.state.service.write(workers.announce, described | tasks, 600)


def preview(api, **changes):
    return post(api, "studies/preview", ONE | {"name": "new"} | changes)


def test_a_preview_goes_by_earlier_runs_and_the_slots_or_says_why_it_cannot(api_on_both):
    api = api_on_both
    unknown = preview(api)
    assert (unknown["seconds"], unknown["bytes"]) == (None, None)
    said = "No run like TD3 on Hopper-v5 has gone far enough here to tell its time and disk."
    assert unknown["estimate_note"] == said
    post(api, "studies", ONE)
    train_to(api, claim(api), 5000)
    assert "No live worker" in preview(api)["estimate_note"]
    add_worker(api, slots=2)
    longer = preview(api, seeds=5, base={"total_steps": 100_000, "actor_lr": 1e-5})
    assert (longer["seconds"], longer["estimate_note"]) == (pytest.approx(3 * 991), None)
    assert "differ in env" in preview(api, envs=["Ant-v5"])["estimate_note"]
    assert "differ in hidden" in preview(api, base={"hidden": [8]})["estimate_note"]
    assert preview(api, methods=["TD3", "SAC"])["seconds"] is None
    tune = {"trials": 4, "seeds": 1, "total_steps": 2000, "space": {"tau": [0.1, 0.2, 0.3, 0.4]}}
    assert preview(api, seeds=2, tune=tune)["seconds"] == pytest.approx(2 * 11 + 41)


def test_time_left_waits_for_the_warm_up_to_end_and_then_counts_down(api):
    add_worker(api, slots=1)
    post(api, "studies", ONE | {"seeds": 2})
    first = claim(api)
    train_to(api, first, 1000, end=False)
    assert get(api, "studies/s")["seconds_left"] is None
    train_to(api, first, 3000, end=False)
    study = get(api, "studies/s")
    assert (study["seconds_left"], study["estimate_note"]) == (pytest.approx(20 + 41), None)
    post(api, "runs", {"algo": "sac", "env": "Ant-v5"})
    assert get(api, "studies/s")["seconds_left"] == pytest.approx(20 + 41)  # that run comes later
    assert "Other runs share the workers" in preview(api)["estimate_note"]


def test_a_pack_shares_a_slot_but_takes_no_less_than_one_of_its_runs():
    assert time_to_finish([Cost(100, 8)] * 16, slots=1) == 200
    assert time_to_finish([Cost(100, 8)] * 2, slots=4) == 100
