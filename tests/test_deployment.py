"""The ways to install and start critlab: Compose, the wheel, make and Slurm."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest

from critlab.settings import Settings
from tests.compose import SECRETS, compose_config, compose_services, find_compose
from tests.helpers import need, need_program, quick
from tests.servers import CRITLAB, ROOT, Lab, free_port, listening, until

MANUAL = (ROOT / "docs/deployment.md").read_text()


@pytest.fixture
def compose():
    need(find_compose(), "Docker Compose v2 is not installed")


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(compose, missing):
    refused = compose_config(SECRETS | {missing: ""})
    assert refused.returncode
    assert "set it in .env" in refused.stderr


def test_compose_builds_once_and_passes_on_every_setting(compose):
    settings = {f"CRITLAB_{name.upper()}": f"my-{name}" for name in Settings.model_fields}
    services = compose_services(SECRETS | settings)
    ours = {name: each for name, each in services.items() if each["image"] == "critlab"}
    assert ours.keys() == {"migrate", "api", "worker", "gpu-worker"}
    assert [name for name, each in services.items() if "build" in each] == ["migrate"]
    for name, service in ours.items():
        assert service["environment"].items() >= settings.items()
        if name != "migrate":
            assert (service["pull_policy"], "migrate" in service["depends_on"]) == ("never", True)
    (gpus,) = services["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert gpus == {"driver": "nvidia", "count": -1, "capabilities": ["gpu"]}  # -1 is all


def test_the_commands_and_settings_of_compose_work_natively(compose, tmp_path, postgres):
    services = compose_services()
    assert services["gpu-worker"]["command"] == services["worker"]["command"]
    redis_port = free_port()
    with Lab(tmp_path, token=SECRETS["CRITLAB_TOKEN"]) as lab:
        # Only names, ports and paths change: from the containers' to this machine's.
        local = {
            "postgresql://critlab:PG_SECRET@postgres:5432/critlab": postgres.new_database(),
            "redis:6379": f"127.0.0.1:{redis_port}",
            "/artifacts": str(tmp_path / "artifacts"),
            "0.0.0.0": "127.0.0.1",
            "8000": str(lab.port),
        }

        def here(text):
            for theirs, ours in local.items():
                text = text.replace(theirs, ours)
            return text

        def start(name, check=False):
            program, *arguments = (
                services[name]["healthcheck"]["test"][1:] if check else services[name]["command"]
            )
            command = [
                *(CRITLAB if program == "critlab" else [sys.executable]),
                *map(here, arguments),
            ]
            return lab.start(
                command, **{k: here(v) for k, v in services[name]["environment"].items()}
            ).popen

        lab.start(
            [
                need_program("redis-server"),
                *services["redis"]["command"][1:],
                "--port",
                redis_port,
                "--bind",
                "127.0.0.1",
            ]
        )
        until(lambda: listening(redis_port))
        assert start("migrate").wait() == 0
        start("api")
        assert start("worker", check=True).wait() == 1
        start("worker")
        lab.wait()
        run = lab.ended(lab.client.submit(quick(env="Pendulum-v1")))
        assert run["status"] == "succeeded"
        assert list((tmp_path / "artifacts" / run["id"]).iterdir())
        checks = [start(name, check=True) for name in ("api", "worker")]
        assert [check.wait() for check in checks] == [0, 0]


def test_the_wheel_runs_the_demo_outside_the_checkout(lab):
    folder, site = lab.folder, lab.folder / "site"
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(*folder.glob("*.whl"), site, "zip")
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"critlab"}
    # A Python that has the dependencies, and knows nothing of the checkout.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    command = [
        folder / "bare/bin/python",
        "-m",
        "critlab",
        "up",
        "--demo",
        "--port",
        lab.port,
        "--workers",
        1,
    ]
    up = lab.start(command, PYTHONPATH=paths, CRITLAB_ENV_MODULES="")
    until(lambda: f"Watch the demo at {lab.url}/#/studies/demo" in up.output)
    until(lambda: lab.http.get("studies/demo").is_success)
    run = lab.when(lab.client.study("demo")["run_ids"][0], lambda now: now["step"] > 1500)
    assert run["status"] in ("running", "succeeded")
    for path in ("", "docs", "static/study/page.js", "static/vendor/preact/LICENSE-htm"):
        assert lab.http.get(f"{lab.url}/{path}").is_success


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def make_venv(folder, *pythons):
    """The step of `make demo` that comes before any download."""
    for name in ("Makefile", "scripts"):
        if not (folder / name).exists():
            (folder / name).symlink_to(ROOT / name)
    command = [need_program("make"), ".venv/pyvenv.cfg", f"PYTHON={' '.join(map(str, pythons))}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def python_that_says(path, **told):
    """This Python, but for what it says of its version and machine. Its venvs get no pip."""
    told = {"version": (3, 12, 0), "mac": "", "machine": "x86_64"} | told
    setup = (
        "import platform, sys; sys.version_info = {version}; "
        "platform.python_version = lambda: '%d.%d.%d' % {version}; "
        "platform.mac_ver = lambda: ['{mac}']; platform.machine = lambda: '{machine}'"
    ).format(**told)
    python = sys._base_executable
    checking = f'[ "$1" = -c ] && exec {python} -c "{setup}$2" "$3"'
    return program(path, f'{checking}\nexec {python} "$@" --without-pip')


@pytest.mark.parametrize(
    ("told", "cause"),
    [
        ({"version": (3, 10, 13)}, "it is Python 3.10.13, and critlab needs 3.11"),
        ({"mac": "14.5"}, "for an Intel Mac"),
        ({"mac": "13.6", "machine": "arm64"}, "PyTorch needs 14"),
    ],
)
def test_make_names_the_cause_at_once_where_critlab_cannot_run(tmp_path, told, cause):
    done = make_venv(tmp_path, python_that_says(tmp_path / "python", **told), "absent")
    assert done.returncode
    assert cause in done.stderr
    assert "absent: it is not installed" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_make_finds_a_python_that_will_do_and_replaces_only_a_wrong_venv(tmp_path):
    good = python_that_says(tmp_path / "good", version=(3, 13, 0), mac="15.1", machine="arm64")
    old = python_that_says(tmp_path / "old", version=(3, 10, 13))
    inside, installed = tmp_path / ".venv/bin/python", tmp_path / ".venv/.installed"
    inside.parent.mkdir(parents=True)
    installed.touch()
    shutil.copy(good, inside)
    assert (make_venv(tmp_path, old).returncode, installed.exists()) == (0, True)
    shutil.copy(old, inside)
    assert "Making .venv afresh with" in make_venv(tmp_path, old, good).stdout
    assert ((tmp_path / ".venv/pyvenv.cfg").exists(), installed.exists()) == (True, False)


def test_the_manuals_backup_of_sqlite_opens(api, tmp_path):
    need_program("sqlite3")
    run = api.post("runs", json=quick(env="Pendulum-v1")).json()["id"]
    (command,) = re.findall(r"^sqlite3 .*", MANUAL, re.M)
    subprocess.run(command.replace("critlab-data/", ""), shell=True, cwd=tmp_path, check=True)
    query = ["sqlite3", tmp_path / "backup.db", "SELECT id FROM runs"]
    assert subprocess.check_output(query, text=True) == f"{run}\n"
