"""Scores the trials that have ended, and starts those that the tuning planner proposes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from critlab.analysis import searches
from critlab.analysis.evidence import Evidence
from critlab.analysis.groups import Group
from critlab.errors import InvalidInput
from critlab.schemas.plans import Trial
from critlab.spec.arms import arm_settings
from critlab.spec.objective import Objective
from critlab.spec.search import trial_seeds
from critlab.store import plans
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies.evidence import points_of
from critlab.studies.objectives import stated, trained_specs
from critlab.studies.planners import tune
from critlab.studies.planners.grid import NewRun, spec_on
from critlab.studies.views import run_views

Winners = dict[tuple[str, str], dict[str, Any]]  # the settings, by arm and task
RunsOf = Mapping[tuple[str | None, str, int | None], list[RunRecord]]  # by arm, task and trial


def advance(
    connection: Connection,
    study: StudyRecord,
    arms: Sequence[ArmRecord],
    existing: Sequence[RunRecord],
) -> tuple[list[NewRun], Winners]:
    stored, own = plans.trials_of(connection, study.id), stated(study).resolved(trained_specs(arms))
    runs_of = defaultdict(list)
    for run in existing:
        runs_of[run.arm_id, run.env, run.trial].append(run)
    new: list[NewRun] = []
    winners: Winners = {}
    for arm, search in ((arm, arm.search) for arm in arms if arm.search):
        for before in plans.searches_of(arm, stored):
            trials = {env: list(each) for env, each in before.items()}
            if not tune.winner(search, before):  # once there is one, no retry unseats it
                trials = _scored(connection, arm, before, runs_of, own)
            while proposed := tune.next_trials(search, trials):
                for values in proposed:
                    for env, each in trials.items():
                        its_runs = _runs_for(arm, env, len(each), values)
                        new += its_runs
                        each.append(Trial(number=len(each), values=values, ended=not its_runs))
            for env, each in trials.items():
                plans.save_trials(
                    connection, arm.id, env, [t for t in each if t not in before[env]]
                )
            if best := tune.winner(search, trials):
                envs = arm.wanted() if search.get("across_tasks") else trials
                winners |= {(arm.id, env): best for env in envs}
    return sorted(new, key=lambda run: run.trial or 0), winners


def _runs_for(arm: ArmRecord, env: str, trial: int, values: dict[str, Any]) -> list[NewRun]:
    """None, where values that are each allowed do not go together. That trial ranks last."""
    assert arm.search
    try:
        spec = spec_on(arm, env, values | {"total_steps": arm.lengths[0]})
    except InvalidInput:
        return []
    spec["total_steps"] = arm.search["total_steps"] or spec["total_steps"]
    return [NewRun(arm, spec | {"seed": seed}, "tune", trial) for seed in trial_seeds(arm.search)]


def _scored(
    connection: Connection, arm: ArmRecord, trials: searches.Trials, runs_of: RunsOf, own: Objective
) -> dict[str, list[Trial]]:
    objective = searches.objective_of(trials)
    return {
        env: [
            _score(connection, trial, runs_of[arm.id, env, trial.number], objective, own)
            for trial in each
        ]
        for env, each in trials.items()
    }


def _score(
    connection: Connection,
    trial: Trial,
    rows: Sequence[RunRecord],
    begun_by: Objective | None,
    own: Objective,
) -> Trial:
    """A score is final. A trial that has none can still get one, if its runs are retried."""
    if trial.score is not None:
        return trial
    ended = all(row.status in ("succeeded", "failed") or row.excluded for row in rows)
    if not ended or not any(row.status == "succeeded" for row in rows):
        return trial.model_copy(update={"ended": ended})
    first, objective = rows[0], begun_by or own
    settings, runs = arm_settings(first.spec, False), run_views(connection, rows)
    group = Group(first.env, first.method, first.method, settings, {}, runs)
    points = points_of(connection, [row.id for row in rows])
    sample = Evidence([group], points, objective).sample(group)
    if not (begun_by or group.has(sample.objective.metric)):
        return trial  # the search waits for an objective that its runs do log
    sound = sample.seeds and not sample.failures
    score = float(sample.scores.mean()) if sound else None
    return trial.model_copy(update={"ended": True, "score": score, "objective": objective})
