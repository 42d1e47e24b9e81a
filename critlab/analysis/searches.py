"""What tuning and grids have found: each method's best settings on each task."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from critlab.analysis.absent import scores_with
from critlab.analysis.evidence import Evidence, Points
from critlab.analysis.groups import Group, grouped, shown, varying
from critlab.analysis.importances import edges
from critlab.analysis.phrases import number
from critlab.analysis.samples import Sample
from critlab.schemas.history import Event
from critlab.schemas.plans import Grid, GridPoint, Trial, Tuning
from critlab.schemas.runs import Run
from critlab.spec.objective import Objective

Trials = Mapping[str, Sequence[Trial]]  # of one search, by task: the same settings on each


class Search(NamedTuple):
    method: str
    budget: int
    trials: Trials
    space: Mapping[str, Mapping[str, Any]]


def merits(trials: Trials, count: int | None = None) -> list[float | None]:
    """Of the first `count` trials: higher is better, and None is for one that has no score.

    Tasks have scales of their own. So across several, a score counts by its place between the
    worst trial and the best on its task.
    """
    tasks = [
        [
            None if t.score is None else t.score * (t.objective or Objective()).direction
            for t in each
        ]
        for each in (on_task[:count] for on_task in trials.values())
    ]
    if len(tasks) == 1:
        return tasks[0]
    places: list[list[float]] = [[] for _ in tasks[0]]
    for task in tasks:
        scores = {index: score for index, score in enumerate(task) if score is not None}
        low, high = min(scores.values(), default=0), max(scores.values(), default=0)
        for index, score in scores.items():
            places[index].append((score - low) / (high - low) if high > low else 0.0)
    return [fmean(each) if len(each) == len(tasks) else None for each in places]


def best_trials(trials: Trials) -> list[int]:
    """The numbers of those that share the best score. The first of them is the winner."""
    scores = {index: score for index, score in enumerate(merits(trials)) if score is not None}
    best = max(scores.values(), default=None)
    return [index for index, score in scores.items() if score == best]


def objective_of(trials: Trials) -> Objective | None:
    """A search goes on by the objective of its first score."""
    scored = (trial for each in trials.values() for trial in each if trial.score is not None)
    return next((trial.objective for trial in scored), None)


def _settings(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={shown(value)}" for name, value in values.items())


def _ties(count: int) -> str:
    """Common where a task's return has a ceiling."""
    return f" That is a tie: it is only the first of {count} with this score." if count > 1 else ""


def _decided_by(objective: Objective | None, viewed: Objective) -> str:
    return f" It was chosen by {objective.phrase}." if objective and objective != viewed else ""


def tuning(search: Search, env: str, own: Objective, viewed: Objective) -> Tuning:
    """`own` is the study's objective, and `viewed` the reader's."""
    trials, tied = search.trials[env], best_trials(search.trials)
    ended = [all(each.ended for each in same) for same in zip(*search.trials.values(), strict=True)]
    best, done = trials[tied[0]] if tied else None, sum(ended) >= search.budget
    objective = objective_of(search.trials) or own
    text = f"{search.method}: {sum(ended)} of {search.budget} trials have ended."
    if best and best.score is not None:
        which = "The best" if done else "The best so far"
        which += f" across {len(search.trials)} tasks" * (len(search.trials) > 1)
        text += f" {which} is {_settings(best.values)}, with {number(best.score)}."
        text += _ties(len(tied)) + edges(best.values, search.space) * (done and len(tied) == 1)
        text += _decided_by(objective, viewed)
    scores = merits(search.trials)
    if failed := sum(over and score is None for over, score in zip(ended, scores, strict=True)):
        text += f" {failed} failed, and rank last." if best else f" {failed} failed."
    if done and not best:
        text += " So there is no winner to train. Mend the cause, and retry the failed runs."
    return Tuning(
        env=env,
        method=search.method,
        trials=sum(ended),
        budget=search.budget,
        best=best.values if best else {},
        score=best and best.score,
        objective=objective,
        history=trials,
        text=text,
    )


def _rivals(groups: Iterable[Group]) -> list[list[Group]]:
    found = defaultdict(list)
    for group in (each for each in groups if each.arms_of_method > 1 and not each.included_from):
        found[group.env, group.method, group.external].append(group)
    return list(found.values())


def open_grids(evidence: Evidence) -> list[Grid]:
    """One for each method that has several arms on a task."""
    return [_grid([evidence.sample(group) for group in each]) for each in _rivals(evidence.groups)]


def confirmed(grid: Grid) -> Grid:
    text = f"{grid.text} Its verdicts rest on fresh seeds."
    return grid.model_copy(update={"confirmed": True, "text": text})


def confirmed_grids(
    events: Sequence[Event], runs: Sequence[Run], points: Points, viewed: Objective
) -> list[Grid]:
    """As they were decided. Where no history says so, the arm that went on was the one chosen."""
    found = {
        (grid.env, grid.method): grid.model_copy(
            update={"text": grid.text + _decided_by(grid.objective, viewed)}
        )
        for event in events
        for grid in event.grids
    }
    chosen_on = [
        run.model_copy(update={"stage": "final"})
        for run in runs
        if run.stage == "tune" and run.trial is None and (run.env, run.method) not in found
    ]
    evidence = Evidence(grouped(chosen_on), points, viewed)
    went_on = {(run.arm, run.env) for run in runs if run.stage == "final"}
    for groups in _rivals(evidence.groups):
        if chosen := [group for group in groups if (group.first.arm, group.env) in went_on]:
            grid = _grid([evidence.sample(group) for group in groups], chosen[0])
            found[grid.env, grid.method] = confirmed(grid)
    return list(found.values())


def _grid(samples: Sequence[Sample], chosen: Group | None = None) -> Grid:
    group, objective = samples[0].group, samples[0].objective
    fields = varying([sample.group.settings for sample in samples])
    step = min((each.step or 0 for each in samples if each.finished), default=0)
    points = [
        GridPoint(
            arm=each.group.first.arm,
            values={name: each.group.settings.get(name) for name in fields},
            score=_mean(each if "total_steps" in fields else each.until(step), samples),
        )
        for each in samples
    ]
    scored = [point for point in points if point.score is not None]
    best = max(scored, key=lambda point: objective.direction * (point.score or 0), default=None)
    text = f"None of the {len(points)} arms of {group.method} has a finished seed."
    if chosen:
        best = next(point for point in points if point.arm == chosen.first.arm)
        text = f"Of the {len(points)} arms of {group.method}, {_settings(best.values)} was chosen."
    elif best and best.score is not None:
        top = "best" if objective.goal else "highest"
        so_far = " so far" * any(each.provisional for each in samples)
        text = (
            f"The {top} of the {len(points)} arms of {group.method}{so_far} is "
            f"{_settings(best.values)}, with {number(best.score)}."
        )
        space = {name: {"choices": [point.values[name] for point in points]} for name in fields}
        text += _ties(sum(point.score == best.score for point in points)) or edges(
            best.values, space
        )
    return Grid(
        env=group.env,
        method=group.method,
        best=best.values if best else {},
        score=best and best.score,
        confirmed=False,
        objective=None if chosen else objective,
        arm=best and best.arm,
        outside=group.external,
        points=points,
        text=text,
    )


def _mean(sample: Sample, rivals: Sequence[Sample]) -> float | None:
    if not (sample.finished and sample.seeds):
        return None
    return float(scores_with(sample, rivals, failed=True).mean())
