"""Proposes the trials of one search, with Optuna's TPE, and names the winner.

Optuna stores nothing: each proposal replays the trials so far. With 5 trials at a time, trial 12 is
proposed from the results of trials 0 to 7, and waits for no others. So the search is the same
whichever of them ends first.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from critlab.analysis.searches import Trials, best_trials, merits
from critlab.spec.search import Dimension, Search, options_of, trial_budget

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

RANDOM_TRIALS = 5  # results that TPE waits for, before it models any
_DRAWS = 10  # of each sampler, for settings that have not been tried

Values = dict[str, Any]


def parallel_trials(search: Search) -> int:
    return max(2, search["trials"] // 4)


def tried(trials: Trials) -> list[Values]:
    return [trial.values for trial in next(iter(trials.values()))]


def next_trials(search: Search, trials: Trials) -> list[Values]:
    """The settings of those that can start now."""
    known, count = tried(trials), len(tried(trials))
    waiting = (t.number for each in trials.values() for t in each if not t.ended)
    room = min(waiting, default=count) + parallel_trials(search)
    while len(known) < min(room, trial_budget(search, known)):
        results = merits(trials, max(len(known) + 1 - parallel_trials(search), 0))
        if not (
            new := next((v for v in _candidates(search, known, results) if v not in known), None)
        ):
            break
        known.append(new)
    return known[count:]


def winner(search: Search, trials: Trials) -> Values | None:
    """Once all have ended, and one of them has a score."""
    known = tried(trials)
    ended = all(trial.ended for each in trials.values() for trial in each)
    best = best_trials(trials) if ended and len(known) >= trial_budget(search, known) else []
    return known[best[0]] if best else None


def _candidates(
    search: Search, earlier: Sequence[Values], results: Sequence[float | None]
) -> Iterator[Values]:
    """TPE's proposals; then random ones; then all that a small space holds."""
    import optuna  # slow to load, and most services never tune
    from optuna.trial import TrialState, create_trial

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = search["space"]
    distributions = {field: _distribution(each) for field, each in space.items()}

    def encoded(values: Values) -> Values:
        """A choice may be a list, which Optuna does not take, so it gets the choice's place."""
        choices = {field: space[field].get("choices") for field in values}
        return {k: each.index(values[k]) if each else values[k] for k, each in choices.items()}

    # Seeded by the trial's number alone, so that every method meets the same random trials.
    sampler = optuna.samplers.TPESampler(seed=len(earlier), n_startup_trials=RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for number, values in enumerate(earlier):
        is_known = number < len(results)
        merit = results[number] if is_known else None
        study.add_trial(
            create_trial(
                state=TrialState.COMPLETE if is_known else TrialState.RUNNING,
                value=-math.inf if is_known and merit is None else merit,
                params=encoded(values),
                distributions=distributions,
            )
        )
    at_random = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=len(earlier)))
    for source in [study] * _DRAWS + [at_random] * _DRAWS:
        values = {k: _decoded(v, space[k]) for k, v in source.ask(distributions).params.items()}
        yield values if earlier else values | search["defaults"]
    options = [options_of(each, len(earlier) + 1) for each in space.values()]
    yield from (dict(zip(space, each, strict=True)) for each in itertools.product(*options))


def _distribution(dimension: Dimension) -> "BaseDistribution":
    from optuna import distributions

    if "choices" in dimension:
        return distributions.CategoricalDistribution(range(len(dimension["choices"])))
    low, high, log = dimension["low"], dimension["high"], dimension["log"]
    if isinstance(low, int) and isinstance(high, int):
        return distributions.IntDistribution(low, high, log)
    return distributions.FloatDistribution(low, high, log)


def _decoded(value: float, dimension: Dimension) -> Any:
    """A number gets three digits, or as many more as its range needs, so that it can be copied."""
    if isinstance(value, int):
        return dimension["choices"][value] if "choices" in dimension else value
    low, high = dimension["low"], dimension["high"]
    scale = min(value, high - low) if dimension["log"] else high - low
    return min(max(round(value, 2 - math.floor(math.log10(scale))), low), high)
