import pytest

from tests.servers import Lab

IMPATIENT = {"lease_seconds": 4, "checkpoint_seconds": 0.4}


@pytest.fixture
def single(tmp_path):
    """SQLite and the embedded broker."""
    with Lab(tmp_path, **IMPATIENT) as lab:
        yield lab


@pytest.fixture
def cluster(tmp_path, postgres, redis):
    with Lab(
        tmp_path, database_url=postgres.new_database(), broker_url=redis.url, **IMPATIENT
    ) as lab:
        yield lab
