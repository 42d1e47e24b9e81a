"""What tuning and grids have found: each method's best settings on each task."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from critlab.analysis.evidence import Sample, gather
from critlab.analysis.groups import grouped, shown, varying
from critlab.analysis.verdicts import number
from critlab.schemas.common import ACTIVE
from critlab.schemas.comparisons import Score
from critlab.schemas.plans import Grid, GridPoint, Trial, Tuning
from critlab.schemas.runs import Run
from critlab.series import Series


class Search(NamedTuple):
    env: str
    method: str
    budget: int
    trials: list[Trial]


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={shown(value)}" for name, value in values.items())


def _ties(best: float, rivals: Sequence[Trial | GridPoint]) -> str:
    """Common where a task's return has a ceiling."""
    tied = sum(rival.score == best for rival in rivals)
    return f" That is a tie: it is only the first of {tied} with this score." if tied > 1 else ""


def tuning(search: Search) -> Tuning:
    ended, best = [trial for trial in search.trials if trial.ended], Trial.best(search.trials)
    done = len(ended) == search.budget
    text = f"{search.method}: {len(ended)} of {search.budget} trials have ended."
    if best and best.score is not None:
        which = "The best" if done else "The best so far"
        text += f" {which} is {_listed(best.values)}, with {number(best.score)}."
        text += _ties(best.score, ended)
    if failed := sum(trial.score is None for trial in ended):
        text += f" {failed} failed, and rank last." if best else f" {failed} failed."
    if done and not best:
        text += " So there is no winner to train. Mend the cause, and retry the failed runs."
    return Tuning(
        env=search.env,
        method=search.method,
        trials=len(ended),
        budget=search.budget,
        best=best.values if best else {},
        score=best and best.score,
        history=search.trials,
        text=text,
    )


def selection_samples(
    runs: Sequence[Run], points: Mapping[str, Series], metric: str
) -> list[Sample]:
    """Of the runs on which `confirm` chose, which no longer enter a comparison."""
    chosen_on = (run for run in runs if run.stage == "tune" and run.trial is None)
    groups = grouped(run.model_copy(update={"stage": "final"}) for run in chosen_on)
    return gather(groups, [], points, metric).samples


def grids(samples: Sequence[Sample], score: Score, confirmed: bool = False) -> list[Grid]:
    """One for each method that has several arms on a task."""
    rivals = defaultdict(list)
    for sample in samples:
        if sample.group.arms_of_method > 1:
            rivals[sample.group.env, sample.group.method, sample.group.external].append(sample)
    return [_grid(each, score, confirmed) for each in rivals.values()]


def _grid(samples: Sequence[Sample], score: Score, confirmed: bool) -> Grid:
    env, method = samples[0].group.env, samples[0].group.method
    fields = varying([sample.group.settings for sample in samples])
    floor = min((s.curve.values.min() for each in samples for s in each.seeds), default=0.0)
    points = [
        GridPoint(
            arm=each.group.runs[0].arm,
            values={name: each.group.settings.get(name) for name in fields},
            score=each.scores_with_failures(score, floor).mean() if each.finished else None,
        )
        for each in samples
    ]
    scored = [point for point in points if point.score is not None]
    best = max(scored, key=lambda point: point.score or 0, default=None)
    text = f"None of the {len(points)} arms of {method} has a finished seed."
    if best and best.score is not None:
        training = any(run.status in ACTIVE for each in samples for run in each.group.runs)
        text = (
            f"The best of the {len(points)} arms of {method}{' so far' if training else ''} is "
            f"{_listed(best.values)}, with {number(best.score)}."
        )
        text += _ties(best.score, points)
        text += " Its verdicts rest on fresh seeds." if confirmed else ""
    return Grid(
        env=env,
        method=method,
        best=best.values if best else {},
        score=best and best.score,
        confirmed=confirmed,
        points=points,
        text=text,
    )
