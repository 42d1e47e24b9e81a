"""The Compose file, and the packages that users install."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from ruamel.yaml import YAML

from tests.helpers import need_program, quick
from tests.servers import CRITLAB, ROOT, Lab, free_port, listening, until

SECRETS = {"CRITLAB_TOKEN": "t0ken", "POSTGRES_PASSWORD": "PG_SECRET", "REDIS_PASSWORD": "r3dis"}


def compose_config(secrets):
    command = [
        need_program("docker-compose"),
        "--profile",
        "gpu",
        "config",
    ]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | secrets, capture_output=True, text=True
    )


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    refused = compose_config(SECRETS | {missing: ""})
    assert refused.returncode
    assert "set it in .env" in refused.stderr


def test_the_commands_and_settings_of_compose_work_natively(tmp_path, postgres):
    services = YAML(typ="safe").load(compose_config(SECRETS).stdout)["services"]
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
        assert start("worker", check=True).wait() == 1
        start("api")
        start("worker")
        lab.wait()
        run = lab.ended(lab.client.submit(quick(env="Pendulum-v1")))
        assert run["status"] == "succeeded"
        assert list((tmp_path / "artifacts" / run["id"]).iterdir())
        assert [start(name, check=True).wait() for name in ("api", "worker")] == [0, 0]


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
    until(lambda: "Watch the demo at" in up.output)
    run = lab.when(lab.client.study("demo")["run_ids"][0], lambda now: now["step"] > 1500)
    assert run["status"] in ("running", "succeeded")
    for path in ("", "docs", "static/study/page.js", "static/vendor/preact/LICENSE-htm"):
        assert lab.http.get(f"{lab.url}/{path}").is_success
