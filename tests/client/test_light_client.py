"""packaging/client, installed by pip into a real Python 3.9, and used as on a login node."""

import json
import subprocess
import sys

import pytest

from tests.code.helpers import write
from tests.servers import ROOT, Lab

pytestmark = pytest.mark.slow

EVERY_MODULE = """
import importlib, pathlib, critlab
root = pathlib.Path(critlab.__file__).parent
for path in root.rglob("*.py"):
    compile(path.read_bytes(), path, "exec")
    if path.stem not in ("__main__", "sb3", "sb3_callback") and "stand_in" not in path.parts:
        parts = path.relative_to(root.parent).with_suffix("").parts
        importlib.import_module(".".join(parts).removesuffix(".__init__"))
"""
LOGGING = """
import sys, critlab, critlab.wandb as wandb
for seed in (0, 1):
    with wandb.init(project="light", config={"algo": "A", "env": "E", "seed": seed}) as run:
        run.log({"eval/return": seed}, step=10)
run = critlab.Client().start_run(study="light", method="B", env="E", config={"widths": {1, 2}})
run.log({"eval": {"return": 5}}, 10)
sys.exit(0)
"""
STUDY = """
name = "submitted"
code = "."
exclude = ["big"]
methods = [{command = "python3.9 train.py {seed} {env}"}]
envs = ["E"]
seeds = 1
"""
TRAIN = """
import critlab, wandb
wandb.init().log({"eval/return": 7}, step=3)
critlab.log({"a": {"b": 1}}, 3)
open("model.pt", "w").write("weights")
"""


@pytest.fixture(scope="module")
def light(tmp_path_factory, python39):
    folder = tmp_path_factory.mktemp("light")
    subprocess.run([python39, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "-q", ROOT / "packaging/client"], check=True)
    return folder


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("for-light"), token="the-token") as lab:
        lab.set(run_code=True)
        lab.serve(), lab.worker()
        yield lab


@pytest.fixture
def run(light, service):
    def run(program, *arguments, status=0, **variables):
        env = {k: v for k, v in service.env.items() if k != "PYTHONPATH"} | variables
        command = [light / "bin" / program, *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_it_is_small_and_each_of_its_modules_loads(light, run):
    assert sum(path.lstat().st_blocks * 512 for path in light.rglob("*")) < 25e6
    run("python", "-c", EVERY_MODULE)
    assert "light client" in run("critlab", "--help")
    assert run("critlab", "--version").startswith("critlab 0.")


def test_it_logs_compares_and_imports(run, service, tmp_path):
    run("python", "-c", LOGGING, CRITLAB_URL="http://127.0.0.1:0")
    assert "3 runs" in run("critlab", "import", ".", "--study", "light")
    run("python", "-c", LOGGING.replace('"light"', '"live"'))
    for study in ("light", "live"):
        runs = json.loads(run("critlab", "runs", "--study", study, "--json"))
        assert [(each["status"], each["last_return"]) for each in runs] == [
            ("succeeded", value) for value in (0, 1, 5)
        ]
    write(tmp_path, {"scores.csv": "step,eval/return\n10,2\n"})
    run("critlab", "import", "scores.csv", "--study", "live", "--method", "C", "--env", "E")
    assert "0.50" in run("critlab", "compare", "live")
    run("critlab", "edit", "live", "--tags", "a, b")
    run("critlab", "export", "live", "-o", "points.csv")
    assert "eval/return" in (tmp_path / "points.csv").read_text()


def test_it_submits_code_and_fetches_files(run, service, tmp_path, python39):
    files = {"study.toml": STUDY.replace("python3.9", python39), "train.py": TRAIN, "big": ""}
    write(tmp_path, files | {".netrc": "x", "key.py": "ghp" + "_" + "Ab1" * 12})
    assert "key.py:1" in run("critlab", "submit", "study.toml", status=1)
    (tmp_path / "key.py").unlink()
    assert "1 new run" in run("critlab", "submit", "study.toml", "--preview")
    assert ".netrc" in run("critlab", "submit", "study.toml", "--wait")
    (found,) = service.client.runs(study="submitted")
    assert service.curves(found) == {"eval/return": {3: 7}, "a/b": {3: 1}}
    assert list(service.http.get(f"code/{found['code']}").json()["files"]) == ["train.py"]
    run("critlab", "files", found["id"], "*.pt", "-o", "out", "--delete", "--yes")
    assert (tmp_path / "out/model.pt").read_text() == "weights"
    assert "model.pt" not in run("critlab", "files", found["id"])
    assert "whole of critlab" in run("critlab", "submit", "bundle.zip", status=1)
