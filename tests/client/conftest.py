import subprocess

import pytest

from tests.helpers import need, need_program


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    """The logger writes to the working folder, and sends what it finds there."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def python39():
    """A version manager may have a program of that name which only says that it is not chosen."""
    command = [need_program("python3.9"), "-c", "import sys; print(sys.executable)"]
    path = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    need(path, "python3.9 does not start")
    return path
