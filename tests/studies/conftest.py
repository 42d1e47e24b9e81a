import pytest
from starlette.testclient import TestClient

from critlab.api.app import create_app
from critlab.settings import Settings

TOKEN = "t" * 32


@pytest.fixture
def trusting(tmp_path):
    """The API with a token, so that it takes commands."""
    app = create_app(Settings(data_dir=tmp_path / "trusting", token=TOKEN))
    with TestClient(app, "http://localhost/api/v1", headers={"Authorization": f"Bearer {TOKEN}"}) as api:
        yield api
