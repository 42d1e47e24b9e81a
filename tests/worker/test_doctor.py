import json

import pytest

from critlab import migrations
from critlab.artifacts import MARK
from critlab.cli import doctor
from critlab.settings import Settings
from critlab.store.database import Database
from critlab.store.tables import runs
from tests.helpers import post, quick
from tests.servers import Lab, free_port
from tests.worker.helpers import worker_token


@pytest.fixture
def examine(monkeypatch):
    """The checks of the service alone, by name."""
    monkeypatch.setattr(doctor, "find_tasks", lambda _: (["Hopper-v5"], {}))
    return lambda **given: {c.name: c for c in doctor.service_checks(Settings(**given))}


def test_a_node_that_cannot_reach_redis_fails_and_the_rest_is_still_checked(cluster):
    cluster.cli("db", "upgrade")
    printed = cluster.cli(
        "doctor", "--json", status=1, CRITLAB_BROKER_URL=f"redis://:s3cret@127.0.0.1:{free_port()}"
    )
    checks = {each["name"]: each for each in json.loads(printed)}
    assert [name for name, each in checks.items() if each["status"] == "failed"] == ["broker"]
    assert "refused" in checks["broker"]["detail"]
    assert "CRITLAB_BROKER_URL" in checks["broker"]["fix"]
    assert "connections left" in checks["database"]["detail"]
    assert "steps/s" in checks["cpu"]["detail"]
    assert {"artifacts", "tasks", "compiler", "rendering"} < checks.keys()
    assert not any(secret in printed for secret in ("s3cret", "word)s", "word%29s"))


def test_a_new_machine_passes_and_nothing_is_left_on_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "run_checks", lambda _: [])
    assert doctor.report(Settings(data_dir=tmp_path / "data"), as_json=False)
    assert "Fix: `critlab up` makes it" in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []


def test_each_fault_of_the_database_has_its_cause(examine, tmp_path, postgres, redis):
    def database(url, **more):
        checks = examine(data_dir=tmp_path, database_url=url, broker_url=redis.url, **more)
        assert checks["broker"].status == "ok"
        return checks["database"].status, f"{checks['database'].detail} {checks['database'].fix}"

    url = postgres.new_database()
    for given, status, words in [
        ("mysql://host/name", "failed", "no database for critlab"),
        (url.replace("p%2540", "wrong"), "failed", "password authentication failed"),
        (postgres.url("absent"), "failed", "does not exist"),
        (url, "warning", "critlab db upgrade"),
    ]:
        found = database(given)
        assert (found[0], words in found[1]) == (status, True), found
    store = Database(Settings(database_url=url))
    migrations.upgrade(store)
    assert "max_connections" in database(url, database_connections=99)[1]
    with store.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0001'")
    store.engine.dispose()
    assert database(url)[0] == "failed"


def test_a_bare_mount_point_is_not_taken_for_the_store(examine, api, tmp_path):
    run = post(api, "runs", quick(env="Pendulum-v1"))["id"]
    with api.app.state.service.database.write() as connection:
        connection.execute(runs.update().values(checkpoint_step=100))
    store = tmp_path / "artifacts"
    store.mkdir()
    away = examine(data_dir=tmp_path)["artifacts"]
    assert (away.status, "Mount the share" in away.fix) == ("failed", True)
    (store / run).mkdir()  # as a release that made no mark left it
    assert examine(data_dir=tmp_path)["artifacts"].status == "ok"
    (store / run).rename(store / MARK)
    assert examine(data_dir=tmp_path)["artifacts"].status == "ok"
    assert [path.name for path in store.iterdir()] == [MARK]


@pytest.mark.slow
def test_a_node_that_works_through_the_api_checks_that_alone(tmp_path, monkeypatch):
    def service(url, token):
        monkeypatch.setenv("CRITLAB_TOKEN", token)
        first, *others = doctor.service_checks(Settings(), url)
        assert [each.name for each in others] == ["tasks", "machine"]
        return f"{first.status}: {first.detail} {first.fix}"

    monkeypatch.setattr(doctor, "find_tasks", lambda _: ([], {}))
    with Lab(tmp_path, token="admin") as lab:
        lab.serve_here()
        token = worker_token(lab)
        assert service(lab.url, token).startswith("ok: ")
        assert "wrong or revoked" in service(lab.url, "wrong")
        assert "token add NAME --worker" in service(lab.url, lab.client.add_token("person"))
        assert "does not answer" in service(f"http://127.0.0.1:{free_port()}", token)
        assert "Write it like" in service("critlab.example.org", token)
        assert "holds a password" in service(lab.url.replace("//", "//me:pw@"), token)
        assert lab.workers() == []
