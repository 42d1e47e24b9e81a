"""Operations on runs that a script trains elsewhere: start, log and finish."""

from collections.abc import Mapping

from sqlalchemy import Connection

from critlab.caller import Caller
from critlab.errors import Conflict
from critlab.schemas.outside import ExternalRun, Finish, OpenedRun
from critlab.schemas.runs import Run
from critlab.series import Series
from critlab.store import arms, external, runs, studies
from critlab.store.runs import RunRecord
from critlab.store.tables import runs as table
from critlab.studies import memory
from critlab.studies.views import run_view


def start(connection: Connection, caller: Caller, run: ExternalRun, lease: float) -> OpenedRun:
    """`lease` holds if the run promises a heartbeat."""
    lease = lease if run.heartbeat else external.SILENT_SECONDS
    study = studies.obtain(connection, run.study, caller.name)
    caller.require_owner(study.owner, f"The study {study.name!r}")
    (arm,) = arms.for_outside_runs(connection, study.id, [(run.method, run.config)])
    earlier = _with_its_seed(connection, study.id, run)
    twins = [row for row in earlier if row.arm_id == arm]
    if run.resume and twins:
        key = twins[-1].id
        row = runs.get(connection, key, lock=True)
        memory.before_retry(connection, [row])
        external.resume(connection, row, run, lease)
    else:
        studies.check_size(sum(studies.counts(connection, [study.id])[study.id].values()) + 1)
        key = external.create(connection, study, arm, run, lease)
    warning = _warning(run, earlier, twins)
    return OpenedRun(**dict(run_view(connection, key)), lease_seconds=lease, warning=warning)


def overtaken(connection: Connection, run: ExternalRun, step: int) -> OpenedRun | None:
    """The run that a job would resume, if that has since got past the job's last step.

    The job is then an earlier attempt, which 0 stands for, and must not replace later points.
    """
    if not (run.resume and (study := studies.find(connection, run.study))):
        return None
    twins = [row for row in _with_its_seed(connection, study.id, run) if row.spec == run.config]
    if not twins or twins[-1].step <= step:
        return None
    found = dict(run_view(connection, twins[-1].id)) | {"attempt": 0}
    return OpenedRun(**found, lease_seconds=external.SILENT_SECONDS)


def _with_its_seed(connection: Connection, study: str, run: ExternalRun) -> list[RunRecord]:
    same = (table.c.method == run.method) & (table.c.env == run.env) & (table.c.seed == run.seed)
    return runs.find(connection, studies.members(study), table.c.external, same)


def _warning(run: ExternalRun, earlier: list[RunRecord], twins: list[RunRecord]) -> str | None:
    what = f"seed {run.seed} of {run.method} on {run.env}"
    if twins and not run.resume:
        fix = "To go on with that one, pass resume=True; otherwise give another seed."
        return f"Run {twins[-1].id} is {what} too, so the study now has that seed twice. {fix}"
    if earlier and not twins and run.resume:
        return f"Run {earlier[-1].id} is {what}, but has another config. So this is a new run."
    return None


def log(connection: Connection, caller: Caller, key: str, points: Mapping[str, Series]) -> None:
    row = _owned_outside_run(connection, caller, key)
    if not external.is_open(row):
        fix = "Start a new run, or go on with this one by `resume`."
        raise Conflict(f"Run {key} has ended as {row.status}.", fix)
    external.report(connection, row, points)


def log_late(
    connection: Connection, caller: Caller, key: str, points: Mapping[str, Series], attempt: int
) -> None:
    """The points that an attempt left on disk. They join its run however that has ended."""
    row = _owned_outside_run(connection, caller, key)
    (external.add_points if attempt == row.attempt else external.fill_gaps)(connection, row, points)


def finish_late(
    connection: Connection, caller: Caller, key: str, end: Finish | None, attempt: int
) -> Run:
    """An attempt that left no `end` was killed. One that has been resumed ends nothing."""
    row = _owned_outside_run(connection, caller, key)
    if attempt == row.attempt and external.is_open(row):
        if end:
            external.end(connection, row, end)
        else:
            external.vanish(connection, row)
    return run_view(connection, key)


def finish(connection: Connection, caller: Caller, key: str, end: Finish) -> Run:
    row = _owned_outside_run(connection, caller, key)
    if external.is_open(row):
        external.end(connection, row, end)
    elif row.status != end.status:
        raise Conflict(f"Run {key} has already ended as {row.status}.")
    return run_view(connection, key)


def _owned_outside_run(connection: Connection, caller: Caller, key: str) -> RunRecord:
    """Its study is not locked, since many runs of one study log at once."""
    row = runs.get(connection, key, lock=True)
    caller.require_owner(row.owner, f"Run {key}")
    if not row.external:
        raise Conflict(f"critlab trains run {key} itself.", "Make a run with POST /runs/external.")
    return row
