"""Tasks that are more than an id, from a study's spec to its runs. Nothing is trained."""

import pytest
from starlette.testclient import TestClient

from critlab.api.app import create_app
from critlab.code.packing import pack
from critlab.settings import Settings
from critlab.spec import tasks
from critlab.spec.kinds import runs_code
from tests.code.helpers import write
from tests.helpers import get, post
from tests.studies.helpers import runs_of, train_all

POINT = {"env": "point.py:make", "name": "Point", "total_steps": 50}
NOISY = {"env": "pendulum-v1", "wrappers": ["point.py:Noisy"], "env_kwargs": {"g": 5}}
STUDY = {"name": "s", "methods": ["TD3"], "seeds": 1, "base": {"total_steps": 200}}


@pytest.fixture
def owner(tmp_path):
    """The API, for someone who may run code."""
    app = create_app(Settings(data_dir=tmp_path / "data", token="t" * 32))
    headers = {"Authorization": f"Bearer {'t' * 32}"}
    with TestClient(app, "http://localhost/api/v1", headers=headers) as client:
        yield client


@pytest.fixture
def send(owner, tmp_path):
    def sent(**files):
        folder = write(tmp_path / "code", {"point.py": "def make(): ..."} | files)
        return owner.post("code", content=pack(folder)).json()["hash"]

    return sent


def cells(api):
    return [(run["env"], run["seed"], run["total_steps"]) for run in runs_of(api)]


def test_one_arm_trains_on_each_task_as_that_is_defined(owner, send):
    code, package = send(), {"env": "robots:Reach-v4", "requirements": ["robots"]}
    study = post(
        owner, "studies", STUDY | {"code": code, "envs": [POINT, NOISY, package, "Ant-v5"]}
    )
    assert len(study["arms"]) == 1
    point, noisy, reach, ant = specs = [run["spec"] for run in runs_of(owner)]
    assert [(spec["env"], spec["total_steps"]) for spec in specs] == [
        *(("Point", 50), ("Pendulum-v1+Noisy g=5", 200), ("robots:Reach-v4", 200), ("Ant-v5", 200))
    ]
    assert tasks.identity(point) == {"env": "point.py:make", "code": code}
    assert tasks.identity(noisy) == NOISY | {"env": "Pendulum-v1", "code": code}
    assert tasks.identity(reach) == package
    assert not ant.keys() & {"task", "tasks", "code"}
    assert list(map(tasks.needed_env, specs)) == [None, "Pendulum-v1", None, "Ant-v5"]
    assert list(map(runs_code, specs)) == [True, True, True, False]


@pytest.mark.parametrize(
    "env",
    [
        "robots:Reach-v4",
        {"env": "Pendulum-v1", "wrappers": "gymnasium.wrappers:TimeAwareObservation"},
        {"env": "LunarLanderContinuous-v3", "requirements": "box2d"},
    ],
)
def test_a_task_that_imports_code_needs_the_right_to_run_code(api, env):
    post(api, "studies", STUDY | {"envs": ["Ant-v5", {"env": "Ant-v5", "env_kwargs": {"a": 1}}]})
    for path, body in [
        ("runs", {"method": "TD3", "env": env}),
        ("studies", STUDY | {"envs": [env]}),
        ("studies/s/runs", {"envs": [env]}),
    ]:
        assert "takes no code" in post(api, path, body, status=403)["message"]
    assert [run["env"] for run in runs_of(api)] == ["Ant-v5", "Ant-v5 a=1"]


def test_an_edited_task_is_another_task_and_the_earlier_one_can_be_kept(owner, send):
    first, edited = send(), send(**{"point.py": "def make(): return 1"})
    study = STUDY | {"envs": [POINT, "Ant-v5"]}
    post(owner, "studies", study | {"code": first})
    answer = post(owner, "studies", study | {"code": edited})
    assert (answer["added"], len(answer["arms"])) == (1, 1)
    assert f"`code: {first}`" in answer["notices"][0]
    version = runs_of(owner)[-1]["env"]
    assert tasks.family(version) == "Point" != version
    again = post(owner, "studies", study | {"code": edited})
    assert (again["added"], again["notices"]) == (0, [])
    post(owner, "studies/s/runs", {"methods": ["SAC"]})
    assert {run["env"] for run in runs_of(owner) if run["method"] == "SAC"} == {version, "Ant-v5"}
    pinned = {"code": edited, "envs": [POINT | {"code": first}], "seeds": 2}
    assert post(owner, "studies", STUDY | pinned)["added"] == 1
    hashes = {(run["env"], tasks.task_code(run["spec"])) for run in runs_of(owner)}
    assert hashes == {("Point", first), (version, edited), ("Ant-v5", None)}


def test_a_tasks_own_length_holds_for_later_seeds_and_grows_by_itself(owner, send):
    study = STUDY | {"code": send(), "envs": [POINT, "Ant-v5"]}
    post(owner, "studies", study)
    train_all(owner)
    longer = study | {"envs": [POINT | {"total_steps": 80}, "Ant-v5"]}
    assert post(owner, "studies", longer)["extended"] == 1
    train_all(owner)
    assert post(owner, "studies/s/extend", {"total_steps": 100})["extended"] == 1
    assert len(post(owner, "studies", study | {"seeds": 2})["arms"]) == 1
    assert cells(owner) == [
        *(("Point", 0, 100), ("Ant-v5", 0, 200), ("Point", 1, 100), ("Ant-v5", 1, 200))
    ]


def test_tasks_are_added_to_a_study_with_its_code(owner, send):
    post(owner, "studies", STUDY | {"code": send(), "envs": [POINT]})
    post(owner, "studies/s/runs", {"envs": [NOISY | {"name": "Noisy"}, "ant-v5"], "seeds": 2})
    assert {env: steps for env, _, steps in cells(owner)} == {
        "Point": 50,
        "Noisy": 200,
        "Ant-v5": 200,
    }
    assert len(cells(owner)) == 6
    refusal = post(owner, "studies/s/runs", {"envs": ["CartPole-v1"]}, status=422)["message"]
    assert "Use PPO or PPO-LIRPG or an `agent`" in refusal


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"envs": ["pont.py:make"]}, "Did you mean 'point.py'"),
        ({"envs": ["../point.py:make"]}, "outside the code"),
        ({"envs": ["point.py:make"], "code": None}, "Add `code: .`"),
        ({"envs": ["bad.py:make"]}, "bad.py, of the task bad.py:make, is not valid Python"),
        ({"envs": [POINT, NOISY | {"name": "Point"}]}, "Two different tasks are called Point"),
        ({"envs": [NOISY | {"wrappers": ["Noisy"]}]}, "envs.0.wrappers.0: 'Noisy' names nothing"),
        ({"envs": [NOISY | {"wraper": []}]}, "Did you mean 'wrappers'"),
        ({"envs": [NOISY | {"env": "Pendlum-v1"}]}, "Did you mean 'Pendulum-v1'"),
        ({"envs": [{"env": "Ant-v5", "env_kwargs": {"xml_file": "a"}}]}, "never chooses"),
        ({"envs": ["Ant-v5", "CartPole-v1"]}, "envs.1: CartPole-v1 has discrete actions"),
        ({"envs": ["CarRacing-v3"], "methods": ["PPO"]}, "image observations, and PPO takes"),
        ({"envs": [POINT], "base": {"wrappers": ["point.py:Noisy"]}}, "Give it under `envs`"),
        ({"envs": [NOISY], "methods": [{"command": "ls {seed} {env}"}]}, "not get the wrappers"),
    ],
)
def test_a_wrong_task_is_refused_with_its_cause(owner, send, changes, reason):
    study = STUDY | {"code": send(**{"bad.py": "def ("})} | changes
    assert reason in post(owner, "studies", study, status=422)["message"]
    assert get(owner, "runs")["items"] == []
