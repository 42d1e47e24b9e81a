"""The data that earlier releases stored, and the way to put it in a test's database."""

import json
import shutil
import sqlite3
from contextlib import closing

import sqlalchemy as sa
from alembic import command

from critlab import migrations
from critlab.store.database import Database
from tests.servers import ROOT

PLANNED = ROOT / "tests/frozen/format-2-planned"
SCRIPTS = ROOT / "tests/frozen/format-3-scripts"
# These tell of the present service, and not of what was stored.
PASSING = {"waiting", "queue_position", "seconds_left", "estimate_note", "bytes"}


def answers_of(folder):
    return json.loads((folder / "answers.json").read_text())


def contains(now, then):
    """Whether an answer has all that it once had. Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and contains(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


def stored(answer):
    return {key: value for key, value in answer.items() if key not in PASSING}


def only(rows, keys):
    return [{key: row[key] for key in keys} for row in rows]


def upgrade(folder, settings):
    restore(folder, settings)
    database = Database(settings)
    migrations.upgrade(database)
    database.engine.dispose()


def restore(folder, settings):
    """Fill an empty SQLite or Postgres database as the release left it, and copy its files."""
    shutil.copytree(folder / "artifacts", settings.artifact_root)
    database = Database(settings)
    with closing(sqlite3.connect(":memory:")) as dump, database.write() as connection:
        dump.executescript((folder / "database.sql").read_text())
        dump.row_factory = sqlite3.Row
        (revision,) = dump.execute("SELECT version_num FROM alembic_version").fetchone()
        command.upgrade(migrations.config(connection), revision)
        for name, _ in sa.inspect(connection).get_sorted_table_and_fkc_names()[:-1]:
            _copy(dump, connection, name)
    database.engine.dispose()


def _copy(dump, connection, name):
    columns = {each["name"]: each["type"] for each in sa.inspect(connection).get_columns(name)}
    table = sa.table(name, *(sa.column(*each) for each in columns.items()))
    connection.execute(table.delete())
    for row in dump.execute(f"SELECT * FROM {name} ORDER BY rowid"):
        values = {
            key: json.loads(str(value)) if isinstance(columns[key], sa.JSON) else value
            for key, value in dict(row).items()
            if value is not None
        }
        connection.execute(table.insert().values(values))
    if connection.dialect.name == "postgresql" and isinstance(columns.get("number"), sa.Integer):
        sequence = sa.func.pg_get_serial_sequence(name, "number")
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.number))))
