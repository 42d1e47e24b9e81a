"""An attempt is one worker's lease on a run. A stale attempt changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, select, update

from critlab.records import (
    Assignment,
    Building,
    Checkpoint,
    Described,
    Ended,
    Kept,
    Notice,
    Progress,
    Record,
    Saved,
    Started,
    paths_of,
)
from critlab.series import Series
from critlab.settings import Settings
from critlab.store import metrics, pins, run_files
from critlab.store.database import Now, storable
from critlab.store.moves import Move, change_one, move
from critlab.store.tables import runs

CANCEL_SECONDS = 3  # for a cancelled run to save its checkpoint
LONG_CANCEL_SECONDS = 15  # for submitted code to end, or for a checkpoint to start over HTTP
LOG_CHARACTERS = 64_000
NOTICES = 30
WAITING_SECONDS = 10  # before a run whose files cannot be reached is tried again

Values = dict[str, Any]


@dataclass(frozen=True)
class Receipt:
    cancel_requested: bool
    ended: bool
    dropped_paths: set[str]  # files that the run no longer needs


_MINE = (runs.c.id == bindparam("run")) & (runs.c.attempt == bindparam("number_of_attempt"))
_HELD = _MINE & (runs.c.status == "running")
_HELD &= runs.c.holder.is_not_distinct_from(bindparam("token"))
_RENEW = update(runs).where(_HELD).values(lease_until=Now() + runs.c.lease_seconds).returning(runs)


def held(connection: Connection, run: str, attempt: int, holder: str | None) -> Row[Any] | None:
    """The run, if this attempt still has it, and belongs to this worker's token."""
    which = {"run": run, "number_of_attempt": attempt, "token": holder}
    return connection.execute(select(runs).where(_HELD), which).first()


def report(
    connection: Connection,
    attempt: Assignment,
    records: Sequence[Record],
    log: str,
    settings: Settings,
    number: int | None = None,
    holder: str | None = None,
) -> Receipt | None:
    """Renew the lease and store what the trainer said. None means that the run is not ours.

    A report whose `number` has been stored before only renews the lease.
    """
    which = {"run": attempt.run, "number_of_attempt": attempt.attempt, "token": holder}
    if (row := connection.execute(_RENEW, which).first()) is None:
        return None
    cancel_requested = row.cancel_requested_at is not None
    if not (records or log) or (number is not None and number <= row.reported):
        return Receipt(cancel_requested, False, set())
    before = row._asdict()
    values = before | {"log": (row.log + storable(log))[-LOG_CHARACTERS:]}
    dropped: set[str] = set()
    end = None
    for record in records:
        if isinstance(record, Ended):
            end = record
        elif (changes := _apply(connection, values, record, dropped)) is not None:
            values |= changes
        else:
            end = Ended(run=record.run, outcome="stopped")
            break
    if changes := {name: value for name, value in values.items() if value != before[name]}:
        change_one(connection, row.id, changes | {"reported": number or 0})
    if end:
        if end.outcome == "succeeded" and row.total_steps > attempt.spec["total_steps"]:
            end = Ended(run=end.run, outcome="stopped")  # it was extended while it trained
        if end.outcome == "succeeded":
            dropped |= run_files.succeed(connection, row.id)
        dropped |= kept_paths(values)
        values |= _end(connection, values, end, settings)
    return Receipt(cancel_requested, bool(end), dropped and dropped - kept_paths(values))


def put_off_cancel(connection: Connection, run: str) -> None:
    """While its last files are arriving."""
    asked = (runs.c.id == run) & runs.c.cancel_requested_at.is_not(None)
    connection.execute(update(runs).where(asked).values(cancel_requested_at=Now()))


def kept_paths(run: Values) -> set[str]:
    return paths_of(map(Checkpoint.model_validate, run["checkpoints"]), run["policies"])


def published_paths(connection: Connection, run: str) -> set[str] | None:
    """The files that the run keeps, or None if it has been deleted."""
    query = select(runs.c.checkpoints, runs.c.policies).where(runs.c.id == run)
    row = connection.execute(query.with_for_update()).first()
    if row is None:
        return None
    return kept_paths(row._asdict()) | run_files.stored_paths(connection, run)


def _apply(
    connection: Connection,
    run: Values,
    record: Started | Progress | Saved | Kept | Building | Described | Notice,
    dropped: set[str],
) -> Values | None:
    """The changes to the run's row, or None if the attempt must start over.

    Files that the run may no longer need are added to `dropped`.
    """
    match record:
        case Started(step=step):
            changes = metrics.drop_after(connection, run["id"], -1 if step is None else step)
            if text := run_files.start(connection, run["id"], resumed=step is not None):
                changes |= _with_notice(run, text)
            described = {"resolved": record.resolved, "provenance": record.provenance}
            return changes | described | {"step": step or 0}
        case Kept():
            changes, gone = run_files.keep(connection, run, record)
            dropped |= gone
            return changes
        case Building():
            return pins.apply(connection, run, record)
        case Progress():
            for name, step in record.withdrawn.items():
                metrics.drop_after(connection, run["id"], step, name)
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
            dropped |= kept_paths(run)
            step = record.checkpoints[-1].step if record.checkpoints else None
            advanced = (step or 0) > (run["checkpoint_step"] or 0)
            saved = record.model_dump(include={"checkpoints", "policies"})
            saved |= {"checkpoint_step": step, "unmeasured": run["unmeasured"] + 1}
            return saved | {"crashes": 0 if advanced else run["crashes"]}
        case Described():
            resolved = run["resolved"] | record.resolved
            return {"resolved": resolved, "provenance": run["provenance"] | record.provenance}
        case Notice(withdrawn=True):
            return {"notices": [text for text in run["notices"] if text != storable(record.text)]}
        case Notice():
            return _with_notice(run, record.text)


def _with_notice(run: Values, text: str) -> Values:
    return {"notices": list(dict.fromkeys([*run["notices"], storable(text)]))[-NOTICES:]}


def _end(connection: Connection, run: Values, end: Ended, settings: Settings) -> Values:
    how, values = _ending(run, end, settings)
    move(connection, how, runs.c.id == run["id"], building=None, **values)
    return values


def _ending(run: Values, end: Ended, settings: Settings) -> tuple[Move, Values]:
    error = end.error and storable(end.error)
    if end.outcome == "succeeded":
        dropped: Values = {"checkpoints": [], "checkpoint_step": None}
        return Move.SUCCEED, {} if settings.keep_checkpoints else dropped
    if end.outcome in ("failed", "lost"):
        return Move.FAIL, {"error": error, "lost": end.outcome == "lost"}
    if run["cancel_requested_at"] is not None:
        return Move.CANCEL, {}
    if end.outcome == "stopped":
        return Move.HAND_BACK, {}
    if end.outcome == "waiting":
        return Move.HAND_BACK, {"error": error, "lease_until": Now() + WAITING_SECONDS}
    crashes = run["crashes"] + 1
    if crashes >= settings.max_crashes:
        error = f"{error} That is crash {crashes} with no new checkpoint."
        return Move.FAIL, {"error": error, "lost": True}
    notice = _with_notice(run, f"Attempt {run['attempt']} ended at step {run['step']:,}. {error}")
    return Move.HAND_BACK, notice | {"crashes": crashes}


_IS_SLOW_TO_STOP = runs.c.runs_code | runs.c.holder.is_not(None)
_CANCEL_SECONDS = case((_IS_SLOW_TO_STOP, LONG_CANCEL_SECONDS), else_=CANCEL_SECONDS)
OVERDUE_CANCEL = runs.c.cancel_requested_at < Now() - _CANCEL_SECONDS
EXPIRED = runs.c.lease_until < Now()


def take_back(connection: Connection, which: ColumnElement[bool], settings: Settings) -> None:
    """End these attempts without their workers."""
    query = select(runs).where(runs.c.status == "running", which, ~runs.c.external)
    for row in connection.execute(query.with_for_update(skip_locked=True)).all():
        end = Ended(run=row.id, outcome="crashed", error=f"Worker {row.worker} stopped answering.")
        _end(connection, row._asdict(), end, settings)
