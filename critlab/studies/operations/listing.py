"""Lists of runs and studies, a page at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from critlab.analysis.groups import shown
from critlab.schemas.common import Page
from critlab.schemas.lists import ListedRun, ListQuery, RunQuery, StudyQuery
from critlab.schemas.studies import StudyBrief
from critlab.spec.search import value_of
from critlab.store import extremes, lists
from critlab.store.runs import RunRecord
from critlab.store.settings import flattened, name_key
from critlab.store.studies import StudyRecord
from critlab.studies.views import arm_labels, run_views, study_briefs, with_queue_positions


def list_runs(connection: Connection, query: RunQuery) -> Page[ListedRun]:
    rows, total = lists.page_of_runs(connection, query)
    items = with_queue_positions(connection, run_views(connection, rows[: query.limit]))
    labels = arm_labels(connection, items)
    for run in items:
        run.arm_label = labels.get(run.arm or "")
        if run.tuned:  # each trial of an arm has values of its own
            values = (f"{name}={shown(value_of(run.spec, name))}" for name in run.tuned)
            trial = [] if run.trial is None else [f"(trial {run.trial})"]
            run.arm_label = " ".join([run.arm_label or run.method, *values, *trial])
    columns = {name: _column(connection, rows[: query.limit], name) for name in query.columns}
    listed = [
        ListedRun.model_construct(**dict(run), columns={k: v[run.id] for k, v in columns.items()})
        for run in items
    ]
    return Page[ListedRun](items=listed, next_cursor=_next_cursor(rows, query), total=total)


def _column(connection: Connection, rows: Sequence[RunRecord], column: str) -> Mapping[str, Any]:
    """By run."""
    kind, _, name = column.partition(":")
    if kind in extremes.KINDS:
        return extremes.read(connection, {row.id: row.revision for row in rows}, kind, name)
    specs = {row.id: flattened(row.spec, row.external).items() for row in rows}
    return {
        run: next((value for k, value in spec if name_key(k) == name_key(name)), None)
        for run, spec in specs.items()
    }


def list_studies(connection: Connection, query: StudyQuery) -> Page[StudyBrief]:
    rows, total = lists.page_of_studies(connection, query)
    items = study_briefs(connection, rows[: query.limit])
    return Page[StudyBrief](items=items, next_cursor=_next_cursor(rows, query), total=total)


def _next_cursor(rows: Sequence[RunRecord | StudyRecord], query: ListQuery) -> str | None:
    more = len(rows) > query.limit and query.newest_first
    return str(rows[query.limit - 1].number) if more else None
