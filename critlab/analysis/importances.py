"""The shape of a search: which settings mattered, and whether the best lies at a range's edge."""

import functools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from critlab.analysis.phrases import listed

ENOUGH_TRIALS = 10
EDGE = 0.05  # of a range, on its own scale

Values = Mapping[str, Any]


def is_numeric(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def edges(best: Values, space: Mapping[str, Mapping[str, Any]]) -> str:
    """A sentence, if a better setting may lie outside the space. Of two choices, neither counts."""
    found = []
    for name, dimension in space.items():
        ends = dimension.get("choices") or [dimension["low"], dimension["high"]]
        if not is_numeric([*ends, best.get(name)]) or ("choices" in dimension and len({*ends}) < 3):
            continue
        scale = math.log if dimension.get("log") else float
        low, high, value = scale(min(ends)), scale(max(ends)), scale(best[name])
        reach = 0 if "choices" in dimension else EDGE * (high - low)
        found += [f"the low end of {name}"] * (value <= low + reach)
        found += [f"the high end of {name}"] * (value >= high - reach)
    return f" It lies at {listed(found)}, so a better one may lie beyond." if found else ""


def importances(
    trials: Sequence[tuple[Values, float]], logarithmic: Sequence[str]
) -> dict[str, float]:
    """Optuna's, which sum to 1, from settings and their merits. It takes enough to tell."""
    merits = {merit for _, merit in trials}
    if len(trials) < ENOUGH_TRIALS or len(trials[0][0]) < 2 or len(merits) < 2:
        return {}
    return _importances(json.dumps(trials), tuple(logarithmic))


@functools.lru_cache(maxsize=64)
def _importances(written: str, logarithmic: tuple[str, ...]) -> dict[str, float]:
    import optuna  # slow to load, and most services never tune
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    trials = json.loads(written)
    columns = {name: [values[name] for values, _ in trials] for name in trials[0][0]}
    space: dict[str, BaseDistribution] = {}
    for name, column in columns.items():
        if is_numeric(column):
            space[name] = FloatDistribution(min(column), max(column), log=name in logarithmic)
        else:
            columns[name] = [json.dumps(value) for value in column]
            space[name] = CategoricalDistribution(sorted(set(columns[name])))
    study = optuna.create_study(direction="maximize")
    for index, (_, merit) in enumerate(trials):
        params = {name: column[index] for name, column in columns.items()}
        study.add_trial(optuna.trial.create_trial(value=merit, params=params, distributions=space))
    # A quarter of the trials count as good, since a tenth of so few would be one.
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    found = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(share) for name, share in found.items()}
