"""A user's task in the training loop, from a file in the working directory."""

import sys
from collections import OrderedDict

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from critlab import InvalidInput, RunSpec, load_policy
from critlab.agents import video
from critlab.agents.envs.task import Task
from critlab.agents.evaluation import Evaluator, Player
from critlab.artifacts import Artifacts
from critlab.policy import Policy
from critlab.policy.observations import policy_input
from tests.agents.helpers import Result, small_spec, stopped_at, train_one
from tests.code.helpers import write
from tests.videos import frames_of

WALK = '''
import itertools
import os
import random

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    """It never passes its seed on, and draws from every generator that there is."""

    observation_space, action_space = spaces.Box(-9, 9, (2,)), spaces.Box(-1, 1, (1,))

    def __init__(self, length=7, info=None):
        self.length, self.info, self.x = length, info or {}, np.zeros(2)

    def reset(self, *, seed=None, options=None):
        self.t, self.x[:] = 0, np.random.randn(2)
        return self.x, {}

    def step(self, action):
        self.t += 1
        drift = random.random() + self.np_random.random() + self.action_space.sample()
        self.x += 0.1 * (action + drift + np.random.randn())
        return self.x, -abs(self.x[0]), False, self.t == self.length, self.info

    def render(self):
        return np.full((9, 9, 3), 20 * self.t, np.uint8)


def make(**kwargs):
    return Walk(**kwargs)


class Paid(gymnasium.RewardWrapper):
    def __init__(self, env, wage=1):
        super().__init__(env)
        self.wage = wage

    def reward(self, reward):
        return self.wage


class Curriculum(gymnasium.Wrapper):
    """Its rewards depend on how many episodes it has seen, which no seed brings back."""

    episodes = 0

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.episodes += truncated
        return observation, reward + self.episodes, terminated, truncated, info


class Late(gymnasium.Wrapper):
    """It says nothing of success until it has some: at the end of its third episode."""

    episodes = 0

    def step(self, action):
        *step, truncated, _ = self.env.step(action)
        self.episodes += truncated
        return *step, truncated, {"is_success": True} if truncated and self.episodes == 3 else {}


gymnasium.register("own/Walk-v0", Walk)
'''
RANDOM_AGENT = """
import random

import numpy as np

from helper import GAIN


class Jitter:
    def __init__(self, spec, observation_space, action_space): ...
    def act(self, observation, explore):
        return np.float32([explore * random.random() * np.random.rand()])
    def learn(self, replay): return {"gain": GAIN}
    def state_dict(self): return {}
    def load_state_dict(self, state): ...
"""
SHORT = {"total_steps": 70, "eval_every": 35, "eval_episodes": 2, "env_kwargs": {}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"walk.py": WALK, "helper.py": "GAIN = 1"}))
    (tmp_path / "jitter.py").write_text(RANDOM_AGENT)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    gymnasium.registry.pop("own/Walk-v0", None)
    for name in ("walk", "helper", "jitter", "broken"):
        sys.modules.pop(name, None)


def ppo(env="walk.py:make", **settings):
    return small_spec("PPO", env=env, **SHORT | {"rollout_steps": 16, "epochs": 1} | settings)


def jitter(env="walk.py:make", **settings):
    return RunSpec.stored(SHORT | {"agent": "jitter.py:Jitter", "env": env} | settings)


def resumed(spec, step, folder, monkeypatch):
    result = Result()
    with stopped_at(monkeypatch, step) as stop:
        train_one(spec, result, stop=stop, artifacts=str(folder))
    train_one(spec, result, artifacts=str(folder))
    assert (result.outcome, result.started.step) == ("succeeded", step), result.error
    return result


def final_policy(result, folder):
    return Policy.from_bytes(Artifacts(str(folder)).read("0", result.policies["final"]))


@pytest.mark.parametrize("spec_of", [ppo, jitter])
def test_a_task_repeats_and_resumes_exactly_whatever_it_draws_from(spec_of, folder, monkeypatch):
    result = resumed(spec_of(), 24, folder, monkeypatch)
    assert not [text for text in result.notices if "task" in text]
    assert result.curves == train_one(spec_of()).curves
    returns = result.curves["train/return"]
    assert returns == train_one(spec_of(eval_every=10)).curves["train/return"]
    assert returns != train_one(spec_of(seed=1)).curves["train/return"]


def test_a_function_a_class_a_module_and_a_registered_id_make_the_same_task():
    ways = ["walk.py:make", "walk.py:Walk", "walk:make", "walk.py:own/Walk-v0", "walk:own/Walk-v0"]
    first, *others = (train_one(ppo(env, total_steps=16)).curves for env in ways)
    assert list(first["train/return"]) == [7, 14]
    assert others == [first] * 4


def test_a_task_that_does_not_repeat_goes_on_and_says_so(folder, monkeypatch):
    """It is stopped between two episodes, where the new one alone would show no difference."""
    result = resumed(ppo(wrappers=["walk.py:Curriculum"]), 21, folder, monkeypatch)
    (notice,) = result.notices
    assert notice.startswith("The task walk.py:make+Curriculum did not repeat")


def test_wrappers_and_arguments_apply_in_training_and_in_evaluation():
    wrappers = [{"walk.py:Paid": {"wage": 2}}, "gymnasium.wrappers:TimeAwareObservation"]
    env = {"env": "walk.py:make", "env_kwargs": {"length": 50}, "wrappers": wrappers}
    result = train_one(ppo(env | {"total_steps": 10}, env_kwargs={"max_episode_steps": 5}))
    assert result.started.resolved["observation_size"] == 3
    assert result.curves["train/return"] == {5: 10, 10: 10}
    assert result.curves["eval/return"] == {0: 10, 10: 10}


def test_success_is_an_episodes_last_and_cost_its_sum():
    env = {"env": "walk.py:make", "env_kwargs": {"info": {"is_success": True, "cost": 0.5}}}
    curves = train_one(ppo(env, total_steps=14)).curves
    assert (curves["eval/success_rate"], curves["eval/cost"]) == ({0: 1, 14: 1}, {0: 3.5, 14: 3.5})
    assert (curves["train/success_rate"], curves["train/cost"]) == (
        {7: 1, 14: 1},
        {7: 3.5, 14: 3.5},
    )
    assert not {"eval/success_rate", "eval/cost"} & train_one(ppo(total_steps=7)).curves.keys()


def test_a_task_that_reports_success_only_when_it_has_some_has_none_otherwise():
    curves = train_one(ppo(wrappers=["walk.py:Late"], total_steps=35, eval_every=10)).curves
    assert curves["eval/success_rate"] == {0: 0, 10: 0, 20: 1, 30: 0, 35: 0}
    assert curves["train/success_rate"] == {21: 1, 28: 0, 35: 0}


def test_any_function_is_played_on_the_episodes_that_a_built_in_gets(folder):
    spec = ppo({"env": "walk.py:make", "env_kwargs": {"info": {"cost": 1}}}, total_steps=16)
    result, resets = train_one(spec, artifacts=str(folder)), []
    played = Player(spec).play(0, final_policy(result, folder), lambda: resets.append(1))
    logged = {name: curve[16] for name, curve in result.curves.items() if name.startswith("eval/")}
    assert (played, len(resets)) == (pytest.approx(logged), 2)
    with pytest.raises(InvalidInput, match=r"is no action of walk\.py:make"):
        Player(spec).play(0, lambda _: [1, 2], lambda: None)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("import not_installed", "could not be made: ModuleNotFoundError"),
        ("def __init__(self): 1 / 0", 'File "broken.py", line 4, in __init__'),
        ("def __new__(cls): return 3", "gave int, which is no gymnasium.Env"),
        ("action_space = None", "has no action_space"),
        ("action_space = spaces.MultiBinary(2)", "which no learner takes"),
        ("observation_space = spaces.Dict(a=spaces.Box(0, 9, (8, 8), 'u1'))", "inside a Dict"),
        ("def reset(self, seed): return self.x", "gave one ndarray from reset"),
        ("def reset(self): ...", "failed in reset: TypeError"),
        ("def step(self, a): return self.x, 0, False, {}", "gave 4 values from step"),
        ("def step(self, a): return self.x, None, False, False, {}", "cannot be read"),
        ("def step(self, a): return self.x, np.nan, False, False, {}", "a reward of nan"),
        (
            "def step(self, a): return self.x * np.nan, 0, 0, 0, {}",
            "observation that is not finite",
        ),
        ("def step(self, a): return [1, 2, 3], 0, 0, 0, {}", "observation of shape (3,)"),
        ("def step(self, a): return self.x, 0, 0, 0, {'cost': np.inf}", "info['cost'] of inf"),
        ("def step(self, a): raise SystemExit(1)", "failed in step: SystemExit"),
    ],
)
def test_a_fault_of_the_task_bears_its_name_and_is_not_the_methods(body, reason, folder):
    source = f"from walk import *\n\nclass Broken(Walk):\n    {body}"
    (folder / "broken.py").write_text(source)
    result = train_one(ppo({"env": "broken.py:Broken", "name": "Mine"}))
    assert result.outcome == "lost"
    assert result.error.startswith("The task Mine ")
    assert reason in result.error


def test_a_misspelt_name_in_a_file_gets_a_suggestion():
    assert "Did you mean 'make'" in train_one(ppo("walk.py:mkae")).error
    assert "Did you mean 'Paid'" in train_one(ppo(wrappers=["walk.py:Payd"])).error


def test_an_agent_and_a_task_from_two_versions_of_one_folder_each_get_their_own(folder):
    lazy = "def reward(self, reward):\n        import helper, pathlib\n"
    lazy += "        return helper.GAIN * int(pathlib.Path('scale.txt').read_text())\n\n    def _"
    old = {"walk.py": WALK.replace("def reward", lazy), "helper.py": "GAIN = 5", "scale.txt": "2"}
    spec = jitter(wrappers=["walk.py:Paid"], total_steps=7)
    curves = train_one(spec, task_folder=str(write(folder / "earlier", old))).curves
    assert (curves["train/return"], curves["gain"]) == ({7: 70}, {7: 1})


def test_a_video_shows_the_task_as_it_draws_itself_and_needs_leave_to_run_its_code(folder):
    policy = final_policy(train_one(ppo(total_steps=7), artifacts=str(folder)), folder)
    with pytest.raises(InvalidInput, match="is submitted code"):
        video.record(policy, "episode.mp4")
    video.record(policy, "episode.mp4", run_code=True)
    frames = frames_of("episode.mp4", 252)
    assert [round(frame[0] / 20) for frame in frames] == list(range(7))


NESTED = spaces.Dict(
    OrderedDict(
        z=spaces.Box(-1, 1, (2, 2)),
        a=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
        m=spaces.MultiDiscrete([2, 3], start=[1, 0]),
    )
)


@pytest.mark.parametrize("space", [NESTED, NESTED["z"], NESTED["a"], NESTED["a"][0], NESTED["m"]])
def test_a_policy_flattens_an_observation_as_gymnasium_does(space, monkeypatch):
    task = Task(ppo())
    monkeypatch.setattr(type(task.env), "observation_space", space)
    layout, size = Task(ppo()).layout, spaces.flatdim(space)
    space.seed(0)
    for raw in (space.sample() for _ in range(20)):
        flat = spaces.flatten(space, raw)
        assert np.array_equal(policy_input(raw, layout, size), flat.astype(np.float32))
        assert np.array_equal(policy_input(flat, layout, size), flat.astype(np.float32))
    with pytest.raises(InvalidInput):
        policy_input(np.full(17, 9), layout, size)


@pytest.mark.parametrize("env", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_a_downloaded_policy_plays_a_discrete_task_as_gymnasium_gives_it(env, folder):
    result = train_one(spec := ppo(env, total_steps=32, eval_episodes=5), artifacts=str(folder))
    (folder / "policy").write_bytes(final_policy(result, folder).to_bytes())
    policy = load_policy(folder / "policy")
    assert type(policy(gymnasium.make(env).reset(seed=0)[0])) is int
    played = Player(spec).play(0, policy, policy.reset)
    assert played == Evaluator(spec).evaluate(policy, 0).metrics
    assert played["eval/length"] == result.curves["eval/length"][32]
