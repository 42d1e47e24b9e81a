"""The planners themselves, on simulated scores."""

import math

import numpy as np
import pytest
from scipy import special

from critlab.analysis.sequential import Design, Scores, decide, pocock_level
from critlab.schemas.plans import Trial
from critlab.studies.planners import tune
from tests.studies.simulation import SHAPES, draw, settle_study

SIX_LOOKS = Design(batch=5, max_seeds=30, margin=1.0)


def at_once(design, scores):
    """The verdicts of many studies, worked out with arrays: 1 better, -1 worse, 0.5 equivalent."""
    level, found = design.level(len(scores) - 1), []
    for arm in list(scores)[1:]:
        verdicts = np.zeros(len(scores["0"]))
        for n in design.sizes:
            x, y = scores[arm][:, :n], scores["0"][:, :n]
            gap, a, b = x.mean(1) - y.mean(1), x.var(1, ddof=1) / n, y.var(1, ddof=1) / n
            error, freedom = np.sqrt(a + b), (n - 1) * (a + b) ** 2 / (a**2 + b**2)
            wins = 2 * special.stdtr(freedom, -abs(gap) / error) < level
            close = special.stdtr(freedom, (abs(gap) - (design.margin or 0)) / error) < level
            verdicts = np.where(verdicts, verdicts, np.where(wins, np.sign(gap), close / 2))
        found.append(verdicts)
    return np.transpose(found)


def simulate(design, shape, gains):
    """Enough studies to tell 4.5% from 5%, once the planner agrees on the first of them."""
    scores = draw(shape, np.random.default_rng(0), gains, (20_000, design.max_seeds))
    verdicts, codes = at_once(design, scores), {"better": 1, "worse": -1, "equivalent": 0.5}
    for study in range(40):
        planned, _ = settle_study(design, {arm: each[study] for arm, each in scores.items()})
        assert [codes.get(verdict, 0) for verdict in planned] == list(verdicts[study])
    return verdicts


@pytest.mark.parametrize(("looks", "level"), [(1, 0.05), (2, 0.0294), (5, 0.0158), (20, 0.0075)])
def test_the_levels_are_those_of_pococks_table(looks, level):
    assert pocock_level(tuple(range(1, looks + 1)), 0.05) == pytest.approx(level, abs=6e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_equal_methods_seldom_get_a_winner_and_mostly_are_found_equivalent(shape):
    verdicts = simulate(SIX_LOOKS, shape, [0])
    assert np.mean(abs(verdicts) == 1) < 0.05
    assert np.mean(verdicts == 0.5) > 0.7


@pytest.mark.parametrize("shape", SHAPES)
def test_several_comparisons_share_the_five_percent(shape):
    verdicts = simulate(SIX_LOOKS._replace(margin=None), shape, [0, 0, 0])
    assert 0.02 < verdicts.any(1).mean() < 0.05


@pytest.mark.parametrize("shape", SHAPES)
def test_a_gain_of_one_deviation_is_found(shape):
    assert np.mean(simulate(SIX_LOOKS, shape, [1]) == 1) >= 0.9


def test_no_seed_goes_to_a_comparison_that_is_settled():
    scores = draw("normal", np.random.default_rng(0), [50, 0], 10)
    verdicts, used = settle_study(Design(4, 10, None), scores)
    assert (verdicts, used) == (["better", "inconclusive"], [10, 4, 10])


def test_failed_seeds_stand_against_a_win_and_against_equivalence():
    x, y = np.array([10, 10.1, 10.2]), np.array([5, 5.1, 5.2])
    failed = np.append(x, [0, 0])
    assert decide(Scores(x, y), 0.01, None).verdict == "better"
    assert decide(Scores(x, x), 0.01, 1).verdict == "equivalent"
    for other, margin in ((y, None), (x, 1)):
        outcome = decide(Scores(x, other, [[(failed, other)], []]), 0.01, margin)
        assert (outcome.verdict, outcome.doubted) == ("inconclusive", True)


SEARCH = {
    "trials": 40,
    "seeds": 1,
    "total_steps": None,
    "space": {
        "rate": {"low": 1e-6, "high": 1.0, "log": True},
        "layers": {"choices": [[8], [16, 16], [32]]},
        "delay": {"low": 1, "high": 9, "log": False},
    },
    "defaults": {"rate": 1e-5, "layers": [8], "delay": 2},
}


def objective(values):
    """Best at a rate of 1e-3 with two layers. Large rates diverge."""
    if values["rate"] > 0.05:
        return None
    return -((math.log10(values["rate"]) + 3) ** 2) - (values["layers"] != [16, 16])


def searched(search, first_to_end, objective=objective):
    trials, widest = [], 0
    while not tune.winner(search, {"task": trials}):
        for values in tune.next_trials(search, {"task": trials}):
            trials.append(Trial(number=len(trials), values=values))
        going = [trial for trial in trials if not trial.ended]
        trial, widest = going[first_to_end], max(widest, len(going))
        trial.ended, trial.score = True, objective(trial.values)
    return trials, widest


def test_tuning_finds_a_known_optimum_past_trials_that_diverge():
    trials, widest = searched(SEARCH, 0)
    best = tune.winner(SEARCH, {"task": trials})
    assert (len(trials), widest, trials[0].values) == (40, 10, SEARCH["defaults"])
    assert (best["layers"], 5e-4 < best["rate"] < 2e-3) == ([16, 16], True)
    assert any(trial.score is None for trial in trials)
    assert {type(trial.values["delay"]) for trial in trials} == {int}


def test_the_order_in_which_trials_end_changes_none_of_them():
    short = SEARCH | {"trials": 12}
    assert searched(short, 0) == searched(short, -1)


@pytest.mark.parametrize(
    ("space", "size"),
    [
        ({"k": {"choices": list("abcd")}}, 4),
        ({"k": {"choices": [[1], [2], [1]]}, "n": {"low": 1, "high": 5, "log": True}}, 10),
    ],
)
def test_no_trial_is_repeated_and_a_search_ends_with_its_space(space, size):
    trials, _ = searched(SEARCH | {"space": space, "defaults": {}}, 0, lambda values: 1.0)
    assert len(trials) == len({repr(trial.values) for trial in trials}) == size
