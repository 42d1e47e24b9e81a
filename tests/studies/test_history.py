"""A win must hold with all that was seen."""

import io
import zipfile

import numpy as np
import pytest
from sqlalchemy import func, select

from critlab.analysis.absent import persistence
from critlab.store import attempts
from critlab.store.tables import history, runs
from tests.helpers import add_group, add_run, get, post
from tests.studies import hopeful
from tests.studies.helpers import STUDY, claim, patch, report, runs_of, train_all, verdict

SPEC = STUDY | {"seeds": 6, "base": {"total_steps": 10_000}}
BASELINE = [99.5, 100.2, 100.7, 99.8, 100.4, 100.1]
# The first three alone beat the baseline.
METHOD = [110.5, 111.2, 110.1, 70.3, 80.6, 75.2]


def curve(spec, until=4):
    level = (METHOD if spec["variant"] == "mc" else BASELINE)[spec["seed"]]
    return {"eval/return": [level * min(n, 2) / 2 if n <= until else None for n in range(5)]}


def is_bad(spec):
    return spec["variant"] == "mc" and spec["seed"] >= 3


def trained(api, bad_end, until=4):
    """Returns the ids of the three bad seeds."""
    post(api, "studies", SPEC)
    while attempt := claim(api):
        bad = is_bad(attempt.spec)
        report(
            api, attempt, curve(attempt.spec, until if bad else 4), bad_end if bad else "succeeded"
        )
    return [run["id"] for run in runs_of(api) if is_bad(run["spec"])]


def test_a_study_that_ran_once_to_its_end_has_no_history_and_no_notice(api):
    trained(api, "succeeded")
    post(api, "studies", SPEC)
    post(api, "studies/s/retry")
    post(api, "studies/s/cancel")
    summary = get(api, "studies/s/summary")
    assert (summary["history"], len(summary["notes"])) == ([], 1)
    assert (verdict(api)["warnings"], verdict(api)["conditions"]) == ([], [])


def test_deleted_seeds_still_count_until_they_are_excluded(api_on_both):
    api = api_on_both
    bad = trained(api, "succeeded")
    for run in bad:
        api.delete(f"runs/{run}")
    found = verdict(api)
    assert (found["verdict"], found["n"], found["p_adjusted"] < 1e-3) == ("inconclusive", 3, True)
    assert "3 seeds that someone cancelled, deleted or cut short" in found["text"]
    assert verdict(api, score="auc")["verdict"] == "inconclusive"
    assert verdict(api, score="steps_to", threshold=105)["verdict"] == "inconclusive"
    assert get(api, "studies/s/summary")["ranking"][0]["leader"] is None
    entries = get(api, "studies/s/summary")["history"]
    assert entries[0]["text"] == "Deleted seed 3 of TD3-MC on Hopper-v5."
    assert [each["deleted_runs"] for each in entries] == [[run] for run in bad]

    bundle = api.get("studies/s/export?format=bundle").content
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        assert "Deleted seed 3" in archive.read("README.md").decode().partition("## Results")[0]
    api.post("imports", data={"study": "copy"}, files={"files": ("s.zip", bundle)})
    assert verdict(api, "copy") == found

    for run in bad:
        assert patch(api, f"runs/{run}", excluded="bad node")["excluded"] == "bad node"
    assert (verdict(api)["verdict"], verdict(api, "copy")["verdict"]) == ("better", "inconclusive")
    assert "seed 3 is excluded (bad node)" in verdict(api)["warnings"][0]
    for study in ("s", "copy"):
        api.delete(f"studies/{study}")
    assert (
        api.app.state.service.read(lambda c: c.scalar(select(func.count()).select_from(history)))
        == 0
    )
    patch(api, f"runs/{bad[0]}", 404, excluded="gone")


def test_cancelled_seeds_are_scored_where_they_stood(api):
    deleted, *cancelled = trained(api, None, until=2)
    api.delete(f"runs/{deleted}")
    for run in cancelled:
        post(api, f"runs/{run}/cancel")
    service = api.app.state.service
    service.write(attempts.take_back, runs.c.status == "running", service.settings)
    assert (verdict(api)["verdict"], verdict(api)["provisional"]) == ("inconclusive", False)
    assert "each scored where it stood" in verdict(api)["text"]


@pytest.mark.parametrize("then", ["retry", "delete"])
@pytest.mark.parametrize(("end", "expected"), [("failed", "inconclusive"), ("lost", "better")])
def test_a_failure_stays_one_unless_it_was_the_machinerys(api, then, end, expected):
    for run in trained(api, end, until=1):
        post(api, f"runs/{run}/retry") if then == "retry" else api.delete(f"runs/{run}")
    while attempt := claim(api):
        report(
            api,
            attempt,
            {"eval/return": [0, 55, 110, 110, 110 + attempt.spec["seed"]]},
            "succeeded",
        )
    found = verdict(api)
    assert (found["verdict"], found["p_adjusted"] < 1e-3) == (expected, True)
    assert ("3 of its seeds failed" in found["text"]) == (end == "failed")


def test_a_study_that_is_paused_and_resumed_is_as_if_it_had_not_been(api):
    post(api, "studies", SPEC | {"seeds": 3})
    begun = [claim(api) for _ in range(6)]
    for attempt in begun:
        report(api, attempt, curve(attempt.spec, 1))
    post(api, "studies/s/cancel")
    for attempt in begun:
        report(api, attempt, curve(attempt.spec, 1), "stopped")
    post(api, "studies/s/retry?cancelled=true")
    while attempt := claim(api):
        report(api, attempt, curve(attempt.spec), "succeeded")
    assert (verdict(api)["verdict"], verdict(api)["warnings"]) == ("better", [])


def test_an_exclusion_leaves_every_score_and_stands_in_every_export(api):
    bad = trained(api, "succeeded")
    for run in bad:
        patch(api, f"runs/{run}", excluded="node 7 overheated")
    assert (verdict(api)["verdict"], verdict(api)["n"]) == ("better", 3)
    assert get(api, "studies/s/curves")["data"][2]["customdata"] == [3] * 5
    formats = ["points", "html", "text", "markdown", "csv", "latex", "latex-wide"]
    formats += [f"svg&figure={name}" for name in ("curves", "boxes", "verdicts", "aggregate")]
    for format in formats:
        assert "node 7 overheated" in api.get(f"studies/s/export?format={format}").text, format
    for run in bad:
        assert patch(api, f"runs/{run}", excluded="")["excluded"] is None
    assert (verdict(api)["verdict"], verdict(api)["n"]) == ("inconclusive", 6)
    kinds = [each["kind"] for each in get(api, "studies/s/summary")["history"]]
    assert kinds == ["excluded"] * 3 + ["included"] * 3


def test_removing_the_losers_of_a_grid_moves_no_p(api):
    rng = np.random.default_rng(0)
    add_group(api, "s", "X", rng.normal(size=5))
    for rate in range(12):
        add_group(api, "s", "X-MC", rng.normal(2.2 * (rate == 11), size=5), config={"lr": rate})
    best = get(api, "studies/s/summary")["comparisons"][-1]
    assert best["p_value"] < 0.05 < best["p_adjusted"]
    for rate in range(11):
        assert api.delete(f"studies/s/arms/X-MC lr={rate}").is_success
    found = verdict(api)
    assert (found["verdict"], found["p_adjusted"]) == (
        "inconclusive",
        pytest.approx(best["p_adjusted"]),
    )
    assert "has had several arms" in found["warnings"][-1]
    assert get(api, "studies/s/summary")["ranking"][0]["leader"] is None


def test_deleting_the_task_that_is_lost_wins_nothing_overall(api):
    for env, gain in zip("ABCD", (1.9, 2.1, -2.2, -2.3), strict=True):
        add_group(api, "s", "X", np.arange(4) / 3 + ord(env), env=env)
        added = add_group(api, "s", "X-MC", np.arange(4) / 3 + ord(env) + gain, env=env)
        for run in added if gain < 0 else ():
            api.delete(f"runs/{run}")
    (overall,) = get(api, "studies/s/summary")["overall"]
    assert (overall["verdict"], overall["p_adjusted"] < 0.05) == ("inconclusive", True)


def slightly_better(spec):
    """With six seeds a side, p is about 0.02."""
    return [0.1, 1.2, 2.3, 0.6, 1.7, 2.8][spec["seed"]] + 1.6 * (spec["variant"] == "mc")


@pytest.mark.parametrize(("looked", "expected"), [(False, "better"), (True, "inconclusive")])
def test_seeds_added_after_a_result_need_a_smaller_p(api, looked, expected):
    post(api, "studies", SPEC | {"seeds": 3})
    if looked:
        train_all(api, slightly_better)
    post(api, "studies/s/runs", {"seeds": 6})
    train_all(api, slightly_better)
    found = verdict(api)
    assert (found["verdict"], 0.005 < found["p_adjusted"] < 0.05) == (expected, True)
    assert ("another look" in found["text"]) == looked


def test_a_method_that_is_added_later_gets_the_ordinary_test(api):
    post(api, "studies", SPEC | {"methods": ["TD3"]})
    train_all(api, slightly_better)
    post(api, "studies/s/runs", {"methods": ["TD3-MC"]})
    train_all(api, slightly_better)
    assert verdict(api)["verdict"] == "better"
    post(api, "studies/s/extend", {"total_steps": 20_000})
    train_all(api, slightly_better)
    assert "another look" in verdict(api)["text"]


def test_outside_seeds_may_arrive_one_by_one(api):
    for seed in range(6):
        for method, variant in (("X", "vanilla"), ("X-MC", "mc")):
            add_run(
                api, "s", method, [0, slightly_better({"seed": seed, "variant": variant})], seed
            )
    assert (verdict(api)["verdict"], get(api, "studies/s/summary")["history"]) == ("better", [])


def test_picking_the_good_seeds_by_hand_wins_nothing(api):
    bad = trained(api, "succeeded")
    picked = ",".join(run["id"] for run in runs_of(api) if run["id"] not in bad)
    (found,) = get(api, "compare/summary", runs=picked)["comparisons"]
    assert (found["verdict"], "not picked" in found["warnings"][0]) == ("inconclusive", True)


def test_undoing_an_import_leaves_no_trace(api):
    add_group(api, "s", "X", [1.5, 2.5])
    rows = "".join(
        f"X-MC,Task,{seed},{step},{seed + 0.5}\n" for seed in range(3) for step in (0, 100)
    )
    files = {"files": ("runs.csv", f"method,env,seed,step,eval/return\n{rows}")}
    imported = api.post("imports", data={"study": "s"}, files=files).json()
    api.delete(f"runs/{imported['run_ids'][0]}")
    patch(api, f"runs/{imported['run_ids'][1]}", excluded="why not")
    assert len(get(api, "studies/s/summary")["history"]) == 2
    api.delete(f"imports/{imported['id']}")
    assert get(api, "studies/s/summary")["history"] == []


def test_an_old_name_only_reads(api):
    (kept,) = add_group(api, "exp", "X", [5.5])
    patch(api, "studies/exp", name="paper-final")
    assert get(api, "studies/exp")["name"] == "paper-final"
    for refused in (api.delete("studies/exp"), api.post("studies/exp/cancel")):
        assert (refused.status_code, "now named 'paper-final'" in refused.text) == (409, True)
    assert "a new one" in post(api, "studies/preview", STUDY | {"name": "exp"})["notices"][0]
    add_run(api, "exp", "X", [0, 1], resume=True)
    assert api.delete("studies/exp").is_success
    assert get(api, "studies/paper-final")["run_ids"] == [kept]
    assert get(api, f"runs/{kept}/metrics")["eval/return"]["values"] == [0, 5.5]


@pytest.mark.slow
def test_a_hopeful_researcher_wins_under_5_percent_of_studies_of_equal_methods():
    rng = np.random.default_rng(0)
    assert 0 < np.mean([hopeful.ends_in_a_win(rng) for _ in range(300)]) < 0.05


@pytest.mark.slow
def test_a_true_gain_is_still_found_with_seeds_cancelled_at_random():
    """The benchmark has enough studies to tell it from 70%. These allow two standard errors."""
    rng = np.random.default_rng(0)
    assert np.mean([hopeful.finds_a_gain(rng) for _ in range(500)]) >= 0.66


@pytest.mark.parametrize(
    ("ends", "lasting"), [(range(6), 1), ([3, 1, 5, 0, 4, 2], 0.73), (range(6, 0, -1), 0.5)]
)
def test_a_stopped_seeds_distance_lasts_as_far_as_the_others_allow(ends, lasting):
    with np.errstate(divide="ignore"):
        assert persistence(np.arange(6), np.array(ends)) == pytest.approx(lasting, abs=0.01)
