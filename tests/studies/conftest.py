import pytest

from tests.studies.helpers import trusting_api


@pytest.fixture
def trusting(tmp_path):
    with trusting_api(tmp_path / "trusting") as api:
        yield api
