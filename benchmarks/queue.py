"""A claim, and pages of the run list, with 100,000 runs queued by 20 owners, and with a tenth."""

import contextlib
import functools
import statistics

import numpy as np
from sqlalchemy import text

from benchmarks.tools import EIGHT, ENV, laboratory, timed
from critlab import RunSpec, StudySpec, migrations
from critlab.caller import Caller
from critlab.settings import Settings
from critlab.store import queue, runs
from critlab.store.database import Database
from critlab.studies.operations import submission
from tests.servers import Lab, Postgres

OWNERS = 20
PAGES = {
    "newest": {},
    "running first": {"sort": "status"},
    "by return": {"sort": "-return"},
    "by study": {"sort": "study"},
    "search": {"search": "ABLATION sac", "sort": "method"},
    "search, no match": {"search": "ärger"},
    "the last page": {"sort": "name", "offset": 9900},
}


def _fill(database: Database, count: int) -> None:
    """Each owner has a study with a grid, and many runs outside of any."""
    specs = [RunSpec(method=method, env=ENV).model_dump() for method in EIGHT]
    rng = np.random.default_rng(0)
    for number in range(OWNERS):
        owner, rows = f"owner {number}", []
        for n in range(count // OWNERS - 400):
            spec = specs[n % 8] | {"seed": n, "name": f"Run {n}", "tags": [f"Ablation-v{n % 9}"]}
            filed = {"method": EIGHT[n % 8], "owner": owner, "last_return": rng.normal()}
            rows.append(runs.columns_of(spec) | filed | {"status": "queued"})
        grid = {"tau": [0.001, 0.002, 0.005, 0.01, 0.02]}
        study = StudySpec(name=f"Study {number}", methods=EIGHT, envs=[ENV], seeds=10, grid=grid)
        with database.write() as connection:
            runs.add(connection, rows)
            submission.submit(connection, Caller(owner), study)
    if not database.is_sqlite:
        with database.read() as connection:
            connection.execute(text("VACUUM ANALYZE"))  # as autovacuum would within a minute


def _claim(database: Database, pack: int) -> None:
    with database.write() as connection:
        assert queue.claim(connection, "w", queue.servable([ENV], True), 3600, lambda _: pack)


def _page(lab: Lab, query: dict[str, object]) -> None:
    lab.http.get("runs", params=query | {"limit": 100}).raise_for_status()


def _measure(url: str | None, count: int) -> dict[str, float]:
    with laboratory(**{"database_url": url} if url else {}) as lab:
        database = Database(Settings(data_dir=lab.folder / "data", database_url=url))
        migrations.upgrade(database)
        _fill(database, count)
        work = {f"claim, pack of {n}": (functools.partial(_claim, database, n), 41) for n in (1, 8)}
        work |= {name: (functools.partial(_page, lab, query), 9) for name, query in PAGES.items()}
        lab.serve()
        times = {
            name: [timed(call) for _ in range(rounds)] for name, (call, rounds) in work.items()
        }
        database.engine.dispose()
    return {name: 1000 * statistics.median(each) for name, each in times.items()}


def main() -> None:
    with contextlib.closing(Postgres()) as postgres:
        columns = {
            f"{name}, {count:,}": _measure(new_url(), count)
            for name, new_url in (("SQLite", lambda: None), ("Postgres", postgres.new_database))
            for count in (10_000, 100_000)
        }
    print("| ms |", " | ".join(columns), "|")
    for row in next(iter(columns.values())):
        print(f"| {row} |", " | ".join(f"{column[row]:.0f}" for column in columns.values()), "|")
