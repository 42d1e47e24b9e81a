import pytest


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    """The logger writes to the working folder, and sends what it finds there."""
    monkeypatch.chdir(tmp_path)
