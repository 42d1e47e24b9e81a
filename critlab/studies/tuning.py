"""Scores the trials that have ended, and starts those that the tuning planner proposes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from critlab.analysis.evidence import gather
from critlab.analysis.groups import Group
from critlab.errors import InvalidInput
from critlab.schemas.plans import Trial
from critlab.series import RETURN
from critlab.spec.arms import arm_settings
from critlab.spec.search import FIRST_TRIAL_SEED
from critlab.store import metrics, plans
from critlab.store.arms import ArmRecord
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies.planners import tune
from critlab.studies.planners.grid import NewRun, spec_on
from critlab.studies.views import run_views

Winners = dict[tuple[str, str], dict[str, Any]]  # the settings, by arm and task


def advance(
    connection: Connection,
    study: StudyRecord,
    arms: Sequence[ArmRecord],
    existing: Sequence[RunRecord],
) -> tuple[list[NewRun], Winners]:
    stored = plans.trials_of(connection, study.id)
    runs_of = defaultdict(list)
    for run in existing:
        runs_of[run.arm_id, run.env, run.trial].append(run)
    new: list[NewRun] = []
    winners = {}
    for arm, search in ((arm, arm.search) for arm in arms if arm.search):
        for env in arm.wanted():
            trials = before = stored.get((arm.id, env), [])
            if not tune.winner(search, before):  # once there is one, no retry unseats it
                trials = [_scored(connection, t, runs_of[arm.id, env, t.number]) for t in before]
            while proposed := tune.next_trials(search, trials):
                for trial in proposed:
                    its_runs = _runs_for(arm, env, trial)
                    new += its_runs
                    trials = [*trials, trial.model_copy(update={"ended": not its_runs})]
            plans.save_trials(connection, arm.id, env, [t for t in trials if t not in before])
            if best := tune.winner(search, trials):
                winners[arm.id, env] = best.values
    return sorted(new, key=lambda run: run.trial or 0), winners


def _runs_for(arm: ArmRecord, env: str, trial: Trial) -> list[NewRun]:
    """None, where values that are each allowed do not go together. That trial ranks last."""
    assert arm.search
    length = arm.search["total_steps"] or arm.lengths[0]
    try:
        spec = spec_on(arm, env, trial.values | {"total_steps": length})
    except InvalidInput:
        return []
    seeds = range(FIRST_TRIAL_SEED, FIRST_TRIAL_SEED + arm.search["seeds"])
    return [NewRun(arm, spec | {"seed": seed}, "tune", trial.number) for seed in seeds]


def _scored(connection: Connection, trial: Trial, rows: Sequence[RunRecord]) -> Trial:
    """A score is final. A trial that has none can still get one, if its runs are retried."""
    if trial.score is not None:
        return trial
    ended = all(row.status in ("succeeded", "failed") for row in rows)
    if not ended or not any(row.status == "succeeded" for row in rows):
        return trial.model_copy(update={"ended": ended})
    first = rows[0]
    settings, runs = arm_settings(first.spec, False), run_views(connection, rows)
    group = Group(first.env, first.method, first.method, settings, {}, runs)
    points = metrics.read(connection, [row.id for row in rows], RETURN)
    (sample,) = gather([group], [], points, RETURN).samples
    sound = sample.seeds and not sample.failures
    score = float(sample.scores("final_mean").mean()) if sound else None
    return trial.model_copy(update={"ended": True, "score": score})
