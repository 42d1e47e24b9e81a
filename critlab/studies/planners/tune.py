"""Proposes the trials of one arm on one task, with Optuna's TPE, and names the winner.

Optuna stores nothing: each proposal replays the trials so far. A trial is told only the results of
those at least `parallel_trials` before it, and waits for no others. So that many run side by side,
and the search is the same whichever of them ends first.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from critlab.schemas.plans import Trial
from critlab.spec.search import Dimension, Search

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

RANDOM_TRIALS = 5  # results that TPE waits for, before it models any


def parallel_trials(search: Search) -> int:
    return max(2, search["trials"] // 4)


def next_trials(search: Search, trials: Sequence[Trial]) -> list[Trial]:
    """Those that can start now."""
    ended = next((trial.number for trial in trials if not trial.ended), len(trials))
    known = list(trials)
    for number in range(len(trials), min(ended + parallel_trials(search), search["trials"])):
        known.append(Trial(number=number, values=_propose(search, known)))
    return known[len(trials) :]


def winner(search: Search, trials: Sequence[Trial]) -> Trial | None:
    """Once all have ended, and one of them has a score."""
    if len(trials) < search["trials"] or not all(trial.ended for trial in trials):
        return None
    return Trial.best(trials)


def _propose(search: Search, earlier: Sequence[Trial]) -> dict[str, Any]:
    import optuna  # slow to load, and most services never tune
    from optuna.trial import TrialState, create_trial

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = search["space"]
    distributions = {field: _distribution(each) for field, each in space.items()}

    def encoded(values: dict[str, Any]) -> dict[str, Any]:
        """A choice may be a list, which Optuna does not take, so it gets the choice's place."""
        choices = {field: space[field].get("choices") for field in values}
        return {k: each.index(values[k]) if each else values[k] for k, each in choices.items()}

    # Seeded by the trial's number alone, so that every method meets the same random trials.
    sampler = optuna.samplers.TPESampler(seed=len(earlier), n_startup_trials=RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in earlier:
        is_known = trial.number <= len(earlier) - parallel_trials(search)
        score = -math.inf if trial.score is None else trial.score
        study.add_trial(
            create_trial(
                state=TrialState.COMPLETE if is_known else TrialState.RUNNING,
                value=score if is_known else None,
                params=encoded(trial.values),
                distributions=distributions,
            )
        )
    values = {k: _decoded(v, space[k]) for k, v in study.ask(distributions).params.items()}
    return values if earlier else values | search["defaults"]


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
