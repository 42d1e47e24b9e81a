import pytest

from tests.code.attempts import Attempts
from tests.code.helpers import write
from tests.servers import Lab
from tests.web.conftest import browser, new_page, page  # noqa: F401


@pytest.fixture
def command(tmp_path):
    return lambda *arguments, **fields: Attempts(tmp_path, *arguments, **fields)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A service with one slot. A test that ends its worker starts another."""
    folder = tmp_path_factory.mktemp("own-code")
    with Lab(folder, token="the-lab-token", lease_seconds=4, checkpoint_seconds=0.4) as lab:
        lab.set(run_code=True)
        lab.env["TMPDIR"] = str(write(folder, {"tmp/.keep": ""}) / "tmp")
        lab.env["WANDB_API_KEY"] = "the-key-of-the-worker"
        lab.serve()
        lab.node = lab.worker()
        yield lab
