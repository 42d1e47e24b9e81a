"""Pages of runs and of studies: which match, in which order, and how many there are."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Table, case, false, func, select

from critlab.schemas.lists import ListQuery, RunQuery, StudyQuery
from critlab.store import runs as run_store
from critlab.store import studies as study_store
from critlab.store.folding import by_code_point, mentions
from critlab.store.runs import RunRecord
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs, studies, tags

_STATUS_ORDER = {"running": 0, "queued": 1}  # and then all that have ended
_ITS_STUDY = studies.alias()


def page_of_runs(connection: Connection, query: RunQuery) -> tuple[list[RunRecord], int]:
    """One more than the limit, if there are more; and how many match."""
    which = [runs.c.status != run_store.IMPORTING]
    for word in query.words:
        by_study = _in_study(connection, mentions(connection, studies.c.words, word))
        which.append(mentions(connection, runs.c.words, word) | by_study)
    named = {"status": query.status, "method": query.method, "env": query.env}
    which += [run_store.having(column, value) for column, value in named.items() if value]
    if query.tag:
        which.append(runs.c.id.in_(select(tags.c.run_id).where(tags.c.tag == query.tag)))
    if query.study:
        which.append(study_store.members(study_store.get(connection, query.study).id))
    archived = runs.c.archived | _in_study(connection, studies.c.archived)
    which += _common_filters(runs, query, archived, "any" if query.study else "false")
    numbers, total = _page(connection, runs, query, which)
    found = {run.number: run for run in run_store.find(connection, runs.c.number.in_(numbers))}
    return [found[number] for number in numbers if number in found], total


def page_of_studies(connection: Connection, query: StudyQuery) -> tuple[list[StudyRecord], int]:
    which = [mentions(connection, studies.c.words, word) for word in query.words]
    which += _common_filters(studies, query, studies.c.archived, "false")
    numbers, total = _page(connection, studies, query, which)
    found = {
        row.number: row for row in study_store.matching(connection, studies.c.number.in_(numbers))
    }
    return [found[number] for number in numbers if number in found], total


def _in_study(connection: Connection, which: ColumnElement[bool]) -> ColumnElement[bool]:
    """Mostly no study matches, and then no run needs testing."""
    matching = select(studies.c.id).where(which)
    if connection.scalar(matching.limit(1)) is None:
        return false()
    return runs.c.study_id.is_not(None) & runs.c.study_id.in_(matching)


def _common_filters(
    table: Table, query: ListQuery, archived: ColumnElement[bool], by_default: str
) -> list[ColumnElement[bool]]:
    which = {"true": [archived], "false": [~archived], "any": []}[query.archived or by_default]
    which += [table.c.owner == query.owner] if query.owner else []
    return [*which, table.c.id.in_(query.ids.split(","))] if query.ids else which


def _sort_key(connection: Connection, table: Table, name: str) -> ColumnElement[Any]:
    match name:
        case "name" | "method" | "env":
            return by_code_point(connection, func.nullif(table.c[f"folded_{name}"], ""))
        case "study":
            return by_code_point(connection, _ITS_STUDY.c.folded_name)
        case "owner":
            return func.lower(by_code_point(connection, table.c.owner))
        case "status":
            return case(_STATUS_ORDER, value=runs.c.status, else_=2)
        case "runs":
            return select(func.count()).where(runs.c.study_id == studies.c.id).scalar_subquery()
    return table.c[{"created": "number", "return": "last_return"}.get(name, name)]


def _page(
    connection: Connection,
    table: Table,
    query: ListQuery,
    which: Sequence[ColumnElement[bool]],
) -> tuple[list[int], int]:
    """Only the numbers are sorted, since whole rows are wide."""
    name = query.sort.removeprefix("-")
    key = _sort_key(connection, table, name).label("key")
    matching = select(table.c.number, key).where(*which)
    if name == "study":
        matching = matching.outerjoin_from(runs, _ITS_STUDY)
    counted = select(func.count()).select_from(table).where(*which)
    found: FromClause = matching.subquery()
    if query.words:  # a search reads every row, so it does that once
        found = matching.cte().prefix_with("MATERIALIZED")
        counted = select(func.count()).select_from(found)
    directed = found.c.key.desc() if query.sort.startswith("-") else found.c.key.asc()
    order = [] if query.newest_first else [directed.nulls_last()]
    wanted = select(found.c.number, counted.correlate(None).scalar_subquery())
    if query.cursor:
        wanted = wanted.where(found.c.number < query.cursor)
    wanted = wanted.order_by(*order, found.c.number.desc()).offset(query.offset)
    if rows := connection.execute(wanted.limit(query.limit + 1)).all():
        return [number for number, _ in rows], rows[0][1]
    return [], connection.execute(counted).scalar_one() if query.offset or query.cursor else 0
