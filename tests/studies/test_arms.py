"""A study remembers its arms, and what was deleted from it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from critlab.methods import METHODS, VARIANTS
from tests.helpers import add_group, add_run, get, post
from tests.studies.helpers import STUDY, claim, finish, lengths, runs_of, seeds_by_method, train_all

SHORT = STUDY | {"base": {"total_steps": 100}}


def longer(steps):
    return STUDY | {"base": {"total_steps": steps}}


def test_a_spec_adds_its_own_cells_and_seeds_and_tasks_reach_every_arm(api_on_both):
    api = api_on_both
    post(api, "studies", STUDY | {"methods": ["TD3"]})
    assert post(api, "studies", STUDY | {"methods": ["SAC"], "envs": ["Ant-v5"]})["added"] == 2
    assert post(api, "studies/s/runs", {"seeds": 3})["added"] == 2
    assert post(api, "studies/s/runs/preview", {"envs": "swimmer-v5"})["new_runs"] == 6
    assert len(runs_of(api)) == 6
    grown = post(api, "studies/s/runs", {"envs": "swimmer-v5"})
    assert [(arm["method"], arm["envs"], arm["seeds"]) for arm in grown["arms"]] == [
        ("TD3", ["Hopper-v5", "Swimmer-v5"], [0, 1, 2]),
        ("SAC", ["Ant-v5", "Swimmer-v5"], [0, 1, 2]),
    ]
    assert {run["arm"] for run in runs_of(api)} == {arm["id"] for arm in grown["arms"]}
    assert post(api, "studies/s/runs", {"methods": ["PPO"]})["added"] == 9


@pytest.mark.parametrize(
    ("seeds", "more", "expected"),
    [
        ([42, 123, 456], 5, [0, 1, 42, 123, 456]),
        ([1, 2, 3, 4, 5], 5, [1, 2, 3, 4, 5]),
        ([1, 2, 3], "2", [1, 2, 3]),
        ([1, 2], "[7]", [1, 2, 7]),
        ([1, 2], [2, 7, 7], [1, 2, 7]),
    ],
)
def test_a_count_of_seeds_is_how_many_there_are_in_all(api, seeds, more, expected):
    post(api, "studies", STUDY | {"seeds": seeds})
    post(api, "studies/s/runs", {"seeds": more})
    assert seeds_by_method(api) == {"TD3": expected, "TD3-MC": expected}


def test_an_added_method_gets_the_last_base_and_grid_where_they_apply(api):
    post(api, "studies", SHORT | {"grid": {"meta_lr": [1e-3, 1e-4]}})
    assert post(api, "studies/s/runs", {"methods": "SAC, SAC-MC"})["added"] == 6
    assert lengths(api) == {("queued", 100): 12}


def test_what_was_deleted_comes_back_only_with_a_submitted_spec(api_on_both):
    api = api_on_both
    post(api, "studies", STUDY | {"methods": ["TD3", "TD3-MC", "DDPG", "PPO"]})
    for run in runs_of(api):
        if run["method"] == "DDPG" or (run["method"], run["seed"]) == ("TD3", 0):
            api.delete(f"runs/{run['id']}")
    assert api.delete("studies/s/arms/ppo").status_code == 204
    grown = post(api, "studies/s/runs", {"methods": ["SAC", "PPO"], "seeds": 3})
    assert seeds_by_method(api) == {"TD3": [1, 2], "TD3-MC": [0, 1, 2], "SAC": [0, 1, 2]}
    assert [arm["method"] for arm in grown["arms"]] == ["TD3", "TD3-MC", "SAC"]
    assert "PPO was removed" in grown["notices"][0]
    assert post(api, "studies", STUDY | {"methods": ["TD3", "PPO"]})["added"] == 3


def test_an_arm_is_removed_by_its_id_or_by_a_label_that_is_its_alone(api):
    arms = post(api, "studies", STUDY | {"grid": {"meta_lr": [1e-3, 1e-4]}})["arms"]
    add_group(api, "s", "a/b", [1, 2])
    refused = api.delete("studies/s/arms/TD3-MC")
    assert (refused.status_code, arms[2]["id"] in refused.text) == (422, True)
    assert api.delete("studies/s/arms/nothing").status_code == 404
    for name in (arms[1]["id"], "a/b"):
        assert api.delete(f"studies/s/arms/{name}").status_code == 204
    assert [arm["id"] for arm in get(api, "studies/s")["arms"]] == [arms[0]["id"], arms[2]["id"]]
    assert len(runs_of(api)) == 4


@pytest.mark.parametrize("name", ["variant", "algo", "preset"])
def test_any_word_of_an_outside_config_sets_an_arm_apart(api, name):
    for seed, size in enumerate(["small", "large", "small"]):
        add_run(api, "s", "m", [1], seed, config={name: size, "seed": seed})
    assert [arm["seeds"] for arm in get(api, "studies/s")["arms"]] == [[0, 2], [1]]


def test_a_later_release_may_add_a_setting_and_improve_a_default(api, monkeypatch):
    post(api, "studies", STUDY)
    for old in (METHODS["TD3"], METHODS["TD3-MC"]):
        changes = {**old.changes, 3: {"epochs": 5, "tau": 0.5}}
        new = replace(old, settings={**old.settings, "epochs": 1}, changes=changes)
        monkeypatch.setitem(METHODS, old.label, new)
        monkeypatch.setitem(VARIANTS["td3"], old.variant, new)
    monkeypatch.setattr("critlab.store.studies.EDITION", 3)
    assert post(api, "studies", STUDY)["added"] == 0
    assert len(post(api, "studies", STUDY | {"seeds": 3})["arms"]) == 2
    post(api, "studies", STUDY | {"name": "new"})
    settings = [(runs_of(api, s)[-1]["spec"][k]) for s in ("s", "new") for k in ("epochs", "tau")]
    assert settings == [1, 0.005, 5, 0.5]


def test_an_extended_run_stays_in_its_arm_and_counts_for_a_longer_spec(api_on_both):
    api = api_on_both
    post(api, "studies", longer(100) | {"methods": ["TD3"]})
    train_all(api)
    post(api, f"runs/{runs_of(api)[0]['id']}/extend", {"total_steps": 200})
    train_all(api)
    again = post(api, "studies", longer(100) | {"methods": ["TD3"]})
    assert (again["added"], again["arms"][0]["total_steps"]) == (0, 100)
    preview = post(api, "studies/preview", longer(200) | {"methods": ["TD3"]})
    assert (preview["new_runs"], preview["extended_runs"], preview["total_steps"]) == (0, 1, 100)
    (arm,) = post(api, "studies", longer(200) | {"methods": ["TD3"]})["arms"]
    assert arm["total_steps"] == 200
    assert lengths(api) == {("succeeded", 200): 1, ("queued", 200): 1}


def test_an_arms_steps_are_those_of_its_longest_task(api):
    envs = [{"env": "Pendulum-v1", "name": f"P{n}", "total_steps": n} for n in (300, 200)]
    spec = {"name": "s", "methods": ["TD3"], "envs": envs, "base": {"learning_starts": 10}}
    assert [arm["total_steps"] for arm in post(api, "studies", spec)["arms"]] == [300]


def test_two_lengths_that_were_submitted_as_such_are_two_arms(api):
    assert len(post(api, "studies", STUDY | {"grid": {"total_steps": [100, 200]}})["arms"]) == 4
    assert [post(api, "studies", longer(steps))["added"] for steps in (200, 300)] == [0, 4]


def test_a_study_is_extended_whatever_its_runs_are_doing(api_on_both):
    api = api_on_both
    post(api, "studies", SHORT)
    finish(api, claim(api))
    finish(api, claim(api), score=None)
    training = claim(api)
    assert "already has 100" in post(api, "studies/s/extend", {"total_steps": 100}, 422)["message"]
    extended = post(api, "studies/s/extend", {"total_steps": "2e2"})
    assert (extended["extended"], "1 of the runs had failed" in extended["notices"][0]) == (4, True)
    finish(api, training)
    assert post(api, "studies", SHORT | {"seeds": 3})["added"] == 2
    assert lengths(api) == {("queued", 200): 5, ("failed", 200): 1}
    assert not get(api, "studies/s")["finished"]
    train_all(api)
    assert get(api, "studies/s")["finished"]


def test_a_study_whose_checkpoints_are_gone_is_not_extended_at_all(api):
    service = api.app.state.service
    post(api, "studies", SHORT)
    service.settings = service.settings.model_copy(update={"keep_checkpoints": False})
    finish(api, claim(api))
    assert "no checkpoint" in post(api, "studies/s/extend", {"total_steps": 200}, 409)["message"]
    assert lengths(api) == {("succeeded", 100): 1, ("queued", 100): 3}


def test_requests_that_race_queue_each_run_once(api_on_both):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: post(api_on_both, "studies", STUDY), range(4)))
    assert sorted(reply["added"] for reply in replies) == [0, 0, 0, 4]


@pytest.mark.parametrize("more", [{"seeds": 10_000}, {"envs": ["CartPole-v1"]}, {"methods": "X"}])
def test_a_wrong_addition_changes_nothing(api, more):
    before = post(api, "studies", STUDY)
    post(api, "studies/s/runs", {"envs": ["Ant-v5"]} | more, 422)
    assert get(api, "studies/s").items() <= before.items()
