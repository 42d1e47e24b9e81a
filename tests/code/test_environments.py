"""Environments that uv really builds, from wheels in a folder."""

import os
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from critlab.spec_text import read_mapping
from tests.code.attempts import SCORE
from tests.code.helpers import output, submit, write
from tests.helpers import QUICK, need
from tests.servers import ROOT, Lab, find_program

pytestmark = pytest.mark.slow

VERSIONED = "import toy\ncritlab.log({'eval/return': toy.VERSION}, 1)"


def release(index, name, version, needs=()):
    about = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        f"{name}.py": f"VERSION = {version}",
        f"{about}/METADATA": "\n".join([*lines, *(f"Requires-Dist: {each}" for each in needs)]),
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    with zipfile.ZipFile(index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The worker's mirror, which has `toy` 1 and 2."""
    (folder := tmp_path / "index").mkdir()
    for version in (1, 2):
        release(folder, "toy", version)
    (settings := tmp_path / "uv.toml").write_text("no-index = true")
    variables = {"FIND_LINKS": folder, "CONFIG_FILE": settings, "CACHE_DIR": tmp_path / "uv"}
    for name, value in (variables | {"OFFLINE": 1, "PYTHON_DOWNLOADS": "never"}).items():
        monkeypatch.setenv(f"UV_{name}", str(value))
    return folder


def built(tmp_path):
    return list(tmp_path.glob("environments/*/pins.json"))


@pytest.mark.parametrize(
    ("requirements", "files"),
    [
        (["toy<2"], {}),
        (
            "needs/all.txt",
            {"needs/all.txt": "\ufeff# ours\r\n-r base.txt", "needs/base.txt": "toy==1"},
        ),
        (
            "pyproject.toml",
            {"pyproject.toml": "[project]\nname='a'\nversion='1'\ndependencies=['toy<2']"},
        ),
    ],
)
def test_a_command_gets_its_own_packages_and_none_of_the_workers(
    command, index, monkeypatch, requirements, files
):
    monkeypatch.setenv("PYTHONPATH", str(write(index.parent / "old", {"toy.py": "VERSION = 0"})))
    source = f"import importlib.util\nassert not importlib.util.find_spec('numpy')\n{VERSIONED}"
    run = command(source, files=files, requirements=requirements).run()
    assert (run.outcome, run.curves) == ("succeeded", {"eval/return": {1: 1}})
    assert run.provenance["packages"] == ["toy==1"]
    assert any("Installing" in text for text in run.building)


def test_a_lock_file_is_kept_to(command, index, tmp_path):
    project = "[project]\nname='a'\nversion='1'\nrequires-python='>=3.9'\ndependencies=['toy']"
    folder = write(tmp_path / "project", {"pyproject.toml": project})
    subprocess.run([find_uv_bin(), "lock", "--python", sys.executable], cwd=folder, check=True)
    release(index, "toy", 3)
    files = {name: (folder / name).read_text() for name in ("pyproject.toml", "uv.lock")}
    assert command(VERSIONED, files=files, requirements="uv.lock").run().curves == {
        "eval/return": {1: 2}
    }


def test_only_other_requirements_make_another_environment(command, index, tmp_path):
    files = {"a.txt": "-r b.txt", "b.txt": "toy==1"}
    for source in (VERSIONED, f"{VERSIONED}  # edited"):
        run = command(source, files=files, requirements="a.txt").run()
    assert (len(built(tmp_path)), run.building) == (1, [""])
    run = command(VERSIONED, files=files | {"b.txt": "toy==2"}, requirements="a.txt").run()
    assert (len(built(tmp_path)), run.curves["eval/return"]) == (2, {1: 2})


def test_two_slots_build_once_and_what_is_unused_is_cleared(command, index, tmp_path):
    runs = [command(VERSIONED, requirements=["toy"]) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        assert [run.outcome for run in pool.map(lambda run: run.run(), runs)] == ["succeeded"] * 2
    assert sum(any("Installing" in text for text in run.building) for run in runs) == 1
    (folder,) = (each.parent for each in built(tmp_path))

    def age_and_run_another(_):
        os.utime(folder, (0, time.time() - 15 * 86400))
        command(SCORE).run()

    in_use = command(f"{VERSIONED}\ntime.sleep(600)", requirements=["toy"])
    in_use.run(lambda run: run.curves and not run.stop and not age_and_run_another(run))
    assert folder.exists()
    age_and_run_another(None)
    assert not folder.exists()


def test_another_python_has_critlab_log_with_nothing_installed(command, index):
    program = find_program("python3.9")
    need(program and not subprocess.run([program, "-V"]).returncode, "there is no python3.9")
    run = command("critlab.log({'eval': {'return': sys.version_info[1]}}, 1)", python="3.9").run()
    assert run.curves == {"eval/return": {1: 9}}
    assert run.provenance["versions"]["python"].startswith("3.9.")
    project = (
        "[project]\nname='a'\nversion='1'\nrequires-python='>=3.9,<3.10'\ndependencies=['toy']"
    )
    run = command(VERSIONED, files={"pyproject.toml": project}, requirements="pyproject.toml").run()
    assert run.provenance["versions"]["python"].startswith("3.9.")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"requirements": ["toy==1", "toy==2"]}, "unsatisfiable"),
        ({"requirements": "nowhere.txt"}, "no file nowhere.txt"),
        ({"python": "3.99"}, "No interpreter found for Python 3.99"),
    ],
)
def test_a_failed_build_is_lost_and_gives_the_reason_once(command, index, capfd, fields, words):
    run = command(SCORE, **fields).run()
    assert (run.outcome, run.error.count(words)) == ("lost", 1)
    assert words not in f"{capfd.readouterr()} {run.notices}"
    assert not list(run.folder.glob("environments/*/"))


def test_a_failure_answers_other_seeds_but_a_retry_builds_again(command, index):
    first, second = (command(VERSIONED, requirements=["toy>2"]) for _ in range(2))
    assert first.run().error == second.run().error
    assert second.building == []
    release(index, "toy", 3)
    assert first.run().curves == {"eval/return": {1: 3}}


def test_a_cancel_ends_a_build(command, index, tmp_path):
    run = command(SCORE, requirements=["toy"]).run(lambda run: run.building)
    assert (run.outcome, built(tmp_path)) == ("stopped", [])


@pytest.fixture
def mirrored(tmp_path, index):
    with Lab(tmp_path, token="the-token", run_code=True) as lab:
        lab.serve()
        yield lab


def test_an_arms_later_seeds_get_its_versions_on_a_new_worker(mirrored, index, tmp_path, page):
    lab, method = mirrored, {"command": "python t.py {seed}", "requirements": ["toy"]}
    node = lab.worker()

    def add_seeds(count, **study):
        folder = write(tmp_path / "mine", {"t.py": f"import critlab\n{VERSIONED}"})
        return lab.ended(submit(lab, folder, methods=[method], seeds=count, **study)[-1])

    assert add_seeds(1)["last_return"] == 2
    node.stop()
    release(index, "toy", 3)
    lab.worker(CRITLAB_ENVIRONMENTS=str(tmp_path / "elsewhere"), UV_NO_CACHE="1")
    assert add_seeds(1, name="another", reuse=True)["last_return"] == 3
    run = add_seeds(2)
    assert (run["seed"], run["last_return"], run["building"]) == (1, 2, None)
    assert "+ toy==2" in output(lab, run)

    page.request.post(f"{lab.url}/api/v1/session", data={"token": "the-token"})
    page.goto(f"{lab.url}/#/runs/{run['id']}")
    page.get_by_text("1 package, on Python").click()
    expect(page.locator("#packages pre")).to_have_text("toy==2")


def test_an_agents_requirements_are_added_to_the_workers_packages(mirrored, index, tmp_path):
    release(index, "helper", 1, needs=["torch", "numpy>=2", "toy"])
    release(index, "dated", 1, needs=["numpy<2"])
    release(index, "numpy", 1)
    agent = """
        import critlab, helper, toy
        from critlab.reference import TD3
        critlab.log({"toy": toy.VERSION}, 0)
        class Mine(TD3):
            pass
    """
    mirrored.worker()
    methods = [
        {"method": name, "agent": "mine.py:Mine", "requirements": [name]}
        for name in ("helper", "dated")
    ]
    runs = submit(
        mirrored, write(tmp_path / "mine", {"mine.py": agent}), methods=methods, base=QUICK
    )
    good, dated = map(mirrored.ended, runs)
    assert (good["error"], good["provenance"]["packages"]) == (None, ["helper==1", "toy==2"])
    assert mirrored.curves(good)["toy"] == {0: 2}
    assert "numpy>=2" in dated["error"]


@pytest.mark.timeout(900)
def test_rl_zoo_runs_unchanged_in_its_own_environment_as_the_example_has_it(command, monkeypatch):
    if not os.environ.keys() & {"UV_FIND_LINKS", "UV_TORCH_BACKEND"}:
        pytest.skip("neither UV_FIND_LINKS nor UV_TORCH_BACKEND leads uv to a small build of torch")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    method = read_mapping(ROOT / "examples" / "rl-zoo.yaml")["methods"][1]
    method["config"]["eval_every"] = 200
    run = command("", env="Pendulum-v1", total_steps=400, **method).run()
    assert (run.outcome, run.error) == ("succeeded", None)
    assert list(run.curves["eval/return"]) == list(run.curves["train/return"]) == [200, 400]
    assert "logs/td3/Pendulum-v1_1/Pendulum-v1.zip" in run.stored
    assert any(each.startswith("rl-zoo3==") for each in run.provenance["packages"])
