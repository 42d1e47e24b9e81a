"""Discrete actions, images, memories, and transitions by their numbers."""

import shutil
import sys
import tracemalloc

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from critlab import InvalidInput, RunSpec, load_policy, reference
from critlab.agents import checkpoints, video
from critlab.agents.evaluation import Evaluator, Player
from critlab.agents.own.loading import load_class
from critlab.agents.own.stored import StoredSteps
from critlab.agents.replay import Transition, make_replay
from critlab.agents.spaces import Spaces
from critlab.agents.streams import Streams
from critlab.artifacts import Artifacts
from tests.agents.helpers import small_spec, train_one, train_pack
from tests.agents.test_own_tasks import resumed
from tests.servers import ROOT

OWN = '''
import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from critlab import reference


class Guess(gymnasium.Env):
    """Name the sign that is shown: 4, 5 or 6. With `once`, it is shown only at the start."""

    observation_space, action_space = spaces.Box(0, 1, (3,)), spaces.Discrete(3, start=4)

    def __init__(self, once=False):
        self.once = once

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.sign = 0, self.np_random.integers(3)
        return np.eye(3)[self.sign], {}

    def step(self, action):
        assert action in self.action_space
        self.t, reward = self.t + 1, float(action - 4 == self.sign)
        self.sign = self.sign if self.once else self.np_random.integers(3)
        return np.eye(3)[self.sign] * (not self.once), reward, False, self.t == 5, {}


class Recall:
    def __init__(self, spec, observation_space, action_space):
        self.seen = None

    def reset(self):
        self.seen = torch.zeros(3)

    def act(self, observation, explore):
        self.seen += observation
        return self.seen.argmax()

    def learn(self, replay): ...
    def state_dict(self): return vars(self)
    def load_state_dict(self, state): vars(self).update(state)


class OutOfRange(Recall):
    def act(self, observation, explore): return 3


class Values(Recall):
    def act(self, observation, explore): return observation


class Sized(reference.PPO):
    def __init__(self, spec, observation_size, action_size):
        super().__init__(spec, observation_size, action_size)


class PPO(reference.PPO): ...
class SAC(reference.SAC): ...
class TD3(reference.TD3): ...
'''
PIXELS = {"env": "point.py:Point", "wrappers": ["point.py:Pixels"]}
LOOP = {"total_steps": 48, "eval_every": 48, "eval_episodes": 2}
OFF_POLICY = {"hidden": [8], "batch_size": 4, "warmup_steps": 30, "learning_starts": 25}
ON_POLICY = {"algo": "ppo", "hidden": [8], "batch_size": 8, "rollout_steps": 16, "epochs": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/any-task", tmp_path, dirs_exist_ok=True))
    (tmp_path / "own.py").write_text(OWN)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for name in ("own", "point", "dqn", "pixel_sac"):
        sys.modules.pop(name, None)


def agent(name, env, **settings):
    return RunSpec.stored(LOOP | {"agent": f"own.py:{name}", "env": env} | settings)


def downloaded(result, spec, folder):
    (folder / "policy").write_bytes(Artifacts(str(folder)).read("0", result.policies["final"]))
    return load_policy(folder / "policy", agent=load_class(spec.agent, folder))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["PPO", "PPO-LIRPG", "reference"])
def test_discrete_actions_are_learned(method):
    settings = {"total_steps": 1280, "eval_every": 1280, "eval_episodes": 10, "gamma": 0}
    settings |= {"rollout_steps": 128, "batch_size": 64, "epochs": 4, "actor_lr": 3e-3}
    if method == "reference":
        spec = agent("PPO", "own.py:Guess", algo="ppo", **settings)
    else:
        more = {"meta_lr": 3e-3, "total_steps": 3840} if method == "PPO-LIRPG" else {}
        spec = small_spec(method, env="own.py:Guess", env_kwargs={}, **settings | more)
    result = train_one(spec)
    first, *_, last = result.curves["eval/return"].values()
    assert first < 5 == last


@pytest.mark.parametrize("method", ["PPO", "PPO-LIRPG"])
def test_discrete_runs_resume_exactly_and_a_pack_changes_no_episode(method, folder, monkeypatch):
    specs = [small_spec(method, env="CartPole-v1", total_steps=140, seed=seed) for seed in (0, 1)]
    alone = resumed(specs[0], 90, folder, monkeypatch)
    assert alone.curves == train_one(specs[0]).curves
    assert alone.curves["train/return"] == train_pack(specs)[0].curves["train/return"]


@pytest.mark.parametrize(
    ("name", "env", "settings"),
    [
        ("SAC", PIXELS, {"algo": "sac", "buffer_size": 30, **OFF_POLICY}),
        ("TD3", PIXELS, {"algo": "td3", "variant": "mc", **OFF_POLICY}),
        ("PPO", PIXELS, ON_POLICY),
        ("PPO", "CartPole-v1", ON_POLICY),
        ("PPO", "point.py:Point", ON_POLICY),
    ],
    ids=["SAC-images", "TD3-MC-images", "PPO-images", "PPO-discrete", "PPO-vectors"],
)
def test_a_bare_subclass_resumes_exactly_and_its_policy_plays_alike(
    name, env, settings, folder, monkeypatch
):
    monkeypatch.setattr(checkpoints, "SEGMENT_ROWS", 13)
    spec = agent(name, env, **settings)
    result = resumed(spec, 41, folder, monkeypatch)
    assert result.curves == train_one(spec).curves
    policy = downloaded(result, spec, folder)
    assert bool(policy.graph) == (env == "point.py:Point")
    played = Player(spec).play(0, policy, policy.reset)
    assert played["eval/return"] == pytest.approx(result.curves["eval/return"][48], 1e-5)


def test_an_image_policy_says_what_it_needs_and_its_video_shows_what_it_sees(folder):
    spec = agent("SAC", PIXELS, algo="sac", total_steps=1)
    policy = downloaded(train_one(spec, artifacts=str(folder)), spec, folder)
    assert policy(np.zeros((4, 32, 32, 3), np.uint8)).shape == (4, 2)
    with pytest.raises(InvalidInput, match="whole numbers from 0 to 255"):
        policy(np.zeros((32, 32, 3)))
    with pytest.raises(InvalidInput, match=r"images of shape \(32, 32, 3\)"):
        policy(np.zeros((3, 32, 32), np.uint8))
    with pytest.raises(InvalidInput, match=r"needs its class, own\.py:SAC"):
        load_policy(folder / "policy")
    del sys.modules["point"].Point.metadata["render_modes"][:]
    video.record(policy, "episode.mp4", run_code=True)
    assert (folder / "episode.mp4").stat().st_size > 1000


@pytest.mark.parametrize(
    "shape", [(64, 64, 3), (3, 64, 64), (4, 84, 84), (4, 20, 30, 3), (28, 28), (5, 5, 2)]
)
def test_the_default_encoder_finds_the_planes_of_any_layout(shape):
    encoder = reference.make_encoder(Box(0, 255, shape, np.uint8))
    images = torch.zeros(2, *shape, dtype=torch.uint8)
    sides = [side for side in shape if side > 4]
    assert list(encoder.planes(images).shape[2:]) == sides
    assert encoder(images).shape == (2, encoder.features)


def test_the_encoder_learns_from_the_critics():
    spec = RunSpec(method="SAC", env="Pendulum-v1", hidden=[8], batch_size=4)
    sac = reference.SAC(spec, IMAGES.observation, IMAGES.action)
    before = [each.clone() for each in sac.observation_encoder.parameters()]
    sac.update(stored(IMAGES, 8, 8)[0])
    assert not any(map(torch.equal, before, sac.observation_encoder.parameters()))


IMAGES = Spaces.of(Box(0, 255, (8, 8, 3), np.uint8), 1)


def stored(spaces, capacity, count, length=3):
    """A replay, and all that was added to it. The reward is the transition's number."""
    replay, generator = make_replay(1, capacity, spaces, torch.empty(0)), np.random.default_rng(0)
    added, now = [], spaces.random_observations(generator, 1)
    for number in range(count):
        following, start = spaces.random_observations(generator, 2)[:, None]
        ended = number % length == length - 1
        columns = np.float32([[[number % 2]], [[number]], [[1]], [[ended]]])
        replay.add(step := Transition(now, *columns, following))
        added, now = [*added[-100:], step], start if ended else following
    return StoredSteps(replay, Streams([0]), spaces.discrete), replay, added


@pytest.mark.parametrize("spaces", [IMAGES, Spaces.of(2, Discrete(2))], ids=["images", "discrete"])
@pytest.mark.parametrize("count", [5, 7, 8, 30, 31])
def test_replay_gives_back_each_transition_by_its_number_also_after_a_checkpoint(spaces, count):
    steps, replay, added = stored(spaces, 7, count)
    again = make_replay(1, 7, spaces, torch.empty(0))
    for start in range(steps.oldest, count, 4):
        again.write(0, start, replay.read(0, start, min(start + 4, count)))
    again.added, numbers = count, range(steps.oldest, count)
    for each in (steps, StoredSteps(again, Streams([0]), spaces.discrete)):
        batch = each.at(numbers)
        for found, expected in zip(batch, zip(*added[steps.oldest :], strict=True), strict=True):
            assert np.array_equal(found, np.concatenate(expected))
    assert batch.observation.numpy().dtype == spaces.observation.dtype
    assert batch.action.dtype == (torch.int64 if spaces.discrete else torch.float32)
    pairs = torch.tensor([[count - 2], [count - 4]]) + torch.arange(2)
    assert torch.equal(steps.at(pairs).reward, pairs[:, :, None].float())
    for outside in (steps.oldest - 1, count):
        with pytest.raises(InvalidInput, match=f"holds {steps.oldest} to {count - 1}"):
            steps.at([outside])


def test_replay_holds_100_000_frames_in_under_one_and_a_half_gigabytes():
    """A hundredth of them is measured, in episodes of ten steps."""
    tracemalloc.start()
    kept = stored(Spaces.of(Box(0, 255, (64, 64, 3), np.uint8), 1), 1000, 2500, length=10)[1]
    size = tracemalloc.get_traced_memory()[0] + kept.everything().reward.untyped_storage().nbytes()
    tracemalloc.stop()
    assert 1.2e9 < 100 * size < 1.5e9


def test_an_agent_with_a_memory_is_reset_for_each_episode_and_evaluation_leaves_it_alone(
    folder, monkeypatch
):
    env = {"env": "own.py:Guess", "env_kwargs": {"once": True}}
    spec = agent("Recall", env, total_steps=40, eval_every=7, eval_episodes=12)
    result = resumed(spec, 23, folder, monkeypatch)
    assert {*result.curves["train/return"].values(), *result.curves["eval/return"].values()} == {5}
    policy = downloaded(result, spec, folder)
    assert Evaluator(spec).evaluate(policy, 0).episode_return == 5
    policy.reset()
    assert [policy([0, 0, 1]), policy([0, 0, 0])] == [6, 6]
    with pytest.raises(InvalidInput, match="one episode at a time"):
        policy(np.eye(3))


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("OutOfRange", {}, "act returned 3. This task needs one whole number, from 0 to 2."),
        ("Values", {}, "returned an action of shape (3,)"),
        ("Sized", {"algo": "ppo"}, "Name the arguments of its __init__"),
        ("SAC", {"algo": "sac"}, "discrete actions, and SAC needs continuous actions. Use PPO"),
    ],
)
def test_a_class_that_does_not_fit_the_task_is_told_why(name, settings, reason):
    result = train_one(agent(name, "own.py:Guess", **settings))
    assert result.outcome == "failed"
    assert reason in result.error


@pytest.mark.slow
def test_the_example_dqn_trains_and_resumes_exactly(folder, monkeypatch):
    spec = agent("", "CartPole-v1", agent="dqn.py:DQN", total_steps=1040, eval_every=1040)
    assert resumed(spec, 1020, folder, monkeypatch).curves == (curves := train_one(spec).curves)
    assert curves["loss/q"][1040] < curves["loss/q"][1000]
