"""What a study says of itself before and while it runs, and the shape of its search."""

import pytest

from critlab.analysis.importances import edges
from tests.helpers import add_run, get, post
from tests.lab.test_estimates import ONE, add_worker, train_to
from tests.studies.helpers import STUDY, claim, finish, patch, runs_of, train_all
from tests.studies.test_objective import train
from tests.studies.test_plans import plan

TUNED = STUDY | {
    "methods": ["TD3"],
    "tune": {"trials": 3, "seeds": 1, "space": {"tau": [0.1, 0.2, 0.3]}},
}


def test_the_preview_says_that_a_submit_joins_a_study_and_what_it_changes(api):
    assert post(api, "studies/preview", STUDY)["notices"] == []
    post(api, "studies", STUDY)
    patch(api, "studies/s", archived=True)
    (said,) = post(api, "studies/preview", STUDY | {"priority": 5, "settle": {}})["notices"]
    assert "joins the archived study 's', which has 4 runs" in said
    assert ("from 0 to 5" in said, "starts to settle" in said) == (True, True)


def test_a_study_far_back_in_the_queue_has_its_place_and_counts_the_wait(api):
    add_worker(api, slots=1)
    post(api, "studies", ONE | {"name": "done"})
    train_to(api, claim(api), 5000)
    alone = post(api, "studies", ONE | {"name": "long", "seeds": list(range(1, 20))})
    assert (alone["queue_position"], alone["seconds_left"]) == (None, pytest.approx(19 * 41))
    last = post(api, "studies", ONE | {"seeds": [20], "priority": -1})
    assert (last["queue_position"], last["seconds_left"]) == (20, pytest.approx(20 * 41))


def test_a_cancelled_trial_pauses_its_study_until_it_is_resumed(api):
    post(api, "studies", TUNED)
    post(api, f"runs/{runs_of(api)[0]['id']}/cancel")
    train_all(api, lambda spec: spec["tau"])
    plan(api)
    study = get(api, "studies/s")
    assert (study["finished"], "--cancelled" in study["paused"]) == (False, True)
    post(api, "studies/s/retry?cancelled=true")
    train(api, lambda spec: {"eval/return": [0, spec["tau"]]})
    study = get(api, "studies/s")
    assert (study["finished"], study["paused"]) == (True, None)
    assert "the high end of tau" in get(api, "studies/s/summary")["tuning"][0]["text"]


def test_a_run_of_a_settling_study_is_not_extended(api):
    post(api, "studies", STUDY | {"settle": {}})
    finish(api, attempt := claim(api))
    refusal = post(api, f"runs/{attempt.run}/extend", {"total_steps": 2e6}, 409)
    assert "one length only" in refusal["message"]


def test_a_deleted_seed_that_is_asked_for_again_says_how_to_get_it(api):
    post(api, "studies", STUDY)
    api.delete(f"runs/{runs_of(api)[0]['id']}")
    answer = post(api, "studies/s/runs", {"seeds": [0]})
    assert (answer["added"], "Submit a spec with it" in answer["notices"][0]) == (0, True)


@pytest.mark.parametrize(
    ("best", "dimension", "said"),
    [
        (1.1e-5, {"low": 1e-5, "high": 1e-2, "log": True}, "the low end of x"),
        (1e-4, {"low": 1e-5, "high": 1e-2, "log": True}, None),
        (1e-4, {"low": 1e-5, "high": 1e-2}, "the low end of x"),
        (256, {"choices": [64, 256, 128]}, "the high end of x"),
        (256, {"choices": [64, 256]}, None),
        ("c", {"choices": ["a", "b", "c"]}, None),
    ],
)
def test_the_edge_of_a_range_is_on_its_own_scale(best, dimension, said):
    found = edges({"x": best}, {"x": dimension})
    assert said in found if said else not found


def test_a_grid_shows_a_line_for_each_arm_and_which_setting_matters(api):
    for lr in (1, 2, 3, 4):
        for noise in (1, 2, 3, 4):
            score = 10 - 3 * abs(lr - 2) + (noise * lr % 4) / 10
            add_run(api, "s", "m", [0, score], config={"lr": lr, "noise": noise})
    (shape,) = get(api, "studies/s/_page")["parallels"]
    assert len(shape["figure"]["data"]) == 16
    assert shape["importances"]["lr"] > 0.8 > 0.2 > shape["importances"]["noise"]


def test_the_page_goes_on_without_what_is_gone_and_an_export_does_not(api):
    for method in ("X", "X-MC"):
        add_run(api, "s", method, [0, 1], more={"system/cpu": [1, 2]})
    stale = {"baseline": "renamed", "include": "deleted", "env": "Other"}
    page = get(api, "studies/s/_page", **stale)
    assert all(name in page["dropped"][0] for name in stale.values())
    assert (page["kept"]["baseline"], page["metrics"]) == (None, ["eval/return"])
    assert api.get("studies/s/summary", params=stale).status_code == 404


def test_an_exported_figure_has_the_range_that_was_zoomed_to(api):
    add_run(api, "s", "X", range(11))
    whole, zoomed = (
        api.get("studies/s/export", params={"format": "svg", "zoom_curves": zoom}).text
        for zoom in ("", "x_200_300")
    )
    assert [">240<" in each for each in (whole, zoomed)] == [False, True]
    report = api.get("studies/s/export", params={"format": "html", "zoom_curves": "x_200_300"})
    assert '"range":[200.0,300.0]' in report.text.replace(" ", "")
