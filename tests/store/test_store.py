"""On SQLite and on Postgres."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from critlab import Conflict, RunSpec, Unavailable, migrations
from critlab.caller import Caller
from critlab.records import Ended, Progress, Started
from critlab.schemas.outside import ExternalRun
from critlab.series import Series
from critlab.settings import Settings
from critlab.store import attempts, external, metrics, runs, tables
from critlab.store import queue as run_queue
from critlab.store.database import Database
from critlab.store.moves import change
from critlab.store.tables import metadata
from critlab.studies.operations import outside, run_actions
from critlab.studies.reconciler import Reconciler

ENV = "Pendulum-v1"


def queue(database, *changes):
    with database.write() as connection:
        specs = [RunSpec(**{"algo": "td3", "env": ENV} | each) for each in changes]
        return [run_actions.submit(connection, Caller(), spec).id for spec in specs]


def claim(database, lease=60, pack=1, gpu=False):
    with database.write() as connection:
        which = run_queue.servable([ENV], gpu)
        return run_queue.claim(connection, "w", which, lease, lambda _: pack)


def report(database, settings, attempt, *records):
    with database.write() as connection:
        return attempts.report(connection, attempt, records, "", settings)


def row(database, run):
    with database.read() as connection:
        return runs.get(connection, run)


def stored(database, run):
    with database.read() as connection:
        found = metrics.read_run(connection, run)
    return {
        name: dict(zip(*(part.tolist() for part in each), strict=True))
        for name, each in found.items()
    }


def progress(run, *steps):
    return Progress(
        run=run, step=steps[-1], steps_per_second=1, points=[("x", s, s) for s in steps]
    )


def test_migrations_give_the_declared_schema(database):
    migrations.upgrade(database)  # a second time changes nothing
    with database.read() as connection:
        context = MigrationContext.configure(connection)
        ((change, index),) = compare_metadata(context, metadata)  # that of the other database
    assert change == "add_index"
    assert index.name == ("ix_runs_listed" if database.is_sqlite else "ix_runs_searched")
    scripts = ScriptDirectory.from_config(migrations.config()).walk_revisions()
    assert migrations.revisions() == [script.revision for script in scripts]


def test_first_starts_may_race(settings):
    databases = [Database(settings) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(migrations.require_current, databases)) == [None] * 4
    for database in databases:
        database.engine.dispose()


def test_a_first_start_waits_for_another_that_is_writing_to_the_new_file(tmp_path, monkeypatch):
    database = Database(Settings(data_dir=tmp_path))
    with closing(sqlite3.connect(tmp_path / "critlab.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr("time.sleep", lambda _: other.rollback())
        migrations.require_current(database)
        assert not other.in_transaction
    database.engine.dispose()


def test_a_newer_schema_is_refused_and_left_alone(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    for start in (migrations.require_current, migrations.upgrade):
        with pytest.raises(Conflict, match="Upgrade critlab"):
            start(database)


def test_a_database_that_cannot_be_used_is_named_without_its_password(postgres):
    with pytest.raises(Unavailable, match="does not exist") as raised:
        migrations.upgrade(Database(Settings(database_url=postgres.url("absent"))))
    assert "(word)s" not in str(raised.value)
    assert "%28word" not in str(raised.value)


def test_any_order_of_writes_and_drops_equals_a_dictionary(database):
    (run,), generator, model = queue(database, {}), np.random.default_rng(0), {"a": {}, "b": {}}
    for _ in range(150):
        with database.write() as connection:
            if generator.random() < 0.15:
                cut = int(generator.integers(-1, 900))
                metrics.drop_after(connection, run, cut)
                model = {
                    k: {s: v for s, v in points.items() if s <= cut} for k, points in model.items()
                }
            else:
                batch = {}
                for name in generator.choice(["a", "b"], 2).tolist():
                    steps = generator.integers(0, 700) + generator.integers(
                        0, 300, generator.choice([1, 120, 400])
                    )
                    batch[name] = steps.tolist(), generator.random(len(steps)).tolist()
                metrics.write(
                    connection, run, [], {k: Series.of(*each) for k, each in batch.items()}
                )
                for name, points in batch.items():
                    model[name].update(zip(*points, strict=True))
        found = stored(database, run)
        assert found == {name: points for name, points in model.items() if points}
        assert all(list(points) == sorted(points) for points in found.values())


def test_racing_workers_claim_each_run_once(database):
    ids = queue(database, *({"seed": seed} for seed in range(24)))
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: claim(database), range(32)))
    assert sorted(each.run for claimed in claims for each in claimed) == sorted(ids)


def test_a_worker_claims_the_oldest_run_that_it_can_serve(database):
    cuda, _, plain = queue(database, {"device": "cuda"}, {"env": "Ant-v5"}, {})
    assert [claim(database)[0].run, claim(database), claim(database, gpu=True)[0].run] == [
        plain,
        [],
        cuda,
    ]


def test_a_pack_takes_only_runs_that_differ_in_seed(database):
    ids = queue(
        database, {"seed": 0}, {"gamma": 0.5}, {"seed": 1, "name": "x"}, {"seed": 2}, {"seed": 3}
    )
    assert [each.run for each in claim(database, pack=3)] == [ids[0], ids[2], ids[3]]


def test_a_stale_attempt_writes_nothing_and_a_resume_drops_later_points(database, settings):
    (run,) = queue(database, {})
    (stale,) = claim(database, lease=-1)
    report(database, settings, stale, progress(run, 1, 2, 3))
    with database.write() as connection:
        attempts.take_back(connection, attempts.EXPIRED, settings)
    (fresh,) = claim(database)
    report(database, settings, fresh, Started(run=run, step=2, resolved={}, provenance={}))
    assert (
        report(database, settings, stale, progress(run, 9), Ended(run=run, outcome="succeeded"))
        is None
    )
    assert (row(database, run).status, stored(database, run)) == ("running", {"x": {1: 1, 2: 2}})


def test_crashes_are_capped_and_a_shutdown_is_no_crash(database, settings):
    (run,), states = queue(database, {}), []
    for outcome in ["stopped"] * 6 + ["crashed"] * 5:
        report(
            database, settings, *claim(database), Ended(run=run, outcome=outcome, error="It died.")
        )
        states.append(row(database, run).status)
    assert states == ["queued"] * 10 + ["failed"]
    assert "crash 5" in row(database, run).error


def test_after_a_sleep_a_lease_gets_time_to_be_renewed(database, settings):
    (run,), now = queue(database, {}), [0.0]
    reconciler = Reconciler(database, settings, lambda: now[0])
    claim(database, lease=-1)
    for seconds, status in ((1000, "running"), *[(10, "running")] * 2, (11, "queued")):
        now[0] += seconds
        reconciler.tick()
        assert row(database, run).status == status


def test_an_outside_run_that_vanished_fails_and_may_come_back(database):
    with database.write() as connection:
        run = outside.start(connection, Caller(), ExternalRun(study="s", method="m", env="e"), 0).id
        change(connection, tables.runs.c.id == run, lease_until=0)
    with database.write() as connection:
        external.fail_vanished(connection)
    assert row(database, run).status == "failed"
    with database.write() as connection:
        outside.log(connection, Caller(), run, {})
    assert (row(database, run).status, row(database, run).error) == ("running", None)
