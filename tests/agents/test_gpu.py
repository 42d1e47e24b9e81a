import pytest
import torch

from critlab.methods import METHODS
from tests.agents.helpers import (
    Result,
    filled_learner,
    small_spec,
    stopped_at,
    train_one,
    train_pack,
)

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.mark.parametrize("method", ["DDPG", "DDPG-MC", "TD3", "TD3-MC", "SAC", "SAC-MC"])
def test_captured_updates_equal_the_cpus(method):
    cpu, gpu = (filled_learner(method, (1, 2), torch.float32, device) for device in ("cpu", "cuda"))
    for _ in range(5):
        cpu.update(cpu.draw(True), True)
        gpu.captured(gpu.draw(True), True)
    assert gpu.captured.graphs[True], gpu.notices
    torch.testing.assert_close(gpu.state(), cpu.state(), rtol=1e-3, atol=1e-4, check_device=False)


@pytest.mark.parametrize("method", METHODS)
def test_a_pack_trains_with_no_fallback(method):
    results = train_pack([small_spec(method, seed=seed) for seed in range(3)], device="cuda")
    assert [(each.outcome, each.notices) for each in results] == [("succeeded", [])] * 3


def test_a_checkpoint_moves_between_gpu_and_cpu(tmp_path, monkeypatch):
    spec, result = small_spec("SAC-MC"), Result()
    for device, step in (("cuda", 100), ("cpu", 200), ("cuda", None)):
        with stopped_at(monkeypatch, step) as stop:
            train_one(spec, result, stop=stop, device=device, artifacts=str(tmp_path))
    assert (result.outcome, result.started.step) == ("succeeded", 200)
