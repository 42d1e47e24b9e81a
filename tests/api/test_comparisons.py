import csv
import io
import json
import re

import numpy as np
import pytest

from critlab.cli import results
from critlab.reports import exports
from tests.helpers import AWKWARD, add_group, add_run, get, post, real_logs

PARTS = ["summary", "aggregate", "curves", "boxes", "_page", "_across"]
FORMATS = ["points", "html", "markdown", "csv", "latex", "latex-wide"]


def verdicts(api, **options):
    return {
        (c["method"], c["baseline"]): c
        for c in get(api, "studies/s/summary", **options)["comparisons"]
    }


def summary_without_ids(api, study, **options):
    text = api.get(f"studies/{study}/summary", params=options).raise_for_status().text
    return json.loads(
        re.sub(r'"[a-k][0-9a-f]{11}":"(.*?)"', r'"\1":""', re.sub(r'"arm":"\w+",', "", text))
    )


def test_the_td3_papers_curves_give_its_own_figure(api):
    for seed, path in enumerate(sorted(real_logs("td3-halfcheetah").glob("*.npy"))):
        add_run(api, "s", "TD3", np.load(path), seed, steps=range(0, 1_000_001, 5000))
    (row,) = get(api, "studies/s/summary")["rows"]
    found = [
        row[key]
        for key in ("n", "max_of_mean", "std_at_max", "step_at_max", "mean_of_max", "final_mean")
    ]
    assert found == pytest.approx([10, 9636.95, 859.06, 975_000, 9771.60, 9532.99], abs=0.005)
    box, seeds = get(api, "studies/s/boxes", score="mean_of_max")["data"]
    assert box["q1"] + box["median"] + box["q3"] == pytest.approx(
        [9045.41, 10044.53, 10593.71], abs=0.005
    )
    assert len(seeds["y"]) == 10


def test_the_two_meanings_of_max_average_return_differ(api):
    ids = [
        add_run(api, "s", "m", values, seed) for seed, values in enumerate([[0, 10, 2], [0, 2, 8]])
    ]
    (row,) = get(api, "studies/s/summary")["rows"]
    assert [row[key] for key in ("max_of_mean", "std_at_max", "mean_of_max")] == [6, 4, 9]
    seeds = get(api, "studies/s/boxes", score="mean_of_max")["data"][1]
    assert (seeds["y"], seeds["customdata"]) == ([10, 8], ids)


def test_mc_is_held_against_its_baseline_and_both_controls(api):
    for method, shift in {
        "TD3": 0,
        "TD3-MC": 50,
        "TD3+updates": 49,
        "TD3+params": 99,
        "SAC": 0,
    }.items():
        add_group(api, "s", method, [10 + shift, 12 + shift, 15 + shift])
    found = verdicts(api)
    assert {pair: each["verdict"] for pair, each in found.items()} == {
        ("TD3-MC", "TD3"): "better",
        ("TD3-MC", "TD3+updates"): "inconclusive",
        ("TD3-MC", "TD3+params"): "worse",
        ("TD3+updates", "TD3"): "better",
        ("TD3+params", "TD3"): "better",
    }
    best = found["TD3+params", "TD3"]
    assert (best["p_adjusted"], best["difference"]) == pytest.approx((5 * best["p_value"], 99))
    assert "about 101 seeds a side" in found["TD3-MC", "TD3+updates"]["text"]
    assert {baseline for _, baseline in verdicts(api, baseline="SAC")} == {"SAC"}
    assert "Did you mean 'SAC'" in api.get("studies/s/summary?baseline=sacc").text


def test_each_cell_of_a_grid_meets_its_own_baseline(api):
    grid = {"actor_lr": [1e-3, "3e-4"], "meta_lr": [1e-3, 1e-4]}
    post(
        api,
        "studies",
        {"name": "s", "methods": "TD3, TD3-MC", "envs": "Ant-v5", "seeds": 1, "grid": grid},
    )
    assert ("TD3-MC actor_lr=0.0003 meta_lr=0.0001", "TD3 actor_lr=0.0003") in verdicts(api)
    assert [each["warnings"] for each in verdicts(api).values()] == [[]] * 4


def test_runs_in_progress_are_compared_at_the_step_that_they_share(api):
    for seed in range(2):
        add_run(api, "s", "TD3", [0, 5 + seed, 100], seed)
        add_run(api, "s", "TD3-MC", [0, 7 + seed], seed, end=None)
    found = verdicts(api)["TD3-MC", "TD3"]
    assert (found["provisional"], found["step"], found["difference"]) == (True, 100, 2)
    assert get(api, "studies/s/boxes")["data"][1]["y"] == [52.5, 53]
    assert get(api, "studies/s/aggregate")["improvements"][0]["probability"]["value"] == 1


def test_a_failed_seed_a_repeated_seed_and_an_inactive_meta_critic_are_named(api):
    add_group(api, "s", "TD3", [1, 2])
    add_run(api, "s", "TD3", [0, 2], seed=1)
    add_group(api, "s", "TD3-MC", [3, 4], more={"meta/influence": [0.1, 1e-9]})
    failed = add_run(api, "s", "TD3-MC", [-5], seed=2, end="failed")
    row = get(api, "studies/s/summary")["rows"][1]
    assert (row["n"], row["left_out"]) == (2, {failed: "seed 2 failed at step 0"})
    warnings = " ".join(verdicts(api)["TD3-MC", "TD3"]["warnings"])
    assert all(
        part in warnings for part in ("seed 2 failed", "inactive in 2 of 2", "3 runs of 2 seeds")
    )


def test_a_run_and_its_study_say_that_its_actor_stays_saturated(api):
    sound, stuck = (
        add_run(api, "s", "TD3", [0, 1, 2 + seed], seed, more={"actor/saturation": [share] * 3})
        for seed, share in enumerate([0.01, 0.9])
    )
    (warning,) = get(api, f"runs/{stuck}")["warnings"]
    assert ("saturation_penalty" in warning, get(api, f"runs/{sound}")["warnings"]) == (True, [])
    assert get(api, "studies/s/summary")["rows"][0]["warnings"] == [
        f"In 1 of 2 TD3 runs: {warning}"
    ]


def test_one_seed_whose_critic_has_no_gradient_does_not_hide_the_others_influence(api):
    for seed, value in enumerate([1e25, 1e-6, 1e-7]):
        add_run(api, "s", "TD3-MC", [0], seed, more={"meta/influence": [value]})
    assert get(api, "studies/s/_page")["influence"]["data"][0]["y"] == pytest.approx([1e-3])


def test_where_a_seed_ends_the_curve_is_marked(api):
    add_run(api, "s", "m", [10, 10, 10], 0, steps=[0, 50, 100])
    add_run(api, "s", "m", [0, 0], 1, steps=[0, 50])
    mean, _, mark = get(api, "studies/s/curves")["data"]
    assert (mean["y"], mean["customdata"], mark["x"], mark["text"]) == (
        [5, 5, 10],
        [2, 2, 1],
        [100],
        ["n=1"],
    )


def test_curves_go_against_updates_or_time_and_smoothing_leaves_scores_alone(api):
    add_run(
        api, "s", "m", [1, 2, 9], more={"time/updates": [0, 0, 50], "time/seconds": [0.5, 1, 4]}
    )
    assert get(api, "studies/s/curves", x="time")["data"][0]["x"] == [0.5, 1, 4]
    assert get(api, "studies/s/curves", x="updates")["data"][0]["y"] == [2, 9]
    page = get(api, "studies/s/_page", smoothing="window", window=3)
    assert (page["curves"]["data"][0]["y"][-1], page["summary"]["rows"][0]["mean_of_max"]) == (4, 9)


def test_adding_a_method_changes_no_other_normalised_score(api):
    for env, scale in (("A", 1), ("B", 100)):
        add_group(api, "s", "TD3", [scale, 3 * scale], env=env)
        add_group(api, "s", "TD3-MC", [4 * scale, 4 * scale], env=env)
    before = [group["iqm"] for group in get(api, "studies/s/aggregate")["groups"]]
    add_group(api, "s", "ACE", [900, 950], env="A")
    after = get(api, "studies/s/aggregate")
    assert ([each["value"] for each in before], after["left_out"]) == ([1, 2], ["ACE"])
    assert [group["iqm"] for group in after["groups"]] == before


def test_each_warning_stands_with_its_own_comparison_in_every_export(api):
    for method in ("TD3", "TD3-MC", "SAC", "SAC-MC", "Alone"):
        add_group(api, "s", method, [1, 2])
    for seed, method in enumerate(("TD3-MC", "SAC", "Alone"), 7):
        add_run(api, "s", method, [0], seed)
    lines = api.get("studies/s/export?format=markdown").text.partition("\n\n")[2].splitlines()
    starts = [
        "- Task: No sole leader",
        "- Task: TD3-MC against TD3 is inconclusive",
        "  - Not counted for TD3-MC: seed 7 ends at step 0, short of 100.",
        "- Task: SAC-MC against SAC is inconclusive",
        "  - Not counted for SAC: seed 8 ends",
        "- Task: Not counted for Alone: seed 9 ends",
    ]
    assert [line[: len(start)] for line, start in zip(lines[:6], starts, strict=True)] == starts
    for format in ("html", "csv", "latex", "latex-wide"):
        text = api.get(f"studies/s/export?format={format}").text
        assert [f"seed {seed} ends at step 0" in text for seed in (7, 8, 9)] == [True] * 3


@pytest.mark.parametrize(
    ("values", "figures"),
    [
        (None, ""),
        ([], "verdicts"),
        ([5], "curves boxes verdicts"),
        ([1000, 1000], "curves boxes verdicts"),
        ([None, None], "curves verdicts"),
        ([1e308, -1e308], "curves boxes verdicts"),
    ],
)
@pytest.mark.parametrize("seeds", [1, 2])
def test_odd_studies_get_an_answer_from_every_route(api, values, figures, seeds):
    for method in ("TD3", "TD3-MC"):
        for seed in range(seeds):
            run = add_run(api, "s", method, values or [], seed)
            if values is None:
                api.delete(f"runs/{run}")
    for part in PARTS:
        get(api, f"studies/s/{part}", band="ci", smoothing="ema", seeds=True)
    assert all(api.get(f"studies/s/export?format={each}").is_success for each in FORMATS)
    for figure in ("curves", "boxes", "verdicts", "aggregate") if seeds > 1 else ():
        drawn = api.get(f"studies/s/export?format=pdf&figure={figure}")
        assert (drawn.content.startswith(b"%PDF"), "nothing to draw" in drawn.text) == (
            figure in figures,
            figure not in figures,
        ), figure
    found = [each["verdict"] for each in verdicts(api).values()]
    assert found == ([] if values is None else ["inconclusive"])


def test_an_unchanged_study_answers_304_without_reading_a_point(api, monkeypatch):
    run = add_run(api, "s", "m", [1], end=None)
    known = {"If-None-Match": api.get("studies/s/curves").headers["etag"]}
    add_run(api, "other", "m", [1])
    with monkeypatch.context() as patch:
        patch.delattr("critlab.store.metrics.read")
        assert api.get("studies/s/curves", headers=known).status_code == 304
    post(api, f"runs/{run}/metrics", {"eval/return": {"steps": [0], "values": [2]}})
    assert api.get("studies/s/curves", headers=known).json()["data"][0]["y"] == [2]


def test_picked_runs_are_compared_with_their_differences(api):
    ids = [
        post(api, "runs", {"algo": "td3", "env": "Ant-v5", "gamma": gamma})["id"]
        for gamma in (0.9, 0.5)
    ]
    page = get(api, "compare/_page", runs=",".join(ids))
    assert (page["differences"], list(page["styles"])) == (
        ["gamma"],
        ["TD3 gamma=0.9", "TD3 gamma=0.5"],
    )
    assert api.get("compare/summary?runs=gone").status_code == 404


def test_picked_runs_of_several_studies_are_one_group_if_their_settings_are_equal(api):
    ids = [add_run(api, study, "m", [seed], seed) for seed, study in enumerate("ab")]
    assert [row["n"] for row in get(api, "compare/summary", runs=",".join(ids))["rows"]] == [2]


@pytest.mark.slow
def test_an_export_of_120_runs_is_complete_and_imports_back_equal(api):
    generator = np.random.default_rng(0)
    for n in range(120):
        values = [*generator.normal(size=116).tolist(), None]
        end = "failed" if n == 7 else "succeeded"
        add_run(
            api,
            "s",
            AWKWARD[n % 4],
            values,
            n // 24,
            f"E{n % 3}",
            config={"lr": n // 12 % 2 / 10},
            end=end,
        )
    text = api.get("studies/s/export").text
    assert len(text.splitlines()) == 1 + 120 * 117
    assert api.post("imports", data={"study": "copy"}, files={"files": ("s.csv", text)}).is_success
    again = api.get("studies/copy/export").text
    assert [line.partition(",")[2] for line in again.splitlines()] == [
        line.partition(",")[2] for line in text.splitlines()
    ]
    assert summary_without_ids(api, "copy") == summary_without_ids(api, "s")


@pytest.fixture
def awkward(api):
    for name in [*AWKWARD, "</script>é ü ő ą 日本 Я \\ ~ ^ | *"]:
        add_group(api, AWKWARD[0], name, [1, 2], env=name)
        add_run(api, AWKWARD[0], name, [0], 2, name)  # too short, which the exports remark on
    return f"studies/{get(api, 'studies')['items'][0]['id']}"


def test_names_stay_text_in_figures_tables_and_file_names(api, awkward):
    names = {trace["name"] for trace in get(api, f"{awkward}/curves")["data"]}
    assert {"β&lt;b&gt;1&lt;/b&gt; 50%_&amp; …", "&#36;x&#36;"} < names
    table = api.get(f"{awkward}/export?format=csv")
    assert {"'=1+1", 'a,"b"'} < {row["label"] for row in csv.DictReader(io.StringIO(table.text))}
    assert table.headers["content-disposition"].endswith(
        "''%CE%B2%3Cb%3E1%3C_b%3E%2050%25_%26%20%E2%80%A6-table.csv"
    )
    assert r"β\<b\>1\</b\> 50%\_\& …" in api.get(f"{awkward}/export?format=markdown").text
    assert api.get(f"{awkward}/export?format=html").text.count("</script>") == 2


def test_the_light_clients_list_of_formats_is_the_services():
    assert results.Format == exports.Format
