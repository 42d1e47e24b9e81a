"""Operations that train runs on to more steps. An extended run stays in its arm."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict, InvalidInput
from critlab.schemas.runs import Run
from critlab.schemas.studies import Submitted
from critlab.spec import RunSpec
from critlab.store import arms, runs, studies
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies import events, memory, tasks
from critlab.studies.permissions import ended_run, owned_study, require_right_to_train
from critlab.studies.views import run_view, study_view
from critlab.wording import plural

Longer = Sequence[tuple[RunRecord, int]]  # runs, each with its new total
Totals = Mapping[tuple[str, str], int]  # by arm and task


def extend_run(connection: Connection, caller: Caller, key: str, total_steps: int) -> Run:
    run = ended_run(connection, caller, key, "extended")
    if run.study_id:
        _check_plan(studies.get(connection, run.study_id))
    if total_steps <= run.spec["total_steps"]:
        cause = f"The run already has {run.total_steps:,} steps."
        raise InvalidInput(cause, "Give more, or retry it to reach that.", field="total_steps")
    if run.checkpoint_step is None:
        raise Conflict(f"Run {run.id} has no checkpoint to go on from.", "Submit a longer run.")
    RunSpec.stored(run.spec | {"total_steps": total_steps})  # its replay buffer must still fit
    _remember(connection, [(run, total_steps)], [run])
    runs.lengthen(connection, run, total_steps, requeue=True)
    studies.watch(connection, run.study_id)
    if run.study_id and run.arm_id and run.stage == "final":
        _note_lengths(connection, run.study_id, {(run.arm_id, run.env): total_steps})
    return run_view(connection, run.id)


def extend_study(connection: Connection, caller: Caller, key: str, total_steps: int) -> Submitted:
    """All of its runs that are shorter, or none."""
    study = owned_study(connection, caller, key)
    existing = runs.of_study(connection, study.id)
    trained = [run for run in existing if not run.external and run.stage == "final"]
    if not trained:
        raise Conflict("This study has no runs that critlab could train on.")
    totals = {(run.arm_id, run.env): total_steps for run in trained if run.arm_id}
    if not (longer := short_runs(trained, totals)):
        cause = f"Every run already has {min(r.spec['total_steps'] for r in trained):,} steps."
        raise InvalidInput(cause, "Give more.", field="total_steps")
    notices = lengthen(connection, caller, longer)
    if outside := sum(run.external for run in existing):
        notices.append(f"{outside} of its runs were trained outside critlab, and stay as they are.")
    view = dict(study_view(connection, study.id))
    return Submitted(**view, added=0, extended=len(longer), notices=notices)


def short_runs(existing: Sequence[RunRecord], totals: Totals) -> Longer:
    """The runs that are shorter than the total of their arm on their task."""
    final = ((r, totals.get((r.arm_id or "", r.env))) for r in existing if r.stage == "final")
    return [(run, total) for run, total in final if total and run.spec["total_steps"] < total]


def lengthen(connection: Connection, caller: Caller, longer: Longer) -> list[str]:
    """Extend runs of one study. Returns what the caller should know."""
    if not longer:
        return []
    require_right_to_train(caller, [run for run, _ in longer])
    study = studies.get(connection, str(longer[0][0].study_id))
    _check_plan(study)
    done = [run for run, _ in longer if run.status == "succeeded"]
    if stuck := [run for run in done if run.checkpoint_step is None]:
        cause = (
            f"{len(stuck)} of the runs have no checkpoint to go on from, such as {stuck[0].method} "
            f"on {stuck[0].env}, seed {stuck[0].seed}."
        )
        fix = "Checkpoints that were dropped do not come back, so submit a longer study."
        raise Conflict(cause, fix)
    for run, total in {(run.arm_id, run.env): (run, total) for run, total in longer}.values():
        RunSpec.stored(run.spec | {"total_steps": total})  # its replay buffer must still fit
    _remember(connection, longer, [run for run, _ in longer if run.status != "failed"])
    for run, total in longer:
        runs.lengthen(connection, run, total, requeue=run.status != "failed")
    studies.watch(connection, study.id)
    totals = {(run.arm_id, run.env): total for run, total in longer if run.arm_id}
    _note_lengths(connection, study.id, totals)
    failed = sum(run.status == "failed" for run, _ in longer)
    return [f"{failed} of the runs had failed. They go on only if retried."] if failed else []


def _check_plan(study: StudyRecord) -> None:
    if study.settle:
        cause = "This study settles its comparisons, and those verdicts hold for one length only."
        raise Conflict(cause, "Submit the longer study under a new name.")
    if study.planning:
        raise Conflict("This study is still being tuned.", "Extend it once it has finished.")


def _remember(connection: Connection, longer: Longer, requeued: Sequence[RunRecord]) -> None:
    final = [run for run, _ in longer if run.study_id and run.stage == "final"]
    if not final:
        return
    study, total = str(final[0].study_id), max(total for _, total in longer)
    memory.before_retry(connection, requeued)
    changed = {(str(run.arm_id), run.env): run.method for run in final}
    text = f"Extended {plural(len(final), 'run')} to {total:,} steps."
    event = events.grown("extended", text, runs.of_study(connection, study), changed)
    memory.record(connection, study, event)


def _note_lengths(connection: Connection, study: str, totals: Totals) -> None:
    """A spec with the new total now finds these arms. New seeds get it once all the others have."""
    asked: dict[str, dict[str, int]] = defaultdict(dict)
    shortest: dict[str | None, dict[str, int]] = defaultdict(dict)
    for (key, env), total in totals.items():
        asked[key][env] = total
    for run in runs.of_study(connection, study):
        if run.total_steps and run.stage == "final" and run.status not in ("failed", "cancelled"):
            on_tasks = shortest[run.arm_id]
            on_tasks[run.env] = min(run.total_steps, on_tasks.get(run.env, run.total_steps))
    before = arms.of_study(connection, study)
    after = [tasks.after_extension(a, asked[a.id], shortest[a.id]) for a in before if a.id in asked]
    arms.save(connection, before, after)
