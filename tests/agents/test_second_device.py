"""The GPU's code path, on a stand-in device."""

import gc
import sys
import weakref

import pytest
import torch

from critlab import RunSpec
from critlab.agents import graphs, training
from critlab.agents.on_policy.ppo import Ppo
from critlab.methods import METHODS
from tests.agents.helpers import Result, small_spec, stopped_at, train_one, train_pack
from tests.agents.second_device import DEVICE, SecondDevice


@pytest.fixture
def device(monkeypatch):
    device = SecondDevice()
    monkeypatch.setattr(graphs, "capture", device.capture)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "stand-in")
    # Its processes hold no tensor, and have a test of their own.
    monkeypatch.setattr(training, "BackgroundEvaluator", lambda spec, *_: training.Evaluator(spec))
    return device


def tiny_spec(method, seed=0, **settings):
    settings |= {"total_steps": 12, "eval_every": 5, "env_kwargs": {"max_episode_steps": 7}}
    if METHODS[method].algo == "ppo":
        settings = {"rollout_steps": 3, "batch_size": 3, "epochs": 1} | settings
    else:
        settings |= {"warmup_steps": 6, "learning_starts": 7}
    return small_spec(method, seed=seed, hidden=[4], **settings)


def assert_same_curves(found, expected):
    assert found.curves.keys() == expected.curves.keys() > {"loss/actor", "eval/return"}
    for name, curve in expected.curves.items():
        assert found.curves[name] == pytest.approx(curve, rel=1e-3, abs=1e-5), name


@pytest.mark.parametrize("method", METHODS)
def test_runs_start_and_resume_alone_and_in_a_pack_as_on_the_cpu(
    method, device, tmp_path, monkeypatch
):
    specs, results = [tiny_spec(method, seed) for seed in range(3)], [Result() for _ in range(3)]

    def train(seeds, stop_at=None):
        with device, stopped_at(monkeypatch, stop_at, *map(str, seeds)) as stop:
            chosen = [specs[seed] for seed in seeds], [results[seed] for seed in seeds]
            train_pack(*chosen, stop, ids=seeds, device=DEVICE, artifacts=str(tmp_path))

    train([0], stop_at=7)
    train([1, 2], stop_at=7)
    train([0, 1])
    train([2])
    for found, expected in zip(results, train_pack(specs), strict=True):
        assert (found.error, found.notices, found.started.step) == (None, [], 7)
        assert found.started.provenance["device"] == DEVICE
        assert_same_curves(found, expected)
    assert device.replays > 2 * results[0].points["time/updates"][12]  # each, and the checks


def test_ppos_shorter_last_minibatch_has_a_graph_of_its_own(device):
    spec = tiny_spec("PPO", rollout_steps=5)
    with device:
        found = train_one(spec, device=DEVICE)
    assert (found.notices, device.replays) == ([], 2 + 4)
    assert_same_curves(found, train_one(spec))


def test_a_rollout_that_is_not_kept_in_place_is_caught(device, monkeypatch):
    monkeypatch.setattr(Ppo, "static_buffer", lambda self, name, tensor: tensor)
    with device:
        assert "a tensor that has moved" in train_one(tiny_spec("PPO"), device=DEVICE).error


@pytest.mark.parametrize("method", ["SAC-MC", "PPO"])
def test_where_a_capture_fails_the_run_goes_on_eagerly_and_says_so(method, device, monkeypatch):
    def reading(work):
        return device.capture(lambda: work()["loss/actor"].item())

    monkeypatch.setattr(graphs, "capture", reading)
    with device:
        found = train_one(tiny_spec(method), device=DEVICE)
    (notice,) = found.notices
    assert notice.startswith("Updating eagerly: ")
    assert_same_curves(found, train_one(tiny_spec(method)))


def test_an_old_graph_is_collected_before_a_capture_and_never_during_one(device, monkeypatch):
    class OldGraph:
        def __init__(self):
            self.cycle = self

    def capture(work):
        seen.append((old(), gc.isenabled()))
        return device.capture(work)

    seen, graph = [], OldGraph()
    gc.collect()  # which moves it to the generation that is seldom looked at
    old = weakref.ref(graph)
    del graph
    monkeypatch.setattr(graphs, "capture", capture)
    with device:
        assert train_one(tiny_spec("TD3"), device=DEVICE).outcome == "succeeded"
    assert (seen, gc.isenabled()) == ([(None, False)] * 2, True)


@pytest.mark.parametrize("method", ["TD3", "PPO"])
def test_with_no_memory_for_a_capture_a_pack_asks_to_be_halved(method, device, monkeypatch):
    def full(work):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")

    monkeypatch.setattr(graphs, "capture", full)
    with device:
        pack = train_pack([tiny_spec(method, seed) for seed in (0, 1)], device=DEVICE)
        alone = train_one(tiny_spec(method), device=DEVICE)
    assert [(each.outcome, each.out_of_memory) for each in pack] == [("lost", True)] * 2
    assert (alone.outcome, alone.notices[0][:16]) == ("succeeded", "Updating eagerly")


CLIMBER = """
import torch


class Climber:
    def __init__(self, spec, observation_size, action_size):
        self.weights = torch.zeros(observation_size, action_size, device=spec.device)
        self.tally, self.mean, self.recent = torch.zeros(2), None, []

    def act(self, observation, explore):
        return torch.tanh(observation @ self.weights)

    def learn(self, replay):
        seen = replay.latest(1).observation
        self.mean = seen if self.mean is None else 0.9 * self.mean + 0.1 * seen
        self.recent = [*self.recent[-2:], seen]
        self.weights = self.weights + 0.01 * (self.mean + torch.cat(self.recent).sum(0)).T
        self.tally = self.tally + torch.ones(2)
        return {"loss/actor": self.weights.sum()}

    def state_dict(self):
        return vars(self)

    def load_state_dict(self, state):
        vars(self).update(state)
"""


def test_a_users_agent_that_began_on_a_cpu_goes_on_on_the_device(device, tmp_path, monkeypatch):
    """It has a tensor for the device, one for the CPU, and some that it makes only later."""
    (tmp_path / "climber.py").write_text(CLIMBER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda _: torch.get_rng_state())
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda *_: None)
    settings = {"agent": "climber.py:Climber", "env": "Pendulum-v1", "eval_episodes": 1}
    settings |= {"total_steps": 12, "eval_every": 5, "env_kwargs": {"max_episode_steps": 7}}
    spec, moved = RunSpec.stored(settings), Result()
    with stopped_at(monkeypatch, 6) as stop:
        train_one(spec, moved, stop=stop, artifacts=str(tmp_path))
    with device:
        train_one(spec, moved, device=DEVICE, artifacts=str(tmp_path))
    assert (moved.error, moved.outcome, moved.started.step) == (None, "succeeded", 6)
    assert_same_curves(moved, train_one(spec))
    del sys.modules["climber"]


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda x: x + torch.ones(2), "mixes the CPU"),
        (lambda x: torch.cat([torch.ones(2), x]), "mixes the CPU"),
        (lambda x: x.sum().item(), "waits for the host"),
        (lambda x: bool(x.any()), "waits for the host"),
        (lambda x: x.cpu(), "waits for the host"),
        (lambda x: x.nonzero(), "waits for the host"),
        (lambda x: x[x > 0], "waits for the host"),
        (lambda x: x.copy_(torch.ones(2)), "waits for the host"),
    ],
)
def test_the_stand_in_refuses_what_cuda_would(mistake, reason, device):
    with device:
        x = torch.ones(2, device=DEVICE)
        with pytest.raises(RuntimeError, match=reason):
            device.capture(lambda: mistake(x))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda held: held.update(x=held["x"] + 10), "a tensor that has moved"),
        (lambda held: held.update(x=held["x"][:1]), "a new shape"),
        (lambda held: held.update(factor=3), "another number"),
        (lambda held: held.update(operation=torch.add), "another operation"),
    ],
)
def test_a_replay_takes_new_values_and_fails_on_any_other_change(change, reason, device):
    with device:
        held = {"x": torch.ones(2, device=DEVICE), "factor": 2, "operation": torch.mul}
        replay = device.capture(lambda: held["operation"](held["x"], held["factor"]))
        first = replay()
        held["x"].fill_(3)
        assert replay() is first
        assert first.cpu().tolist() == [6, 6]
        change(held)
        with pytest.raises(RuntimeError, match=reason):
            replay()
