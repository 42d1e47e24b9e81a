"""A run's files: what its code wrote, by the names that its user knows.

Each row names a file in the run's folder of the artifact store. The functions that change rows give
the stored names that are no longer needed, to be removed once the change is committed. The caller
holds the run's row lock.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, literal, select, update

from critlab import limits
from critlab.artifacts import File
from critlab.records import CHECKPOINT_FOLDER, Kept, RunFile, some_of
from critlab.store.database import Now
from critlab.store.tables import run_files as table

FileRow = Row[*tuple[Any, ...]]
Values = dict[str, Any]

IN_CHECKPOINT_FOLDER = table.c.path.startswith(f"{CHECKPOINT_FOLDER}/")


def of_run(connection: Connection, run: str) -> list[FileRow]:
    rows = connection.execute(select(table).where(table.c.run_id == run))
    return sorted(rows, key=lambda row: row.path)


def find(connection: Connection, run: str, path: str) -> FileRow | None:
    return connection.execute(select(table).where(_named(run, [path]))).first()


def file_of(row: FileRow) -> File:
    return File(path=row.stored, crc32=row.crc32)


def stored_paths(connection: Connection, run: str) -> set[str]:
    return set(connection.scalars(select(table.c.stored).where(table.c.run_id == run)))


def totals(connection: Connection, run: str, without: str = "") -> tuple[int, int]:
    """How many files there are, and their bytes."""
    query = select(func.count(), func.coalesce(func.sum(table.c.bytes), 0))
    count, size = connection.execute(
        query.where(table.c.run_id == run, table.c.path != without)
    ).one()
    return int(count), int(size)


def has_checkpoint_folder(connection: Connection, run: str) -> bool:
    query = select(table.c.path).where(table.c.run_id == run)
    return connection.scalar(query.where(IN_CHECKPOINT_FOLDER).limit(1)) is not None


def put(connection: Connection, run: str, attempt: int, files: Sequence[RunFile]) -> set[str]:
    by_name = {each.name: each for each in files}
    replaced = remove(connection, run, by_name)
    if by_name:
        rows = [
            {"path": name, "bytes": each.bytes, "crc32": each.file["crc32"]}
            | {"stored": each.file["path"], "run_id": run, "attempt": attempt}
            for name, each in by_name.items()
        ]
        connection.execute(insert(table), rows)
    return replaced - {each.file["path"] for each in by_name.values()}


def remove(connection: Connection, run: str, paths: Iterable[str]) -> set[str]:
    return _delete(connection, _named(run, paths))


def copy(connection: Connection, source: str, target: str) -> None:
    names = [name for name in table.c.keys() if name != "run_id"]  # noqa: SIM118
    rows = select(literal(target), *(table.c[name] for name in names))
    connection.execute(
        insert(table).from_select(["run_id", *names], rows.where(table.c.run_id == source))
    )


def keep(connection: Connection, run: Mapping[str, Any], kept: Kept) -> tuple[Values, set[str]]:
    """Also gives the changes to the run's own row. A cancel waits while files are arriving."""
    if kept.resumed:
        _set_aside(connection, run, kept.files)
    dropped = remove(connection, run["id"], kept.removed)
    dropped |= put(connection, run["id"], run["attempt"], kept.files)
    changes: Values = {"unmeasured": run["unmeasured"] + 1} if kept.files or dropped else {}
    if run["cancel_requested_at"] is not None:
        changes["cancel_requested_at"] = connection.scalar(select(Now()))
    return changes, dropped


def start(connection: Connection, run: str, resumed: bool) -> str | None:
    """Mark the files that a new attempt will write again. Gives a notice that names them."""
    again = IN_CHECKPOINT_FOLDER if resumed else literal(True)
    marking = update(table).where(table.c.run_id == run, again).values(superseded=True)
    paths = sorted(connection.scalars(marking.returning(table.c.path)))
    if resumed or not paths:
        return None
    return f"It trains from step 0 again, which replaces its earlier files: {some_of(paths)}."


def succeed(connection: Connection, run: str) -> set[str]:
    return _delete(connection, (table.c.run_id == run) & table.c.superseded)


def _set_aside(connection: Connection, run: Mapping[str, Any], files: Sequence[RunFile]) -> None:
    """A resumed script writes its log afresh, so the earlier attempt's holds the first part."""
    new = {each.name: (each.bytes, each.file["crc32"]) for each in files}
    earlier = (table.c.attempt < run["attempt"]) & ~table.c.superseded
    for row in connection.execute(select(table).where(_named(run["id"], new), earlier)).all():
        aside = f"attempt-{row.attempt}/{row.path}"
        fits = len(aside.encode()) <= limits.PATH_BYTES and not find(connection, run["id"], aside)
        if new[row.path] != (row.bytes, row.crc32) and fits:
            moving = update(table).where(_named(run["id"], [row.path]))
            connection.execute(moving.values(path=aside))


def _named(run: str, paths: Iterable[str]) -> ColumnElement[bool]:
    return (table.c.run_id == run) & table.c.path.in_(list(paths))


def _delete(connection: Connection, which: ColumnElement[bool]) -> set[str]:
    return set(connection.scalars(delete(table).where(which).returning(table.c.stored)))
