"""A study has one question, and everything goes by it."""

import io
import zipfile

import numpy as np
import pytest

from critlab.series import Series
from critlab.spec.objective import Objective
from tests.helpers import add_run, get, post
from tests.studies.helpers import claim, patch, report, runs_of, seeds_by_method, verdict
from tests.studies.test_plans import BASE, noisy, plan, see_through
from tests.test_frozen_plans import upgraded  # noqa: F401

LONG = BASE | {"base": {"total_steps": 10_000}}
COST = {"metric": "eval/cost", "goal": "minimize"}
NOISE = (-0.2, -0.1, 0.05, 0.1, 0.3)


def add_curves(api, method, curve, metric=None, noise=1.0):
    for seed, luck in enumerate(NOISE):
        values = np.asarray(curve(seed) if callable(curve) else curve) + noise * luck
        add_run(
            api,
            "s",
            method,
            [0] * len(values) if metric else values,
            seed,
            more=metric and {metric: values},
        )


def train(api, curves):
    """Until the planners have nothing more."""
    while not get(api, "studies/s")["finished"]:
        while attempt := claim(api):
            report(api, attempt, curves(attempt.spec), "succeeded")
        plan(api)
    return get(api, "studies/s/summary")


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ({}, 6),
        ({"score": "auc"}, (10 * 9.5 + 10 * 5 + 20 * 4 + 10 * 7 + 10 * 4 + 20 * 5) / 80),
        ({"score": "mean_of_max"}, 9),
        ({"score": "mean_of_max", "goal": "minimize"}, 1),
        ({"score": "steps_to", "threshold": 7}, 80),
        ({"score": "steps_to", "threshold": 1}, 0),
        ({"score": "steps_to", "threshold": 9.5}, None),
        ({"score": "steps_to", "threshold": 7, "goal": "minimize"}, 20),
    ],
)
def test_each_score_is_as_defined(objective, expected):
    curve = Series.of([0, 10, 20, 40, 50, 60, 80], [10, 9, 1, 7, 7, 1, 9])
    assert Objective(**objective).score_of(curve) == pytest.approx(expected)


def test_noise_does_not_make_a_worse_method_better(api):
    rng = np.random.default_rng(0)
    add_curves(api, "X", lambda _: rng.normal(1000, 200 / 10**0.5, 200))
    add_curves(api, "X-MC", lambda _: rng.normal(850, 200, 200))
    by_peak = verdict(api, score="mean_of_max")
    assert (verdict(api)["verdict"], by_peak["verdict"]) == ("worse", "incomparable")
    assert (by_peak["difference"] > 0, "evaluated alike" in by_peak["text"]) == (True, True)


@pytest.mark.parametrize("curve", [[0, 900, 0, 0, 0], [900, 50, 50, 50, 50]])
def test_a_collapse_and_a_peak_at_step_0_are_worse(api, curve):
    add_curves(api, "X", [0, 100, 100, 100, 100])
    add_curves(api, "X-MC", curve)
    assert verdict(api)["verdict"] == "worse"
    assert verdict(api, score="mean_of_max")["verdict"] != "better"


def test_the_peak_is_tested_where_both_sides_are_evaluated_alike(api):
    post(api, "studies", LONG | {"seeds": 5, "objective": {"score": "mean_of_max"}})
    spike = {"mc": [0, 900, 0, 0], "vanilla": [0, 100, 100, 100]}
    summary = train(api, lambda s: {"eval/return": [x + s["seed"] for x in spike[s["variant"]]]})
    assert summary["comparisons"][0]["verdict"] == "better"


def test_a_cost_is_judged_by_its_goal_on_every_route(api):
    add_curves(api, "X", [60, 10, 10], "cost")
    add_curves(api, "X-MC", [60, 50, 50], "cost")
    assert verdict(api, metric="cost")["verdict"] == "higher"
    page = get(api, "studies/s/_page", metric="cost")["summary"]
    assert page["comparisons"] == [verdict(api, metric="cost")]
    assert verdict(api, metric="cost", goal="minimize")["verdict"] == "worse"
    for format in ("markdown", "csv", "latex", "latex-wide", "html", "text", "svg"):
        exported = api.get("studies/s/export", params={"format": format, "metric": "cost"}).text
        assert "which was not the study" in exported, format

    study = patch(api, "studies/s", objective={"metric": "cost", "goal": "Minimise"})
    summary = get(api, "studies/s/summary")
    assert summary["objective"] == study["objective"]
    assert (summary["comparisons"][0]["verdict"], summary["ranking"][0]["leader"]) == ("worse", "X")
    assert summary["comparisons"][0]["difference"] == pytest.approx(40)
    found = get(api, "studies/s/aggregate")
    assert [each["iqm"]["value"] for each in found["groups"]] == pytest.approx([1, 0.2], abs=0.01)
    assert found["improvements"][0]["probability"]["value"] == 0
    assert "changed after the study had scores" in summary["notes"][0]
    with zipfile.ZipFile(io.BytesIO(api.get("studies/s/export?format=bundle").content)) as bundle:
        methods = bundle.read("README.md").decode().partition("## Results")[0]
    assert "changed after the study had scores" in methods


def test_learning_sooner_is_a_question_of_its_own(api):
    for method, solved in (("X", 10), ("X-MC", 2)):
        add_curves(api, method, np.arange(21) >= solved, "eval/success_rate", noise=0)
    patch(api, "studies/s", objective={"metric": "eval/success_rate"})
    assert verdict(api)["difference"] == 0
    assert verdict(api, score="auc")["verdict"] == "better"
    sooner = verdict(api, score="steps_to", threshold=0.9)
    assert (sooner["verdict"], sooner["score"], sooner["score_baseline"]) == ("better", 200, 1000)
    assert (
        get(api, "studies/s/boxes", score="steps_to", threshold=0.9)["data"][1]["y"] == [1000] * 5
    )
    assert verdict(api, score="steps_to", threshold=2)["verdict"] == "incomparable"
    add_run(api, "s", "X", [0] * 21, seed=9, more={"eval/success_rate": [0] * 21})
    never = verdict(api, score="steps_to", threshold=0.9)
    assert "1 of 6 X seeds never reach 0.9, and count as step 2,000." in never["text"]


def test_a_curve_that_starts_late_gains_no_area(api):
    for seed, luck in enumerate(NOISE):
        add_run(api, "s", "X", np.arange(11) + luck, seed, steps=range(0, 1001, 100))
        add_run(api, "s", "X-MC", np.arange(10, 21) / 2 + luck, seed, steps=range(500, 1001, 50))
    assert verdict(api, score="auc")["difference"] == pytest.approx(0)


@pytest.mark.parametrize(
    ("objective", "field", "words"),
    [
        ({"score": "peak"}, "objective.score", "The scores are final_mean, auc"),
        ({"score": "steps_to"}, "objective.threshold", "Give one"),
        ({"threshold": 3}, "objective.threshold", "has no threshold"),
        ({"metric": "eval/cost"}, "objective.goal", "maximize or minimize"),
        ({"metric": "cost_return"}, "objective.goal", "maximize or minimize"),
        ({"goal": "up"}, "objective.goal", "maximize"),
        ({"metrik": "x"}, "objective.metrik", "Did you mean 'metric'"),
    ],
)
def test_a_wrong_objective_is_refused_by_name(api, objective, field, words):
    error = post(api, "studies", LONG | {"objective": objective}, 422)
    assert (error["problems"][0]["field"], words in error["message"]) == (field, True), error
    post(api, "studies", LONG)
    assert words in patch(api, "studies/s", 422, objective=objective)["message"]
    assert get(api, "studies/s")["objective"]["score"] == "final_mean"


def test_settling_goes_by_the_objective(api):
    """Both touch the ceiling, and only one stays there."""
    post(api, "studies", LONG | {"settle": {"max_seeds": 9, "margin": 50}})
    ends = {"mc": 10, "vanilla": 990}
    summary = train(
        api, lambda s: {"eval/return": [0, 1000] + [ends[s["variant"]] + s["seed"]] * 3}
    )
    assert summary["comparisons"][0]["verdict"] == "worse"


def test_settling_can_minimise(api):
    post(api, "studies", LONG | {"settle": {"max_seeds": 9}, "objective": COST})
    costs = {"mc": 10, "vanilla": 50}
    (found,) = train(api, lambda s: {"eval/cost": [99, costs[s["variant"]] + s["seed"]]})[
        "comparisons"
    ]
    assert (found["verdict"], found["looks"], found["objective"]["goal"]) == (
        "better",
        1,
        "minimize",
    )
    assert found["interval"][0] < found["difference"] == -40 < found["interval"][1] < 0


def test_tuning_takes_the_lowest_regret_and_small_seeds(trusting):
    method = {"method": "m", "command": "t {seed} {config.k}", "score": "eval/regret"}
    spec = LONG | {"methods": [method], "tune": {"trials": 9, "space": {"config.k": [3, 1, 4, 2]}}}
    assert "eval/regret" in post(trusting, "studies", spec, 422)["message"]
    spec["objective"] = {"goal": "minimize"}
    assert post(trusting, "studies/preview", spec)["new_runs"] == 4 * 2 + 3
    post(trusting, "studies", spec)
    (found,) = train(trusting, lambda s: {"eval/return": [9, s["config"]["k"]]})["tuning"]
    assert (found["best"], found["trials"], found["budget"]) == ({"config.k": 1}, 4, 4)
    assert max(run["seed"] for run in runs_of(trusting)) < 2**31

    patch(trusting, "studies/s", objective={"goal": "maximize"})
    post(trusting, "studies/s/runs", {"seeds": 4})
    assert {run["spec"]["config"]["k"] for run in runs_of(trusting) if run["stage"] == "final"} == {
        1
    }
    assert "where lower is better" in get(trusting, "studies/s/summary")["tuning"][0]["text"]


def test_tuning_across_tasks_gives_one_setting_whatever_their_scales(api):
    scores = {"Hopper-v5": {0.1: 1000, 0.2: 900, 0.3: 0}, "Ant-v5": {0.1: 0, 0.2: 0.9, 0.3: 1}}
    scores["Reacher-v5"] = scores["Ant-v5"]
    tune = {"seeds": 1, "space": {"tau": [0.1, 0.2, 0.3]}, "across_tasks": True}
    post(api, "studies", LONG | {"methods": ["TD3"], "envs": list(scores)[:2], "tune": tune})
    summary = train(api, lambda s: {"eval/return": [0, scores[s["env"]][s["tau"]]]})
    assert [each["best"] for each in summary["tuning"]] == [{"tau": 0.2}] * 2
    assert post(api, "studies/s/runs", {"envs": ["Reacher-v5"]})["added"] == 3
    assert {run["spec"]["tau"] for run in runs_of(api) if run["stage"] == "final"} == {0.2}


def test_a_metric_that_no_run_logs_is_said_at_once_and_tuning_waits_for_another(api):
    tune = {"trials": 4, "seeds": 1, "space": {"tau": [0.1, 0.2, 0.3, 0.4]}}
    wrong = {"metric": "eval/costs", "goal": "minimize"}
    post(api, "studies", LONG | {"methods": ["TD3"], "tune": tune, "objective": wrong})
    report(api, claim(api), {"eval/cost": [1, 1], "eval/return": [0, 1]}, "succeeded")
    (note,) = get(api, "studies/s/summary")["notes"]
    assert note.startswith("No run logs eval/costs")
    assert "eval/cost and eval/return" in note
    train(api, lambda spec: {"eval/cost": [1, spec["tau"]]})
    assert len(runs_of(api)) == 2
    patch(api, "studies/s", objective=COST)
    assert train(api, lambda spec: {"eval/cost": [1, spec["tau"]]})["tuning"][0]["trials"] == 4


def test_a_confirmed_grid_stays_decided_and_a_second_trains_only_what_is_new(api_on_both):
    api = api_on_both

    def curves(spec):
        """0.1 ends highest, and 0.2 has the highest peak."""
        shape = [0, 50, 100, 100] if spec["tau"] == 0.1 else [0, 500, 10, 10]
        return {"eval/return": [x + noisy()(spec) for x in shape]}

    post(api, "studies", LONG | {"grid": {"tau": [0.1, 0.2]}})
    train(api, curves)
    preview = post(api, "studies/s/confirm/preview")
    assert (preview["new_runs"], len(runs_of(api))) == (6, 12)
    assert all("tau=0.1" in notice for notice in preview["notices"])
    post(api, "studies/s/confirm")
    before = train(api, curves)
    patch(api, "studies/s", objective={"score": "mean_of_max"})
    for grid in get(api, "studies/s/summary")["grids"]:
        assert (grid["best"], grid["objective"]["score"]) == ({"tau": 0.1}, "final_mean")
        assert "chosen by the final mean" in grid["text"]

    patch(api, "studies/s", objective=None)
    post(api, "studies/s/runs", {"methods": ["SAC"]})
    train(api, curves)
    counts = {method: len(seeds) for method, seeds in seeds_by_method(api).items()}
    assert post(api, "studies/s/confirm")["added"] == 3
    after = train(api, curves)
    assert {m: len(seeds) for m, seeds in seeds_by_method(api).items()} == counts | {"SAC": 9}
    assert after["comparisons"] == before["comparisons"]
    assert [grid["confirmed"] for grid in after["grids"]] == [True] * 3


def test_a_spec_without_an_objective_keeps_the_studys(api):
    post(api, "studies", LONG | {"objective": {"score": "auc"}})
    see_through(api, noisy())
    post(api, "studies", LONG)
    post(api, "studies/s/runs", {"methods": ["SAC"]})
    summary = get(api, "studies/s/summary")
    assert (summary["score"], get(api, "studies/s")["spec"]["objective"]["score"]) == ("auc", "auc")
    assert "objective" not in [each["kind"] for each in summary["history"]]


def test_stored_studies_get_the_new_default_unless_they_have_taken_a_look(upgraded):  # noqa: F811
    settled = get(upgraded, "studies/settled/summary")
    assert (settled["score"], settled["comparisons"][0]["verdict"]) == ("mean_of_max", "better")
    assert "keeps that plan" in settled["notes"][0]
    for name in ("own", "tuned", "confirmed", "scored", "not begun"):
        summary = get(upgraded, f"studies/{name}/summary")
        assert (summary["score"], summary["history"]) == ("final_mean", [])
    (grid,) = get(upgraded, "studies/confirmed/summary")["grids"]
    assert (grid["confirmed"], grid["best"]) == (True, {"config.spike": 200})
    assert verdict(upgraded, "scored")["verdict"] == "lower"
