"""Databases as people really have them: old, in another encoding, behind a pooler, or away."""

import contextlib
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import make_url
from starlette.testclient import TestClient

from critlab import InvalidInput
from critlab.api.app import create_app
from critlab.settings import Settings
from critlab.store.database import Database
from tests.helpers import add_run, get, need_program, post
from tests.servers import CRITLAB, Lab, Postgres, Process, free_port, listening, until


def test_an_old_sqlite_is_refused_at_the_start_with_the_cure(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InvalidInput, match=r"needs 3\.35.*conda-forge"):
        Database(Settings(data_dir=tmp_path))


def use(url, folder):
    """From several threads, and often enough for a statement to be prepared."""
    settings, name = Settings(data_dir=folder, database_url=url), "β-Träger 😀"
    with TestClient(create_app(settings), "http://localhost/api/v1") as api:
        post(api, "runs", {"algo": "td3", "env": "Pendulum-v1", "name": name, "tags": [name]})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda seed: add_run(api, "s", name, [0, seed], seed), range(24)))
        assert {(run["name"], *run["tags"]) for run in get(api, "runs", tag=name)["items"]} == {
            (name, name)
        }
        assert len(get(api, "runs", method=name.upper(), limit=100)["items"]) == 24


def test_a_postgres_in_sql_ascii_works(postgres, tmp_path):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE DATABASE old ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    use(postgres.url("old"), tmp_path)


def test_pgbouncer_in_transaction_mode_works(postgres, tmp_path):
    url, port = make_url(postgres.new_database()), free_port()
    (postgres.folder / "users").write_text(f'"critlab" "{postgres.password}"\n')
    (settings := postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {postgres.folder / 'users'}\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n"
    )
    as_user = ["--user", "nobody"] if os.geteuid() == 0 else []
    bouncer = Process([need_program("pgbouncer"), *as_user, settings], tmp_path / "log")
    try:
        until(lambda: listening(port))
        use(url.set(port=port).render_as_string(hide_password=False), tmp_path)
    finally:
        bouncer.stop()


@pytest.mark.slow
def test_a_worker_waits_for_its_database_and_says_which_it_uses(tmp_path):
    need_program("postgres")
    with contextlib.closing(Postgres()) as postgres:
        url = postgres.new_database()
        postgres.crash()
        with Lab(tmp_path, database_url=url) as lab:
            worker = lab.start([*CRITLAB, "worker", "--exit-when-idle", 0])
            until(lambda: "Will try again" in worker.output)
            postgres.start()
            assert worker.popen.wait(90) == 0
            assert "No run waits for this worker" in worker.output
            assert "uses the database postgresql+psycopg://critlab:***@127.0.0.1" in worker.output
            unset = lab.start(worker.command, CRITLAB_DATABASE_URL="")
            assert unset.popen.wait(90) == 0
            assert "critlab.db, since CRITLAB_DATABASE_URL is not set" in unset.output


@pytest.mark.slow
def test_sqlalchemys_orm_is_whole_before_any_thread_can_meet_it():
    script = "import sys, critlab.store.database; print('sqlalchemy.orm' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"True\n"
