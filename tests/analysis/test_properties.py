"""What must hold of any study."""

import numpy as np
import pytest

from critlab.reports.plotly import figures
from critlab.series import Series
from tests.analysis.studies import Study

SEEDS = pytest.mark.parametrize("seed", range(12))
MIRRORED = {"better": "worse", "worse": "better", "inconclusive": "inconclusive"}


def awkward_arm(study, rng, method):
    """On three tasks, with its own length and schedule, and seeds that fail, stop or train on."""
    gain, every, length = rng.choice([0, 8]), rng.choice([5, 10, 25]), rng.choice([500, 1000])
    for env in "ABC":
        for seed in range(rng.integers(4, 8)):
            status = rng.choice(["succeeded"] * 12 + ["failed", "cancelled", "running"])
            end = length if status == "succeeded" and rng.random() < 0.9 else rng.integers(length)
            steps = np.arange(0, end + 1, every)
            curve = Series.of(steps, rng.normal(gain + steps / 100).round(1))
            study.add(method, curve, env=env, first_seed=seed, status=str(status))


def awkward(seed):
    study, rng = Study(), np.random.default_rng(seed)
    for method in ("X", "X-MC"):
        awkward_arm(study, rng, method)
    return study, rng


def numbers(summary):
    own = [c for c in (*summary.comparisons, *summary.overall) if c.method == "X-MC"]
    found = {
        getattr(c, "env", ""): (getattr(c, "difference", None), c.p_value)
        for c in own
        if c.baseline == "X"
    }
    assert len(found) == 4
    assert all(p is not None for _, p in found.values())
    return found


@SEEDS
def test_swapping_the_sides_mirrors_the_verdict(seed):
    study, _ = awkward(seed)
    one, other = study.summary(), study.summary(baseline="X-MC")
    assert (len(one.comparisons), len(one.overall)) == (3, 1)
    for a, b in zip(one.comparisons, other.comparisons, strict=True):
        assert (a.difference, a.step, a.verdict) == (-b.difference, b.step, MIRRORED[b.verdict])
        assert a.p_adjusted == pytest.approx(b.p_adjusted)
    a, b = one.overall[0], other.overall[0]
    assert (a.p_value, a.verdict) == (b.p_value, MIRRORED[b.verdict])
    assert a.probability == pytest.approx(1 - b.probability)


def test_the_awkward_studies_reach_every_verdict():
    found = [awkward(seed)[0].summary() for seed in range(12)]
    assert {c.verdict for each in found for c in each.comparisons} == set(MIRRORED)


@SEEDS
def test_order_filter_and_a_third_method_change_no_difference(seed):
    study, rng = awkward(seed)
    before = study.summary()
    assert study.summary(env="B").comparisons == before.comparisons[1:2]
    rng.shuffle(study.runs)
    assert numbers(study.summary()) == numbers(before)
    awkward_arm(study, rng, "X+params")
    assert numbers(study.summary()) == numbers(before)


@SEEDS
def test_table_boxes_and_verdict_agree_unless_the_verdict_says_why(seed):
    study, _ = awkward(seed)
    view = study.view()
    rows = {(row.env, row.label): row for row in view.summary().rows}
    boxes = [trace for trace in figures.boxes(view)["data"] if "y" in trace]
    assert len(boxes) == len(rows) == 6
    for box in boxes:
        row = rows[box["meta"]["panel"], box["meta"]["label"]]
        assert (len(box["y"]), box["y"].mean()) == (row.n, row.score)
    for c in view.summary().comparisons:
        tabled = rows[c.env, c.method].score - rows[c.env, c.baseline].score
        assert c.difference == tabled or f"Up to step {c.step:,}" in c.text


@SEEDS
@pytest.mark.parametrize("score", ["mean_of_max", "final_mean", "auc"])
def test_thinning_one_side_of_equal_curves_gives_no_difference(seed, score):
    rng, curves, thinned = np.random.default_rng(seed), [], []
    for _ in range(5):
        steps = np.unique([*rng.integers(0, 10**5, 80), 10**5])
        curves.append(Series.of(steps, rng.normal(size=len(steps))))
        thinned.append(curves[-1].where((rng.random(len(steps)) > seed / 14) | (steps == 10**5)))
    assert Study().add("X", *thinned).add("X-MC", *curves).verdict(score=score).difference == 0


def test_irregular_steps_leave_both_sides_as_many_chances():
    rng, study = np.random.default_rng(0), Study()
    for method, count in (("X", 100), ("X-MC", 110)):
        steps = [[*rng.choice(10**5, count, replace=False), 10**5] for _ in range(5)]
        study.add(method, *(Series.of(each, np.zeros(count + 1)) for each in steps))
    (pair,) = study.view().asked.pairs
    assert {len(seed.curve.steps) for side in pair.sides for seed in side.seeds} == {101}


@pytest.mark.slow
def test_under_6_percent_of_studies_of_equal_methods_name_a_winner():
    rng, steps, winners = np.random.default_rng(0), np.arange(0, 21), []
    for _ in range(1000):
        study = Study()
        for env in "AB":
            for method, every in (("X", 4), ("X-MC", 1)):
                values = rng.normal(size=(5, 1)) + rng.normal(size=(5, len(steps)))
                study.add(method, *(Series(steps[::every], v[::every]) for v in values), env=env)
        summary = study.summary()
        families = (summary.comparisons, summary.overall)
        winners.append([any(c.verdict != "inconclusive" for c in each) for each in families])
    assert all(0.02 < share < 0.06 for share in np.mean(winners, 0)), np.mean(winners, 0)
