"""Writes a study's history. Every operation that could bend a verdict reports here before it acts.

The caller holds the study's lock, and the runs that it passes are all of that study.
"""

from collections.abc import Sequence

from sqlalchemy import Connection

from critlab.schemas.common import ACTIVE
from critlab.schemas.history import Event, PastSeed
from critlab.store import history, metrics, runs, studies
from critlab.store.runs import RunRecord
from critlab.studies import events
from critlab.studies.objectives import objective_of
from critlab.studies.views import arm_views


def record(connection: Connection, study: str | None, event: Event | None) -> None:
    if study and event:
        history.add(connection, study, event)


def before_retry(connection: Connection, rows: Sequence[RunRecord]) -> None:
    """Of runs that go back to training. Those that had succeeded just go on."""
    if ended := [row for row in events.compared(rows) if row.status in ("failed", "cancelled")]:
        record(connection, ended[0].study_id, events.retried(_past(connection, ended, "retried")))


def before_delete(
    connection: Connection, rows: Sequence[RunRecord], arm: str | None = None
) -> None:
    if gone := events.compared(rows):
        seeds, look = _past(connection, gone, "deleted"), _look(connection, gone)
        record(connection, gone[0].study_id, events.deleted(seeds, look, arm))


def before_cancel(connection: Connection, rows: Sequence[RunRecord]) -> None:
    if active := [row for row in events.compared(rows) if row.status in ACTIVE]:
        seeds = _past(connection, active, "cancelled", with_marks=False)
        record(connection, active[0].study_id, events.cancelled(seeds, _look(connection, active)))


def note_exclusion(connection: Connection, row: RunRecord, reason: str | None) -> None:
    (seed,) = _past(connection, [row], "excluded", with_marks=False)
    record(connection, row.study_id, events.exclusion(seed, reason))


def _look(connection: Connection, rows: Sequence[RunRecord]) -> events.Look:
    if all(row.step for row in rows):
        return {}
    return events.cut_short(rows, runs.of_study(connection, str(rows[0].study_id)))


def _past(
    connection: Connection, rows: Sequence[RunRecord], how: str, with_marks: bool = True
) -> list[PastSeed]:
    study = studies.get(connection, str(rows[0].study_id))
    objective = objective_of(connection, study)
    labels = {arm.id: arm.label for arm in arm_views(connection, study.id)}
    names = events.scored_metrics(objective)
    return [
        events.past_seed(
            row,
            labels.get(row.arm_id or "", row.method),
            how,
            metrics.read_run(connection, row.id, names) if with_marks and row.metrics else {},
            objective,
        )
        for row in rows
    ]
