"""The rules of docs/comparing.md, each with the study that would otherwise mislead."""

import numpy as np
import pytest
from scipy import stats  # noqa: TID251

from critlab.reports import tables
from critlab.series import Series
from critlab.spec.objective import Objective
from tests.analysis import studies
from tests.analysis.studies import MILLION, flat, rising, trained

LOW, HIGH = [1980, 1990, 2000, 2010, 2020], [2980, 2990, 3000, 3010, 3020]
KINDS = pytest.mark.parametrize("kind", [lambda *_, **__: {}, trained], ids=["outside", "trained"])


class Study(studies.Study):
    """These rules hold for every score. The peak of a rising curve is the easiest to check."""

    objective = Objective(score="mean_of_max")


def until(step):
    return MILLION[: step // 5000 + 1]


def finished(kind=lambda method: {}, **fields):
    study = Study().add("TD3", *map(rising, LOW), **kind("TD3"), **fields)
    return study.add("TD3-MC", *map(rising, HIGH), **kind("TD3-MC"), **fields)


@KINDS
def test_two_arms_are_compared_at_the_shorter_horizon(kind):
    study = Study().add("TD3", *(rising(10 * x, until(100_000)) for x in LOW), **kind("TD3", 10**5))
    found = study.add("TD3-MC", *map(rising, HIGH), **kind("TD3-MC")).verdict()
    assert (found.verdict, found.step) == ("worse", 100_000)
    assert (found.score, found.score_baseline) == pytest.approx((300, 2000))
    assert "Up to step 100,000, TD3-MC scores 300.00 and TD3 2,000.00." in found.text
    assert "TD3-MC goes on to step 1,000,000, but counts only to step 100,000" in found.warnings[0]
    labels = [row[1] for row in tables.cells(study.summary())]
    assert labels == ["TD3 (to step 100,000)", "TD3-MC (to step 1,000,000)"]
    aggregate = study.view().aggregate()
    assert [each.iqm.value for each in aggregate.groups] == pytest.approx([1, 0.15])
    assert aggregate.improvements[0].probability.value == 0
    assert "counts only to step 100,000" in aggregate.warnings[0]


@pytest.mark.parametrize(
    ("ends", "horizon", "n"), [([10, 100], 100, 1), ([89, 90, 100, 100, 400], 100, 4)]
)
def test_an_outside_horizon_is_the_upper_median_and_a_short_seed_ends_before_90_percent(
    ends, horizon, n
):
    (row,) = (
        Study()
        .add("m", *(Series.of([0, 80, e], [n, 1, e]) for n, e in enumerate(ends)))
        .summary()
        .rows
    )
    assert (row.step, row.n) == (horizon, n)


def test_a_short_seed_is_named_and_cuts_no_one_short():
    study = finished().add("TD3-MC", rising(3000, until(50_000)), first_seed=5)
    found = study.verdict()
    assert (found.verdict, found.step, found.n, found.difference) == ("better", 10**6, 5, 1000)
    assert found.warnings == [
        "Not counted for TD3-MC: seed 5 ends at step 50,000, short of 1,000,000."
    ]
    assert study.boxes() == {"TD3": LOW, "TD3-MC": HIGH}


def test_a_seed_that_ends_a_little_early_counts_and_cuts_no_one_short():
    study = Study().add("TD3", rising(2000, until(950_000)), *map(rising, LOW[1:]))
    found = study.add("TD3-MC", *map(rising, HIGH)).verdict()
    assert (found.n_baseline, found.score, found.warnings) == (5, 3000, [])


@pytest.mark.parametrize("status", ["queued", "running", "succeeded"])
def test_an_extended_seed_counts_up_to_the_horizon_of_its_arm(status):
    study = Study().add("TD3", rising(1000, until(500_000)), arm="a", **trained("TD3", 500_000))
    study.add("TD3", rising(3000), first_seed=1, arm="a", status=status, **trained())
    (row,) = study.summary().rows
    assert (row.n, row.step, row.mean_of_max, row.partial) == (2, 500_000, 1000, False)
    assert row.warnings[0].startswith("1 of the TD3 seeds went on past step 500,000")


def test_a_command_that_scores_seldom_has_no_short_seeds():
    spec = trained("Mine", command="python t.py {total_steps}", code="a" * 64)
    (row,) = (
        Study().add("Mine", *(rising(x, [0, 700_000]) for x in (999, 1001)), **spec).summary().rows
    )
    assert (row.n, row.step) == (2, 700_000)


@KINDS
def test_an_arm_whose_seeds_all_failed_never_wins(kind):
    study = Study().add("TD3", *map(rising, LOW), **kind("TD3"))
    early = [flat(768 + seed, until(60_000)) for seed in range(5)]
    found = study.add("TD3-MC", *early, status="failed", **kind("TD3-MC")).verdict()
    assert (found.verdict, found.n, found.p_value) == ("inconclusive", 0, None)
    assert "5 of 5 TD3-MC seeds failed" in found.text
    assert found.warnings[0].count("failed at step 60,000") == 5
    assert list(study.boxes()) == ["TD3"]


def test_seeds_that_fail_just_before_the_end_do_not_make_a_winner():
    study = Study().add("TD3", *map(rising, LOW), **trained())
    late = [flat(level, until(995_000)) for level in HIGH]
    found = study.add("TD3-MC", *late, status="failed", **trained("TD3-MC")).verdict()
    assert (found.verdict, found.p_adjusted < 1e-6) == ("inconclusive", True)
    assert "none of its seeds has finished" in found.text
    assert "seed 4 failed at step 995,000" in found.warnings[-1]


@pytest.mark.parametrize(
    ("curve", "fields", "verdict", "said"),
    [
        (
            rising(9000, until(60_000)),
            {"status": "failed"},
            "inconclusive",
            "failed at step 60,000",
        ),
        (rising(3000, until(995_000)), {"status": "failed"}, "inconclusive", "failed at step 995"),
        (None, {"status": "failed"}, "inconclusive", "failed at step 0"),
        (Series.of([0, 5000, 10**6], [0, 9, np.nan]), {}, "inconclusive", "no finite eval/return"),
        (flat(2900, until(60_000)), {"status": "failed"}, "better", "failed at step 60,000"),
        (flat(0, until(60_000)), {"status": "failed", "lost": True}, "better", "was lost"),
        (rising(3000, until(60_000)), {"status": "cancelled"}, "better", "was cancelled"),
    ],
)
@KINDS
def test_a_win_must_hold_with_failed_seeds_at_their_lowest(kind, curve, fields, verdict, said):
    study = finished(kind).add("TD3-MC", curve, first_seed=5, **kind("TD3-MC"), **fields)
    found, mirrored = study.verdict(), study.verdict(baseline="TD3-MC")
    assert (found.verdict, found.p_adjusted < 1e-6) == (verdict, True)
    assert mirrored.verdict == verdict.replace("better", "worse")
    assert ("scored at its worst" in found.text) == (verdict == "inconclusive")
    assert said in found.warnings[0]


def test_outside_runs_that_never_said_they_had_finished_have_scores_but_do_not_win():
    study = Study().add("TD3", *map(rising, LOW))
    found = study.add("TD3-MC", *map(rising, HIGH), status="failed", lost=True).verdict()
    assert (found.verdict, found.difference) == ("inconclusive", 1000)
    assert "none of its seeds has finished" in found.text


def test_a_failure_of_the_loser_takes_nothing_from_the_winner():
    study = finished().add("TD3", rising(10, until(5000)), first_seed=5, status="failed")
    assert study.verdict().verdict == "better"


@pytest.mark.parametrize("score", ["mean_of_max", "final_mean"])
def test_more_evaluations_give_no_higher_score(score):
    rng = np.random.default_rng(0)
    curves = [Series.of(MILLION, rng.normal(1000, 100, len(MILLION))) for _ in range(10)]
    study = Study().add("TD3", *(curve.where(slice(None, None, 10)) for curve in curves))
    found = study.add("TD3-MC", *curves).verdict(score=score)
    assert (found.difference, found.verdict) == (0, "inconclusive")
    assert "TD3-MC was evaluated more often" in found.warnings[0]
    assert [each.iqm.value for each in study.view().aggregate().groups][1:] == [
        study.view().aggregate().groups[0].iqm.value
    ]


def test_the_nearest_evaluation_is_taken_and_none_is_interpolated():
    study = Study().add("TD3", Series.of([0, 48, 100], [0, 0, 0]))
    study.add("TD3-MC", Series.of([0, 20, 40, 60, 80, 100], [0, 99, 7, 50, 99, 1]))
    assert study.verdict().difference == 7


@KINDS
def test_a_new_seed_at_step_0_moves_nothing(kind):
    study = finished(kind).add("SAC", *map(rising, LOW), **kind("SAC"))
    boxes, before, aggregate = study.boxes(), study.verdict(), study.view().aggregate()
    study.add("TD3-MC", flat(0, [0]), first_seed=5, status="running", **kind("TD3-MC"))
    after = study.verdict()
    assert study.boxes() == boxes == {"TD3": LOW, "TD3-MC": HIGH, "SAC": LOW}
    assert (after.verdict, after.p_adjusted, after.n) == ("better", before.p_adjusted, 5)
    assert after.warnings == ["Not counted for TD3-MC: seed 5 has not finished."]
    assert study.view().aggregate().groups == aggregate.groups


def test_seeds_that_are_still_to_come_are_named_together():
    study = finished().add("TD3-MC", *[flat(0, [0])] * 3, first_seed=5, status="running")
    study.add("TD3-MC", rising(3000, until(50_000)), first_seed=8)
    assert study.verdict().warnings == [
        "Not counted for TD3-MC: seed 8 ends at step 50,000, short of 1,000,000; "
        "seeds 5, 6, 7 have not finished."
    ]


def test_an_arm_that_still_trains_cuts_only_its_own_comparisons_and_does_not_win():
    study = finished()
    study.add("TD3+params", *(rising(9 * x, until(x * 100)) for x in LOW), status="running")
    found = {(c.method, c.baseline): c for c in study.summary().comparisons}
    settled, early = found["TD3-MC", "TD3"], found["TD3+params", "TD3"]
    assert (settled.step, settled.provisional, settled.verdict) == (10**6, False, "better")
    assert (early.step, early.provisional, early.verdict) == (195_000, True, "inconclusive")
    assert "TD3+params leads, but none of its seeds has finished" in early.text
    assert study.boxes()["TD3"] == LOW
    assert tables.cells(study.summary())[2][1] == "TD3+params (so far, to step 195,000)"


def on_tasks(count, gain=15):
    study = Study()
    for task in range(count):
        study.add("TD3", *(rising(x + task) for x in LOW), env=f"E{task}")
        study.add("TD3-MC", *(rising(x + task + gain) for x in LOW), env=f"E{task}")
    return study


def test_a_filter_changes_no_p():
    study = on_tasks(4, gain=25)
    whole, part = study.summary(), study.summary(env="E1")
    assert (part.comparisons, part.overall) == (whole.comparisons[1:2], whole.overall)
    assert part.comparisons[0].p_value < 0.05 < part.comparisons[0].p_adjusted


@pytest.mark.parametrize(
    ("values", "expected"), [([0] + [1000] * 6, 1000), (range(101), 95.5), ([7], 7)]
)
def test_the_final_mean_is_of_the_last_ten_in_the_second_half(values, expected):
    (row,) = Study().add("m", Series.of(range(len(values)), values)).summary(score="auc").rows
    assert row.final_mean == expected


def test_the_best_of_a_grid_is_chosen_on_the_same_seeds():
    study = finished().add("TD3-MC", *map(rising, LOW), spec={"lr": 1})
    study.add("SAC", *map(rising, LOW)).add("SAC-MC", *map(rising, HIGH))
    said = ["chosen on the same seeds" in " ".join(c.warnings) for c in study.summary().comparisons]
    assert said == [True, True, False]


def test_tuning_trials_enter_no_comparison():
    study = finished().add("TD3-MC", rising(9000), spec={"lr": 1}, stage="tune")
    assert study.summary() == finished().summary()


def test_small_gains_on_many_tasks_make_an_overall_winner():
    summary = on_tasks(6).summary()
    (overall,) = summary.overall
    assert {each.verdict for each in summary.comparisons} == {"inconclusive"}
    assert (overall.verdict, overall.probability) == ("better", pytest.approx(19 / 25))
    assert overall.text.startswith("TD3-MC is better than TD3 across 6 tasks")
    (improvement,) = on_tasks(6).view().aggregate().improvements
    assert improvement.probability.value == pytest.approx(overall.probability)
    assert on_tasks(1).summary().overall == []


def test_the_overall_p_is_that_of_all_permutations_within_tasks():
    tasks = {"A": ([3, 5, 5], [1, 2, 5, 0]), "B": ([90, 40], [10, 50, 20])}
    study, leads = Study(), []
    for env, (x, y) in tasks.items():
        study.add("TD3", *map(flat, y), env=env).add("TD3-MC", *map(flat, x), env=env)
        exact = stats.permutation_test((x, y), lambda a, b: np.sign(a[:, None] - b).mean())
        leads.append(exact)
    permuted = np.add.outer(*(each.null_distribution for each in leads))
    expected = np.mean(abs(permuted) >= sum(each.statistic for each in leads) - 1e-9)
    assert study.summary().overall[0].p_value == pytest.approx(expected, abs=0.01)


def test_a_task_on_which_every_seed_failed_counts_against_the_overall_winner():
    study = on_tasks(2, gain=100).add("TD3", *map(rising, LOW), env="Hard")
    assert study.summary().overall[0].verdict == "better"
    study.add("TD3-MC", *[flat(-1, until(5000))] * 5, env="Hard", status="failed")
    (overall,) = study.summary().overall
    assert (overall.verdict, overall.envs) == ("inconclusive", ["E0", "E1"])
    assert "5 of its seeds failed" in overall.text
    assert "On Hard: The task is left out, for lack of a score of TD3-MC." in overall.warnings


def test_a_task_that_cannot_be_normalised_is_left_out_of_the_iqm_and_named():
    study = on_tasks(1, gain=2000)
    study.add("TD3", *[flat(0.1)] * 3, env="Flat").add("TD3-MC", *map(flat, HIGH), env="Flat")
    found = study.view(score="final_mean").aggregate()
    assert [each.iqm.value for each in found.groups] == pytest.approx([1, 2])
    assert (found.envs, found.normalisation.endswith("nothing there: Flat.")) == (["E0"], True)
    assert study.view(normalisation="none").aggregate().envs == ["E0", "Flat"]


def test_a_saturated_actor_is_named_with_its_study():
    study = finished().add("TD3", rising(2001), first_seed=5, warnings=["It is saturated."])
    said = ["In 1 of 6 TD3 runs: It is saturated."]
    assert study.verdict().warnings == study.summary().rows[0].warnings == said
