"""The API's processes, and its health check."""

import contextlib
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from critlab.settings import Settings
from critlab.store.database import Database
from tests.helpers import add_run, quick
from tests.servers import CRITLAB, is_gone, listening, until


def test_several_processes_share_a_port_and_a_budget_of_connections(cluster):
    cluster.set(database_connections=4)
    assert "too few for 3" in cluster.cli("serve", "--processes", 3, status=1)
    parent = cluster.serve("--processes", 2)
    (child,) = until(parent.children)
    for frozen in (psutil.Process(parent.popen.pid), child):
        frozen.suspend()
        assert httpx.get(f"{cluster.url}/healthz", timeout=90).is_success
        frozen.resume()

    def use(seed):
        add_run(cluster.http, "s", "m", [0, seed], seed)
        return cluster.http.get("studies/s/summary").status_code

    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(use, range(20))) == {200}
    with psycopg.connect(cluster.env["CRITLAB_DATABASE_URL"]) as connection:
        query = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
        assert connection.execute(query).fetchone()[0] <= 4
    child.kill()
    (successor,) = until(lambda: [each for each in parent.children("serve") if each != child])
    parent.stop(signal.SIGKILL)
    assert until(lambda: is_gone(successor))
    with pytest.raises(ConnectionRefusedError):
        listening(cluster.port)


def test_a_full_data_disk_is_not_healthy(lab):
    """The server gets a disk of 4 MB, which only it can see."""
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount += ['mkdir -p data; mount -t tmpfs -o size=4m none data; exec "$@"', "sh"]
    if subprocess.run(["env", *mount, "true"], cwd=lab.folder, capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    server = lab.start([*mount, *CRITLAB, "serve", "--port", lab.port])
    lab.wait()

    def health():
        response = lab.http.get(f"{lab.url}/healthz")
        return response.status_code, response.json()["disk"]

    assert health() == (200, True)
    filler = Path(f"/proc/{server.popen.pid}/cwd/data/filler")
    with contextlib.suppress(OSError):
        filler.write_bytes(bytes(5 * 2**20))
    assert lab.http.post("runs", json=quick(env="Pendulum-v1")).status_code == 503
    assert until(lambda: health() == (503, False))
    filler.unlink()
    assert until(lambda: health() == (200, True))
    assert lab.http.post("runs", json=quick(env="Pendulum-v1")).is_success


def test_a_postgres_that_has_turned_read_only_has_no_room(postgres):
    url = postgres.new_database()
    for options, expected in [("", True), ("?options=-cdefault_transaction_read_only%3Don", False)]:
        database = Database(Settings(database_url=url + options))
        assert database.has_room() is expected
        database.engine.dispose()
