"""Gives a planner the same evidence that a reader of the study gets."""

from collections.abc import Sequence

from sqlalchemy import Connection

from critlab.analysis.evidence import Evidence, Points
from critlab.analysis.groups import grouped
from critlab.analysis.history import History
from critlab.store import history, metrics
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.studies.objectives import objective_of
from critlab.studies.views import run_views


def points_of(connection: Connection, runs: Sequence[str]) -> Points:
    return lambda metric: metrics.read(connection, runs, metric)


def evidence_of(connection: Connection, study: StudyRecord, rows: Sequence[RunRecord]) -> Evidence:
    past = History(history.of_study(connection, study.id))
    groups = past.remembered(grouped(run_views(connection, rows)))
    points = points_of(connection, [row.id for row in rows])
    return Evidence(groups, points, objective_of(connection, study))
