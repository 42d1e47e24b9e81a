"""Pages of runs and of studies: which match, in which order, and how many there are."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Table,
    asc,
    case,
    desc,
    false,
    func,
    select,
)

from critlab.schemas.lists import ListQuery, RunQuery, StudyQuery
from critlab.store import extremes, search
from critlab.store import runs as run_store
from critlab.store import studies as study_store
from critlab.store.folding import by_code_point, mentions
from critlab.store.runs import RunRecord
from critlab.store.settings import name_key
from critlab.store.studies import StudyRecord
from critlab.store.tables import runs, settings, studies, tags

_STATUS_ORDER = {"running": 0, "queued": 1}  # and then all that have ended
_ITS_STUDY = studies.alias()


def page_of_runs(connection: Connection, query: RunQuery) -> tuple[list[RunRecord], int]:
    """One more than the limit, if there are more; and how many match."""
    which = [runs.c.status != run_store.IMPORTING]
    asked = search.parsed(query.search)
    which += map(search.condition, asked.terms)
    for word in asked.words:
        by_study = _in_study(connection, mentions(connection, studies.c.words, word))
        which.append(mentions(connection, runs.c.words, word) | by_study)
    named = {"status": query.status, "method": query.method, "env": query.env}
    which += [run_store.having(column, value) for column, value in named.items() if value]
    for tag in filter(None, [query.tag, *asked.tags]):
        which.append(runs.c.id.in_(select(tags.c.run_id).where(tags.c.tag == tag)))
    if query.study:
        which.append(study_store.members(study_store.get(connection, query.study).id))
    archived = runs.c.archived | _in_study(connection, studies.c.archived)
    which += _common_filters(runs, query, archived, "any" if query.study else "false")
    if query.sort.removeprefix("-").partition(":")[0] in extremes.KINDS:
        numbers, total = _page_by_metric(connection, query, which)
    else:
        numbers, total = _page(connection, runs, query, which)
    found = {run.number: run for run in run_store.find(connection, runs.c.number.in_(numbers))}
    return [found[number] for number in numbers if number in found], total


def page_of_studies(connection: Connection, query: StudyQuery) -> tuple[list[StudyRecord], int]:
    asked = search.parsed(query.search)
    words = [*asked.words, *asked.tags, *("".join(term) for term in asked.terms)]
    which = [mentions(connection, studies.c.words, word) for word in words]
    if asked.tags:  # of the few studies that mention them, those that have just these
        tagged = connection.execute(select(studies.c.id, studies.c.tags).where(*which))
        which.append(studies.c.id.in_([key for key, own in tagged if {*own} >= {*asked.tags}]))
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


def _page_by_metric(
    connection: Connection, query: RunQuery, which: Sequence[ColumnElement[bool]]
) -> tuple[list[int], int]:
    """Points are packed in chunks, which SQL cannot look into."""
    kind, _, metric = query.sort.removeprefix("-").partition(":")
    rows = connection.execute(select(*runs.c["number", "id", "revision"]).where(*which)).all()
    values = extremes.read(connection, {run: revision for _, run, revision in rows}, kind, metric)
    sign = -1 if query.sort.startswith("-") else 1
    keys = sorted((values[run] is None, sign * (values[run] or 0), -n) for n, run, _ in rows)
    return [-key[2] for key in keys[query.offset : query.offset + query.limit + 1]], len(keys)


def _sort_keys(connection: Connection, table: Table, name: str) -> list[ColumnElement[Any]]:
    if not name.startswith("setting:"):
        return [_sort_key(connection, table, name)]
    named = settings.c.name == name_key(name.removeprefix("setting:"))
    number, text = (
        select(column).where(settings.c.key == runs.c.settings_key, named).scalar_subquery()
        for column in (settings.c.number, by_code_point(connection, settings.c.text))
    )
    return [number, text]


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
    keys = [key.label(f"key{n}") for n, key in enumerate(_sort_keys(connection, table, name))]
    matching = select(table.c.number, *keys).where(*which)
    if name == "study":
        matching = matching.outerjoin_from(runs, _ITS_STUDY)
    counted = select(func.count()).select_from(table).where(*which)
    found: FromClause = matching.subquery()
    if query.search:  # a search reads every row, so it does that once
        found = matching.cte().prefix_with("MATERIALIZED")
        counted = select(func.count()).select_from(found)
    direction = desc if query.sort.startswith("-") else asc
    order = [] if query.newest_first else [direction(found.c[k.name]).nulls_last() for k in keys]
    wanted = select(found.c.number, counted.correlate(None).scalar_subquery())
    if query.cursor:
        wanted = wanted.where(found.c.number < query.cursor)
    wanted = wanted.order_by(*order, found.c.number.desc()).offset(query.offset)
    if rows := connection.execute(wanted.limit(query.limit + 1)).all():
        return [number for number, _ in rows], rows[0][1]
    return [], connection.execute(counted).scalar_one() if query.offset or query.cursor else 0


def methods_and_tasks(connection: Connection) -> dict[str, list[str]]:
    """Of all runs, for a list's filters."""
    pairs = connection.execute(select(runs.c.method, runs.c.env).distinct().limit(5000)).all()
    return {"methods": sorted({m for m, _ in pairs}), "envs": sorted({env for _, env in pairs})}
