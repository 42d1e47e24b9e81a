"""Lists of runs and studies, a page at a time."""

from typing import NamedTuple

from sqlalchemy import Connection

from critlab.schemas.common import Page, Status
from critlab.schemas.runs import Run
from critlab.schemas.studies import StudyBrief
from critlab.store import runs, studies
from critlab.store.tables import runs as table
from critlab.studies.views import run_views, study_briefs


class RunFilter(NamedTuple):
    study: str | None
    status: Status | None
    method: str | None
    env: str | None
    tag: str | None
    search: str | None


def list_runs(
    connection: Connection, wanted: RunFilter, cursor: int | None, limit: int
) -> Page[Run]:
    which = [runs.mentioning(word) for word in (wanted.search or "").split()]
    named = {"status": wanted.status, "method": wanted.method, "env": wanted.env}
    which += [runs.having(column, value) for column, value in named.items() if value]
    which += [runs.with_tag(wanted.tag)] if wanted.tag else []
    which += [table.c.number < cursor] if cursor else []
    which += [studies.members(studies.get(connection, wanted.study).id)] if wanted.study else []
    rows = runs.find(connection, *which, newest=limit + 1)
    more = str(rows[limit - 1].number) if len(rows) > limit else None
    return Page[Run](items=run_views(connection, rows[:limit]), next_cursor=more)


def list_studies(connection: Connection, cursor: int | None, limit: int) -> Page[StudyBrief]:
    rows = studies.newest(connection, limit + 1, cursor)
    more = str(rows[limit - 1].number) if len(rows) > limit else None
    return Page[StudyBrief](items=study_briefs(connection, rows[:limit]), next_cursor=more)
