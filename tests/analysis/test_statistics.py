import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats  # noqa: TID251

from critlab.analysis import aggregate, significance
from critlab.analysis.curves import mean_curve, peak_of_mean
from critlab.analysis.health import meta_health, saturation_warnings
from critlab.analysis.smoothing import smoothed, thinned
from critlab.series import Series

X = list(
    np.array([[0.1, 0.5, 0.9], [0.2, 0.6, 1], [0.3, 0.7, 1.1], [0.4, 0.8, 1.2], [0, 0.55, 2]]).T
)
Y = list(
    np.array(
        [[0.1, 0.4, 0.7], [0.15, 0.5, 0.8], [0.2, 0.6, 0.9], [0.05, 0.3, 1], [0.25, 0.45, 0.6]]
    ).T
)


def series(*values):
    return Series.of(range(len(values)), values)


def test_measures_across_tasks():
    iqm = aggregate.estimate(aggregate.iqm, X)
    assert (iqm.value, aggregate.iqm(*Y)) == pytest.approx((0.638889, 0.444444), abs=1e-6)
    assert iqm.interval == pytest.approx((0.572, 0.711), abs=0.01)
    assert aggregate.estimate(aggregate.improvement, X + Y).value == pytest.approx(0.8)
    assert aggregate.profile(X, np.array([0, 0.5, 1])) == pytest.approx([14 / 15, 0.6, 0.2])


@pytest.mark.parametrize("seeds", [2, 3, 5, 40])
def test_the_iqm_and_its_interval_equal_scipys(seeds):
    def iqm(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis=axis)

    rng = np.random.default_rng(1)
    tasks = [rng.normal(task, 1, seeds) for task in (0, 0.5, 1)]
    expected = stats.bootstrap(tasks, iqm, method="percentile", rng=rng).confidence_interval
    found = aggregate.estimate(aggregate.iqm, tasks)
    assert found.value == pytest.approx(iqm(*tasks, axis=-1))
    assert found.interval == pytest.approx(tuple(expected), abs=0.05)


def test_constant_scores_and_one_seed_have_sensible_intervals():
    assert aggregate.estimate(aggregate.iqm, [np.full(5, 1000.0)]).interval == (1000, 1000)
    assert aggregate.estimate(aggregate.iqm, [np.ones(1)]).interval is None


def test_welch_equals_scipys():
    x, y = np.array([3.0, 5, 9, 4]), np.array([1.0, 2, 2.5, 1.5, 7, 0])
    expected, found = stats.ttest_ind(x, y, equal_var=False), significance.welch(x, y)
    assert found.p_value == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_with_no_spread_the_test_is_exact():
    assert significance.welch(np.full(5, 1000.0), np.full(5, 1000.0)).p_value == 1
    assert significance.welch(np.full(5, 1000.0), np.full(5, 10.0)).p_value == 2 / 252


def test_seeds_needed_and_holm():
    assert [significance.seeds_needed(effect) for effect in (1, 0.5, 2, 1e6, 0)] == [
        17,
        64,
        6,
        2,
        None,
    ]
    assert significance.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@given(st.floats(0.05, 1e4))
def test_the_seeds_needed_are_the_fewest_with_the_power(effect):
    def power(n):
        return stats.nct.sf(stats.t.ppf(0.975, 2 * n - 2), 2 * n - 2, effect * (n / 2) ** 0.5)

    n = significance.seeds_needed(effect)
    assert power(n) >= 0.8
    assert n == 2 or power(n - 1) < 0.8


def test_smoothing():
    assert smoothed(series(1000, 0, 0), "ema", 1, 0.99).values == pytest.approx(
        [1000, 497.49, 329.99], abs=0.01
    )
    assert smoothed(series(7.1, 7.1, 7.1), "ema", 1, 0.99).values.tolist() == [7.1] * 3
    window = smoothed(series(2, 4, np.nan, 8), "window", 2, 0).values
    assert window == pytest.approx([2, 3, np.nan, 6], nan_ok=True)


@given(st.lists(st.floats(), min_size=1, max_size=300), st.integers(5, 50))
def test_thinning_keeps_the_ends_the_extremes_and_its_limit(values, limit):
    values = np.array(values)
    kept = thinned(values, limit)
    assert (len(kept) <= limit, kept[0], kept[-1]) == (True, 0, len(values) - 1)
    if len(finite := values[np.isfinite(values)]):
        assert {finite.min(), finite.max()} <= set(values[kept])


@pytest.mark.parametrize(
    ("band", "high"),
    [("std", 2 + (2 / 3) ** 0.5), ("se", 2 + 3**-0.5), ("ci", 4.4841), ("minmax", 3)],
)
def test_bands(band, high):
    assert mean_curve([series(1), series(2), series(3)], band, 10).high == pytest.approx(
        [high], abs=1e-4
    )


def test_seeds_are_interpolated_only_within_their_own_range():
    curve = mean_curve([Series.of([0, 20], [0, 20]), Series.of([10, 30], [0, 0])], "std", 10)
    assert (curve.mean.tolist(), curve.n.tolist()) == ([0, 5, 10, 0], [1, 2, 2, 1])


def test_a_meta_critic_is_inactive_since_it_last_fell_under_the_threshold():
    assert meta_health(series(1, 1e-5, 1e-3, 1e-5, 0)).inactive_since == 3
    assert meta_health(series(1e-5, 1e-3)).active
    assert [meta_health(series(1e25, last)).overwhelming for last in (1, 1e20)] == [False, True]
    assert meta_health(series()) is None


@pytest.mark.parametrize(
    ("values", "spec", "cure"),
    [
        ([0, 0.9, 0.9, 0.9], {"algo": "td3"}, "Set `saturation_penalty`"),
        ([0.9] * 3, {"algo": "ddpg", "saturation_penalty": 0.01}, "Raise `saturation_penalty`"),
        ([0.9] * 3, {"algo": "sac"}, "Raise `alpha`"),
    ],
)
def test_an_actor_that_stays_saturated_gets_its_cure(values, spec, cure):
    (warning,) = saturation_warnings(series(*values), spec)
    assert cure in warning


@pytest.mark.parametrize("values", [[], [0, 0, 0.9], [0.9, 0.9, 0.9, 0.1]])
def test_a_passing_saturation_is_no_warning(values):
    assert saturation_warnings(series(*values), {"algo": "td3"}) == []


@pytest.mark.parametrize("seed", range(5))
def test_seeds_with_their_own_steps_give_the_peak_and_the_curve_of_the_whole_table(seed):
    rng = np.random.default_rng(seed)
    curves = [Series.of(rng.integers(0, 10**6, 300), rng.normal(0, 900, 300)) for _ in range(30)]
    steps = np.unique([step for curve in curves for step in curve.steps])
    table = np.array([np.interp(steps, *curve, np.nan, np.nan) for curve in curves])
    peak = np.nanargmax(table.mean(0))
    expected = (steps[peak], table[:, peak].mean(), table[:, peak].std())
    assert peak_of_mean(curves) == pytest.approx(expected)
    drawn, mean = mean_curve(curves, "std", 100), np.nanmean(table, 0)
    assert drawn.mean == pytest.approx(mean[steps.searchsorted(drawn.x)])
    assert (drawn.mean.min(), drawn.mean.max()) == pytest.approx((mean.min(), mean.max()))


def test_the_peak_of_a_plateau_is_its_first_step():
    assert peak_of_mean([series(*range(500), *[500] * 500)] * 2) == (500, 500, 0)


def test_the_probability_of_improvement_counts_every_pair_of_seeds():
    x, y = (np.random.default_rng(n).integers(0, 5, (50, n)).astype(float) for n in (4, 7))
    expected = (np.sign(x[:, :, None] - y[:, None]).mean((1, 2)) + 1) / 2
    assert aggregate.improvement(x, y) == pytest.approx(expected)
