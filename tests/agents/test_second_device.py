"""The GPU's code path, on a stand-in device."""

import functools

import pytest
import torch

from critlab.agents import training
from critlab.agents.fused import base
from critlab.methods import METHODS
from tests.agents.helpers import small_spec, stopped_at, train_one, train_pack
from tests.agents.second_device import DEVICE, SecondDevice


@pytest.fixture
def device(monkeypatch):
    device = SecondDevice()
    captured = functools.partial(base.CapturedUpdates, capture=device.capture)
    monkeypatch.setattr(base, "CapturedUpdates", captured)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "stand-in")
    monkeypatch.setattr(training, "BackgroundEvaluator", lambda spec, *_: training.Evaluator(spec))
    return device


@pytest.mark.parametrize("method", METHODS)
def test_a_pack_trains_and_one_run_resumes_alone_as_on_the_cpu(
    method, device, tmp_path, monkeypatch
):
    settings = {"total_steps": 24, "eval_every": 12, "env_kwargs": {"max_episode_steps": 7}}
    on_policy = METHODS[method].algo == "ppo"
    if on_policy:
        settings |= {"rollout_steps": 8, "batch_size": 8, "epochs": 1}
    else:
        settings |= {"warmup_steps": 18, "learning_starts": 17}
    specs = [small_spec(method, seed=seed, **settings) for seed in (0, 1)]
    job = {"device": DEVICE, "artifacts": str(tmp_path)}
    with device:
        with stopped_at(monkeypatch, 20) as stop:
            results = train_pack(specs, stop=stop, **job)
        train_one(specs[0], results[0], **job)
    assert [(each.error, each.notices) for each in results] == [(None, [])] * 2
    assert results[0].started.step == 20
    assert on_policy or device.replays > 12
    for found, expected in zip(results, train_pack(specs), strict=True):
        assert found.curves.keys() == expected.curves.keys() > {"loss/actor", "eval/return"}
        for name, curve in expected.curves.items():
            assert found.curves[name] == pytest.approx(curve, rel=1e-3, abs=1e-5), name


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda x: x + torch.ones(2), "mixes the CPU"),
        (lambda x: x.sum().item(), "waits for the host"),
        (lambda x: x.cpu(), "waits for the host"),
        (lambda x: x.nonzero(), "waits for the host"),
        (lambda x: x.copy_(torch.ones(2)), "waits for the host"),
    ],
)
def test_the_stand_in_refuses_what_cuda_would(mistake, reason, device):
    with device:
        x = torch.ones(2, device=DEVICE)
        with pytest.raises(RuntimeError, match=reason):
            device.capture(lambda: mistake(x))


def test_a_replay_sees_new_values_but_not_a_tensor_that_has_moved(device):
    with device:
        held = {"x": torch.ones(2, device=DEVICE)}
        replay = device.capture(lambda: held["x"] * 2)
        held["x"].fill_(3)
        held["x"] = held["x"] + 10
        assert replay().cpu().tolist() == [6, 6]
