"""An attempt is one worker's lease on a run. A stale attempt changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, update

from critlab.records import (
    RUN_FORMAT,
    Assignment,
    Checkpoint,
    Ended,
    Notice,
    Progress,
    Record,
    Saved,
    Started,
    paths_of,
)
from critlab.series import Series
from critlab.settings import Settings
from critlab.store import metrics
from critlab.store.database import Now, storable
from critlab.store.runs import RunRow, change
from critlab.store.tables import runs

CANCEL_SECONDS = 3  # for a cancelled run to save its checkpoint
LOG_CHARACTERS = 64_000
NOTICES = 30

Values = dict[str, Any]


def servable(envs: Collection[str], has_gpu: bool) -> ColumnElement[bool]:
    queued = (runs.c.status == "queued") & runs.c.env.in_(envs) & (runs.c.format <= RUN_FORMAT)
    return queued if has_gpu else queued & (runs.c.device != "cuda")


def count(connection: Connection, which: ColumnElement[bool], at_most: int) -> int:
    return len(connection.execute(select(runs.c.id).where(which).limit(at_most)).all())


def claim(
    connection: Connection,
    worker: str,
    which: ColumnElement[bool],
    lease_seconds: float,
    pack_sizes: dict[str, int],
) -> list[Assignment]:
    """The oldest run, and the seeds that can join it, up to the pack size for its `device`."""
    free = select(runs).where(which).order_by(runs.c.number).with_for_update(skip_locked=True)
    rows = list(connection.execute(free.limit(1)))
    if not rows:
        return []
    first = rows[0]
    # A run that keeps crashing trains alone, so that it cannot take its pack down with it.
    if pack_sizes[first.device] > 1 and first.crashes < 2:
        alike = free.where(runs.c.pack_key == first.pack_key, runs.c.id != first.id)
        in_step = runs.c.checkpoint_step.is_not_distinct_from(first.checkpoint_step)
        others = alike.where(in_step, runs.c.crashes < 2).limit(pack_sizes[first.device] - 1)
        rows += connection.execute(others)
    change(
        connection,
        runs.c.id.in_([row.id for row in rows]),
        status="running",
        attempt=runs.c.attempt + 1,
        format=RUN_FORMAT,
        worker=worker,
        lease_seconds=lease_seconds,
        lease_until=Now() + lease_seconds,
        cancel_requested_at=None,
        steps_per_second=None,
        started_at=func.coalesce(runs.c.started_at, Now()),
    )
    return [
        Assignment(run=row.id, attempt=row.attempt + 1, spec=row.spec, checkpoints=row.checkpoints)
        for row in rows
    ]


@dataclass(frozen=True)
class Receipt:
    cancel_requested: bool
    ended: bool
    dropped_paths: set[str]  # files that the run no longer needs


def report(
    connection: Connection,
    attempt: Assignment,
    records: Sequence[Record],
    log: str,
    settings: Settings,
) -> Receipt | None:
    """Renew the lease and store what the trainer said. None means that the run is not ours."""
    mine = (runs.c.id == attempt.run) & (runs.c.attempt == attempt.attempt)
    renew = update(runs).where(mine, runs.c.status == "running")
    row = connection.execute(
        renew.values(lease_until=Now() + runs.c.lease_seconds).returning(runs)
    ).first()
    if row is None:
        return None
    before = row._asdict()
    values = before | {"log": (row.log + storable(log))[-LOG_CHARACTERS:]}
    paths = kept_paths(values)
    for record in records:
        values |= _apply(connection, values, record, settings)
        paths |= kept_paths(values)
    if changes := {k: v for k, v in values.items() if isinstance(v, Now) or v != before[k]}:
        change(connection, mine, **changes)
    cancelled = row.cancel_requested_at is not None
    return Receipt(cancelled, values["status"] != "running", paths - kept_paths(values))


def kept_paths(run: Values) -> set[str]:
    return paths_of(map(Checkpoint.model_validate, run["checkpoints"]), run["policies"])


def _apply(connection: Connection, run: Values, record: Record, settings: Settings) -> Values:
    match record:
        case Started(step=step):
            dropped = metrics.drop_after(connection, run["id"], -1 if step is None else step)
            described = {"resolved": record.resolved, "provenance": record.provenance}
            return dropped | described | {"step": step or 0}
        case Progress():
            grouped = defaultdict(list)
            for name, *point in record.points:
                grouped[name].append(point)
            points = {name: Series.of(*zip(*each, strict=True)) for name, each in grouped.items()}
            stored = metrics.write(connection, run["id"], run["metrics"], points)
            return stored | {
                "step": record.step,
                "steps_per_second": record.steps_per_second or None,
            }
        case Saved():
            step = record.checkpoints[-1].step if record.checkpoints else None
            advanced = (step or 0) > (run["checkpoint_step"] or 0)
            saved = record.model_dump(include={"checkpoints", "policies"})
            return saved | {"checkpoint_step": step, "crashes": 0 if advanced else run["crashes"]}
        case Notice():
            return _noticed(run, record.text)
        case Ended():
            return _ended(run, record, settings)


def _noticed(run: Values, text: str) -> Values:
    return {"notices": list(dict.fromkeys([*run["notices"], storable(text)]))[-NOTICES:]}


def _ended(run: Values, end: Ended, settings: Settings) -> Values:
    def finished(status: str, error: str | None = None) -> Values:
        return {"status": status, "error": error and storable(error), "finished_at": Now()}

    if end.outcome == "succeeded" and not settings.keep_checkpoints:
        return finished("succeeded") | {"checkpoints": [], "checkpoint_step": None}
    if end.outcome in ("succeeded", "failed"):
        return finished(end.outcome, end.error)
    if run["cancel_requested_at"] is not None:
        return finished("cancelled")
    if end.outcome == "stopped":
        return {"status": "queued"}
    crashes = run["crashes"] + 1
    if crashes >= settings.max_crashes:
        return finished("failed", f"{end.error} That is crash {crashes} with no new checkpoint.")
    notice = _noticed(run, f"Attempt {run['attempt']} ended at step {run['step']:,}. {end.error}")
    return notice | {"status": "queued", "crashes": crashes}


def _locked(connection: Connection, which: ColumnElement[bool]) -> Sequence[RunRow]:
    query = select(runs).where(runs.c.status == "running", which)
    return connection.execute(query.with_for_update(skip_locked=True)).all()


OVERDUE_CANCEL = runs.c.cancel_requested_at < Now() - CANCEL_SECONDS
EXPIRED = runs.c.lease_until < Now()


def take_back(connection: Connection, which: ColumnElement[bool], settings: Settings) -> None:
    """End these attempts without their workers."""
    for row in _locked(connection, which & ~runs.c.external):
        end = Ended(run=row.id, outcome="crashed", error=f"Worker {row.worker} stopped answering.")
        change(connection, runs.c.id == row.id, **_ended(row._asdict(), end, settings))
