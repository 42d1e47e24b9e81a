import contextlib
import os
import shutil

import pytest
from hypothesis import settings as hypothesis_settings
from starlette.testclient import TestClient

from critlab import migrations
from critlab.api.app import create_app
from critlab.settings import Settings
from critlab.store import room
from critlab.store.database import Database
from tests.helpers import need_program
from tests.servers import Lab, Postgres, Redis, until

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

for _name in [name for name in os.environ if name.startswith("CRITLAB_")]:
    del os.environ[_name]  # a developer's own service is not for tests


# These start other processes. Fixtures that build on one of them count too.
SLOW_FIXTURES = {"browser", "lab", "postgres", "redis", "service", "single", "team"}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """`make test` leaves out what is `slow`: marked so, or using a process and not `quick`."""
    for item in items:
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        uses = {*item.fixturenames, str(chosen.get("settings"))}
        if uses & SLOW_FIXTURES and not item.get_closest_marker("quick"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def small_reserve(monkeypatch):
    """Hundreds of tests start an API, and each would write the whole reserve to the disk."""
    monkeypatch.setattr(room, "RESERVE_BYTES", 2**20)


@pytest.fixture(scope="session")
def postgres():
    need_program("postgres")
    with contextlib.closing(Postgres()) as server:
        yield server


@pytest.fixture
def redis(tmp_path):
    need_program("redis-server")
    with contextlib.closing(Redis(tmp_path)) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    url = (
        request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    )
    return Settings(data_dir=tmp_path, database_url=url)


@pytest.fixture
def database(settings):
    database = Database(settings)
    migrations.upgrade(database)
    yield database
    database.engine.dispose()


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """An empty SQLite database. Copying it is much faster than migrating another."""
    folder = tmp_path_factory.mktemp("migrated")
    database = Database(Settings(data_dir=folder))
    migrations.upgrade(database)
    database.engine.dispose()
    return folder / "critlab.db"


def _api(settings, migrated):
    if not settings.database_url and not (settings.data_dir / migrated.name).exists():
        shutil.copy(migrated, settings.data_dir)
    return TestClient(create_app(settings), "http://localhost/api/v1")


@pytest.fixture
def api(tmp_path, migrated):
    """The API in this process, with no worker."""
    with _api(Settings(data_dir=tmp_path), migrated) as client:
        yield client


@pytest.fixture
def api_on_both(settings, migrated):
    with _api(settings, migrated) as client:
        yield client


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`critlab up`, for tests that break nothing. Each uses study names of its own."""
    with Lab(tmp_path_factory.mktemp("service")) as lab:
        lab.serve("--workers", 2, command="up")
        until(lab.workers)
        yield lab
