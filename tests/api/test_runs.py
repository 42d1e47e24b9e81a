from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from critlab import limits
from tests.helpers import add_run, get, post

RUN = {"algo": "td3", "variant": "mc", "env": "HalfCheetah-v5", "total_steps": 30000}
STUDY = {"name": "a/b c", "methods": ["TD3", "TD3-MC"], "envs": ["Hopper-v5"], "seeds": 2}
NAN, INF = float("nan"), float("inf")


def test_a_run_is_queued_with_its_whole_spec_and_says_why_it_waits(api_on_both):
    run = post(api_on_both, "runs", RUN, 201)
    assert (run["status"], run["method"], run["step"], run["attempt"]) == ("queued", "TD3-MC", 0, 0)
    assert (run["spec"]["meta_lr"], run["spec"]["hidden"]) == (0.001, [400, 300])
    assert "critlab worker" in run["waiting"]
    assert abs(datetime.fromisoformat(run["created_at"]) - datetime.now(UTC)).total_seconds() < 600
    assert get(api_on_both, f"runs/{run['id']}") == run


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        *(({"total_steps": value}, "total_steps", "") for value in (1.5, True, -1)),
        *(({"actor_lr": value}, "actor_lr", "") for value in (-1, NAN, "fast")),
        ({"env": "HalfCheetah-v2"}, "env", "HalfCheetah-v4 or HalfCheetah-v5"),
        ({"env": "CartPole-v1"}, "env", "continuous actions"),
        ({"env": "HalfCheeta-v5"}, "env", "Did you mean 'HalfCheetah-v5'"),
        ({"env_kwargs": {"xml_file": "model.xml"}}, "env_kwargs.xml_file", "never chooses"),
        ({"env_kwargs": {"model": "/tmp/model.xml"}}, "env_kwargs.model", "never chooses"),
        ({"actor_rl": 1}, "actor_rl", "Did you mean 'actor_lr'"),
        ({"algo": "ppo"}, "variant", "vanilla, lirpg"),
        ({"epochs": 3}, "epochs", "does not apply to TD3-MC"),
        ({"hidden": [10**6]}, "hidden.0", "4096"),
        ({"total_steps": 1e9, "buffer_size": 1e9}, "buffer_size", "past the limit"),
        ({"name": "a\x00b"}, "name", "control character"),
    ],
)
def test_a_bad_spec_names_field_cause_and_fix_and_queues_nothing(api, changes, field, words):
    error = post(api, "runs", RUN | changes, 422)
    (problem,) = error["problems"]
    assert (problem["field"], bool(problem["cause"]), bool(problem["fix"])) == (field, True, True)
    assert words in error["message"]
    assert get(api, "runs")["items"] == []


def test_a_body_that_is_not_json_is_explained(api):
    broken = api.post("runs", content="{'algo'", headers={"Content-Type": "application/json"})
    assert "not JSON" in broken.json()["message"]
    assert "Content-Type" in api.post("runs", data={"algo": "td3"}).json()["message"]


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(api):
    announced = api.post("runs", content=b"{}", headers={"Content-Length": str(2**30)})
    streamed = api.post("runs", content=(b" " * 2**20 for _ in range(33)))
    for response in (announced, streamed):
        assert (response.status_code, "limit of 32 MiB" in response.text) == (413, True)


def test_lists_filter_and_page(api_on_both):
    api = api_on_both
    ids = [
        post(api, "runs", RUN | {"seed": n, "tags": ["odd"] * (n % 2), "name": f"5{n}%"})["id"]
        for n in range(5)
    ]
    post(api, "studies", STUDY)
    post(api, f"runs/{ids[0]}/cancel")

    def count(**query):
        return len(get(api, "runs", **query)["items"])

    assert [count(), count(tag="odd"), count(status="cancelled"), count(study="a/b c")] == [
        9,
        2,
        1,
        4,
    ]
    assert [
        count(method="td3"),
        count(env="hopper-v5"),
        count(search="% cheetah"),
        count(search="_"),
    ] == [2, 4, 5, 0]
    first = get(api, "runs", env="HalfCheetah-v5", limit=3)
    second = get(api, "runs", env="HalfCheetah-v5", limit=3, cursor=first["next_cursor"])
    assert ([run["id"] for run in first["items"] + second["items"]], second["next_cursor"]) == (
        ids[::-1],
        None,
    )


def test_cancel_retry_and_delete(api_on_both):
    api = api_on_both
    path = f"runs/{post(api, 'runs', RUN)['id']}"
    post(api, f"{path}/retry", status=409)
    assert post(api, f"{path}/cancel")["status"] == "cancelled"
    assert "no checkpoint" in post(api, f"{path}/extend", {"total_steps": 1e5}, 409)["message"]
    assert post(api, f"{path}/retry")["status"] == "queued"
    assert [
        api.delete(path).status_code,
        api.get(path).status_code,
        api.delete(path).status_code,
    ] == [204, 404, 404]


@pytest.mark.parametrize(("path", "body", "runs"), [("runs", RUN, 1), ("studies", STUDY, 4)])
def test_one_idempotency_key_makes_one_thing_even_in_a_race(api_on_both, path, body, runs):
    key = {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(4) as pool:
        replies = list(
            pool.map(lambda _: post(api_on_both, path, body, 201, headers=key), range(4))
        )
    assert all(reply == replies[0] for reply in replies)
    assert len(get(api_on_both, "runs")["items"]) == runs
    post(api_on_both, path, body | {"name": "other"}, 409, headers=key)


def test_a_study_is_previewed_grown_cancelled_and_deleted(api_on_both):
    api, path = api_on_both, "studies/a%2Fb c"
    size = {"runs": 4, "new_runs": 4, "total_steps": 4 * 10**6}
    assert post(api, "studies/preview", STUDY).items() >= size.items()
    post(api, "studies", STUDY | {"envs": ["Hopper-v5", "Nowhere-v0"]}, 422)
    assert get(api, "studies")["items"] == []
    first = post(api, "studies", STUDY, 201)
    assert post(api, "studies", STUDY)["added"] == 0
    grown = post(api, f"{path}/runs", {"seeds": 3, "methods": "SAC"})
    assert (grown["added"], grown["run_ids"][:4]) == (5, first["run_ids"])
    assert post(api, f"{path}/cancel")["counts"] == {"cancelled": 9}
    assert post(api, f"{path}/retry")["counts"] == {"cancelled": 9}
    assert post(api, f"{path}/retry?cancelled=true")["counts"] == {"queued": 9}
    assert get(api, path) == get(api, f"studies/{first['id']}")
    assert api.delete(path).status_code == 204
    assert get(api, "runs")["items"] == []


def test_values_that_are_not_finite_are_gaps_and_a_repeat_adds_nothing(api_on_both):
    api, values = api_on_both, [1, NAN, 3, INF, -INF]
    run = add_run(api, "s", "m", values, end=None)
    post(
        api,
        f"runs/{run}/metrics",
        {"eval/return": {"steps": [0, 100, 200, 300, 400], "values": values}},
    )
    expected = {"steps": [0, 100, 200, 300, 400], "values": [1, None, 3, None, None]}
    assert get(api, f"runs/{run}/metrics") == {"eval/return": expected}
    assert get(api, "studies/s/curves")["data"][0]["y"] == expected["values"]
    (row,) = get(api, "studies/s/summary")["rows"]
    assert (row["max_of_mean"], row["mean_of_max"], row["final_mean"]) == (3, 3, 3)


def test_steps_come_back_sorted(api_on_both):
    run = add_run(api_on_both, "s", "m", [3, 1, 2], steps=[30, 10, 20], more={"other": [0, 0, 0]})
    found = get(api_on_both, f"runs/{run}/metrics", name="eval/return")
    assert found == {"eval/return": {"steps": [10, 20, 30], "values": [1, 2, 3]}}


def test_a_spike_survives_thinning_at_every_refresh(api):
    values = [-1000 * (step == 54_321) for step in range(100_000)]
    run = add_run(api, "s", "m", values, steps=range(100_000), end=None)
    for step in range(100_000, 100_003):
        post(api, f"runs/{run}/metrics", {"eval/return": {"steps": [step], "values": [0]}})
        thin = get(api, f"runs/{run}/metrics", max_points=500)["eval/return"]
        assert len(thin["steps"]) <= 500
        assert thin["values"][thin["steps"].index(54_321)] == -1000
        assert -1000 in get(api, "studies/s/curves", max_points=500)["data"][0]["y"]
    assert len(get(api, f"runs/{run}/metrics")["eval/return"]["steps"]) == 100_003


def test_wrong_points_are_refused_whole(api, monkeypatch):
    path = f"runs/{add_run(api, 's', 'm', [], end=None)}"
    one = {"steps": [1], "values": [1]}
    assert (
        "one value for each"
        in post(api, f"{path}/metrics", {"a": one, "b": one | {"values": []}}, 422)["message"]
    )
    assert (
        "limit of 2,500"
        in post(
            api, f"{path}/metrics", {f"m{n}": one for n in range(limits.METRICS_PER_RUN + 1)}, 422
        )["message"]
    )
    monkeypatch.setattr(limits, "POINTS_PER_REQUEST", 1)
    assert (
        "points in a request" in post(api, f"{path}/metrics", {"a": one, "b": one}, 422)["message"]
    )
    assert get(api, f"{path}/metrics") == {}
    assert post(api, f"{path}/finish")["status"] == "succeeded"
    post(api, f"{path}/metrics", {"a": one}, 409)
    post(api, f"runs/{post(api, 'runs', RUN)['id']}/metrics", {"a": one}, 409)


def test_the_catalogue_and_the_gauges(api):
    assert {"Ant-v4", "critlab/RllabAnt-v0"} < {env["id"] for env in get(api, "envs")["items"]}
    assert [preset["name"] for preset in get(api, "presets")["items"]] == [
        "paper",
        "authors",
        "torcs",
    ]
    assert len(get(api, "methods")["items"]) == 14
    post(api, "runs", RUN | {"device": "cuda"})
    gauges = api.get("http://localhost/metrics").text.splitlines()
    expected = [
        'critlab_queue_depth{device="cuda"} 1.0',
        'critlab_runs{status="queued"} 1.0',
        "critlab_workers 0.0",
    ]
    assert set(expected) < set(gauges)
