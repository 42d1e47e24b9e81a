"""Tuning, settling and confirming, from the request to the verdict. Workers are played."""

import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from critlab.store import studies
from critlab.studies import planning
from tests.helpers import get, post
from tests.studies.helpers import STUDY, claim, finish, runs_of, seeds_by_method, train_all

BASE = STUDY | {"seeds": 3, "base": {"total_steps": 1000}}
RATE = {"actor_lr": {"low": 1e-5, "high": 1e-1, "log": True}}
TUNED = BASE | {"tune": {"trials": 6, "seeds": 2, "total_steps": 100, "space": RATE}}


def plan(api):
    """What the reconcilers of three processes would do, all at once."""
    service = api.app.state.service
    with ThreadPoolExecutor(3) as pool:
        for study in service.read(studies.due_for_planning):
            list(pool.map(planning.advance_if_due, [service.database] * 3, [study] * 3))


def see_through(api, score):
    while not get(api, "studies/s")["finished"]:
        train_all(api, score)
        plan(api)
    return get(api, "studies/s/summary")


def noisy(**gains):
    def score(spec):
        noise = random.Random(f"{spec['seed']} {spec['algo']} {spec['variant']}").gauss(0, 1)
        return 100 + gains.get(spec["variant"], gains.get(spec["algo"], 0)) + noise

    return score


def by_rate(spec):
    if spec["actor_lr"] > 0.01:
        return None
    return noisy(mc=20)(spec) - 10 * abs(math.log10(spec["actor_lr"]) + 4)


def test_a_study_is_tuned_then_settled_on_fresh_seeds(api_on_both):
    api, spec = api_on_both, TUNED | {"settle": {"max_seeds": 9}}
    preview = post(api, "studies/preview", spec)
    assert (preview["new_runs"], preview["most_runs"], preview["total_steps"]) == (30, 42, 8400)
    study = post(api, "studies", spec)
    assert (study["stage"], study["finished"], study["added"]) == ("tune", False, 8)
    assert get(api, "studies/s/_page")["summary"]["comparisons"] == []

    summary, runs = see_through(api, by_rate), runs_of(api)
    trials, final = ([run for run in runs if run["stage"] == s] for s in ("tune", "final"))
    assert set(Counter((run["method"], run["trial"]) for run in trials).values()) == {2}
    assert len({run["arm_label"] for run in trials}) == 12
    assert (len(trials), {run["total_steps"] for run in trials}) == (24, {100})
    assert not {run["seed"] for run in trials} & {run["seed"] for run in final}
    assert any(run["status"] == "failed" for run in trials)
    assert [(each["method"], each["trials"]) for each in summary["tuning"]] == [
        ("TD3", 6),
        ("TD3-MC", 6),
    ]
    for each in summary["tuning"]:
        assert each["history"][0]["values"] == {"actor_lr": 0.001}
        assert each["score"] == max(trial["score"] or 0 for trial in each["history"])
        rates = {run["spec"]["actor_lr"] for run in final if run["method"] == each["method"]}
        assert rates == {each["best"]["actor_lr"]}
    (verdict,) = summary["comparisons"]
    assert (verdict["verdict"], verdict["n"], verdict["looks"]) == ("better", 3, 1)
    assert verdict["warnings"] == []
    assert post(api, "studies", spec)["added"] == 0


def test_settling_spends_only_on_what_is_open_and_freezes_its_verdicts(api):
    methods = ["TD3", "TD3-MC", "TD3+updates"]
    post(api, "studies", BASE | {"methods": methods, "settle": {"max_seeds": 30, "margin": 1.5}})
    summary = see_through(api, noisy(mc=50))
    verdicts = {(c["method"], c["baseline"]): c["verdict"] for c in summary["comparisons"]}
    assert verdicts == {
        ("TD3-MC", "TD3"): "better",
        ("TD3-MC", "TD3+updates"): "better",
        ("TD3+updates", "TD3"): "equivalent",
    }
    used = {method: len(seeds) for method, seeds in seeds_by_method(api).items()}
    assert 3 == used["TD3-MC"] < used["TD3"] == used["TD3+updates"]

    post(api, "studies/s/runs", {"seeds": 30})
    assert see_through(api, noisy(mc=-50))["comparisons"] == summary["comparisons"]
    assert "void" in post(api, "studies", BASE | {"settle": {"max_seeds": 60}}, 409)["message"]
    post(api, "studies/s/extend", {"total_steps": 2000}, 409)
    other = get(api, "studies/s/summary", score="auc")["comparisons"][0]
    assert other["looks"] is None
    refused = api.patch("studies/s", json={"objective": {"score": "auc"}})
    assert (refused.status_code, "taken a look" in refused.text) == (409, True)


def test_nothing_is_concluded_between_looks_and_a_cancel_stops_the_planner(api):
    post(api, "studies", BASE | {"methods": ["TD3", "SAC"], "seeds": 4, "settle": {"max_seeds": 6}})
    for _ in range(7):
        finish(api, attempt := claim(api), noisy(sac=50)(attempt.spec))
    plan(api)
    (waiting,) = get(api, "studies/s/summary")["comparisons"]
    assert (waiting["baseline"], waiting["verdict"], waiting["p_value"]) == (
        "TD3",
        "inconclusive",
        None,
    )
    assert "Look 1 of 2 comes when 4 seeds" in waiting["text"]

    assert post(api, "studies/s/cancel")["finished"]
    plan(api)
    assert "was stopped" in get(api, "studies/s/summary")["comparisons"][0]["text"]
    post(api, "studies/s/retry?cancelled=true")
    (last,) = see_through(api, lambda spec: -500)["comparisons"]
    assert (last["verdict"], last["looks"], last["n"]) == ("inconclusive", 2, 6)
    assert not last["provisional"]


@pytest.mark.parametrize(
    "spec", [TUNED, BASE | {"settle": {"max_seeds": 9}}], ids=["tune", "settle"]
)
def test_a_method_that_always_fails_gets_no_more_runs_until_it_is_retried(api, spec):
    post(api, "studies", spec)
    summary = see_through(api, lambda spec: None if spec["variant"] == "mc" else noisy()(spec))
    assert len(seeds_by_method(api)["TD3-MC"]) == (12 if "tune" in spec else 3)
    assert "etry" in (summary["tuning"] or summary["comparisons"])[-1]["text"]
    post(api, "studies/s/retry")
    (found,) = see_through(api, noisy(mc=50))["comparisons"]
    # A trial is no evidence, but a seed that failed stays a failure.
    assert (found["verdict"], found["n"]) == (
        ("better", 3) if "tune" in spec else ("inconclusive", 9)
    )


def test_a_method_that_no_field_reaches_is_not_tuned_and_the_verdict_says_so(api):
    post(api, "studies", BASE | {"tune": {"trials": 2, "space": {"meta_lr": [1e-3, 1e-4]}}})
    summary = see_through(api, noisy())
    assert [each["method"] for each in summary["tuning"]] == ["TD3-MC"]
    assert "TD3-MC was tuned and TD3 was not" in summary["comparisons"][0]["text"]


def test_the_best_of_a_grid_is_confirmed_on_fresh_seeds_alone(api):
    spec = BASE | {"grid": {"actor_lr": [1e-4, 1e-3, 1e-1]}}
    post(api, "studies", spec)
    assert "still training" in post(api, "studies/s/confirm", status=409)["message"]
    best = [grid["best"] for grid in see_through(api, by_rate)["grids"]]
    assert best == [{"actor_lr": 1e-4}] * 2
    assert post(api, "studies/s/confirm")["added"] == 6
    assert (
        post(api, "studies", spec)["added"],
        post(api, "studies/s/runs", {"seeds": 4})["added"],
    ) == (0, 2)
    summary = see_through(api, by_rate)
    final = {(r["seed"], r["spec"]["actor_lr"]) for r in runs_of(api) if r["stage"] == "final"}
    assert final == {(seed, 1e-4) for seed in (3, 4, 5, 6)}
    (verdict,) = summary["comparisons"]
    assert (verdict["method"], verdict["n"], verdict["warnings"]) == ("TD3-MC", 4, [])
    assert [(grid["best"], grid["confirmed"]) for grid in summary["grids"]] == [(best[0], True)] * 2
    assert len(get(api, "studies/s/_page")["sweeps"]["data"]) == 2
    post(api, "studies/s/confirm", status=409)


def space(**fields):
    return {"tune": {"space": fields}}


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        (space(actor_rl=[1, 2]), "tune.space.actor_rl", "Did you mean 'actor_lr'"),
        (space(tau={"low": 0.5, "high": 0.1}), "tune.space.tau", "not below"),
        (space(tau={"low": 0, "high": 1, "log": True}), "tune.space.tau", "cannot reach zero"),
        (space(tau={"low": 0.1, "hi": 1}), "tune.space.tau.hi", "Did you mean 'high'"),
        (space(tau={"low": 0.1, "high": 2}), "tune.space.tau", "not allowed"),
        (space(tau=[0.1]), "tune.space.tau", "nothing to choose"),
        (space(hidden={"low": 8, "high": 64}), "tune.space.hidden", "list of choices"),
        (space(epochs=[1, 2]), "tune.space.epochs", "none of the study's methods"),
        (space(**{"config.x": [1, 2]}), "tune.space.config.x", "none of the study's methods"),
        (space(eval_every=[1, 2]), "tune.space.eval_every", "measured"),
        (space(tau=[0.1, 0.2]) | {"grid": {"tau": [0.1]}}, "tune.space.tau", "grid varies"),
        (space(**RATE) | {"seeds": [10**6 + 1]}, "seeds", "Tuning uses"),
        ({"tune": {"trials": 500, "seeds": 20, "space": RATE}}, None, "limit of 10,000"),
        ({"settle": {"max_seeds": 2}}, "settle.max_seeds", "first batch"),
        ({"settle": {"margin": 0}}, "settle.margin", "not allowed"),
        ({"settle": {}, "seeds": 1}, "seeds", "two seeds a side"),
        ({"settle": {}, "methods": ["TD3"]}, "settle", "no comparison"),
    ],
)
def test_a_wrong_space_or_an_impossible_plan_is_refused_by_name(api, changes, field, words):
    error = post(api, "studies", BASE | changes, 422)
    assert (error["problems"][0]["field"], words in error["message"]) == (field, True), error
    assert get(api, "studies")["items"] == []
