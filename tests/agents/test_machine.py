"""What a worker and `critlab doctor` learn of a machine. The GPUs here are mocks of torch.cuda."""

import gc
import os
import subprocess
import sys
import warnings
from unittest import mock

import pytest
import torch

from critlab.agents import gpus, machine, probes, selfcheck
from critlab.agents.gpus import Gpu, find_gpus
from critlab.agents.memory import run_bytes
from critlab.agents.registry import make_learner
from critlab.agents.spaces import Spaces
from critlab.errors import Unavailable
from tests.agents.helpers import small_spec, spec_of, train_one, train_pack

OLD_DRIVER = "CUDA initialization: The NVIDIA driver on your system is too old (found 12020)."
OLD_CARD = "CUDA error: no kernel image is available for execution on the device\nFor debugging..."


def probe_here(name, **environment):
    with mock.patch.dict(os.environ, environment):
        return getattr(probes, name)()


@pytest.fixture
def driver(monkeypatch):
    """A machine with a driver, whose probes run in this process."""
    monkeypatch.setattr(gpus, "DRIVERS", [__file__])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpus, "probe", probe_here)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: mock.Mock(uuid="ab"))


def test_an_old_driver_is_named_with_its_cure(driver, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn(OLD_DRIVER, stacklevel=1))
    assert find_gpus() == [Gpu("", "GPU", 0, f"{OLD_DRIVER} {machine.GPU_FIX}")]


def test_an_old_card_is_unusable_and_its_neighbour_is_not(driver, monkeypatch):
    ones = torch.ones

    def on_card(shape, device):
        if device == "cuda:0":
            raise RuntimeError(OLD_CARD)
        return ones(shape)

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, GPU-ab12")
    monkeypatch.setattr(torch, "ones", on_card)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_name", ["V100", "H100"].__getitem__)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda index: (70, 80))
    reason = f"{OLD_CARD.splitlines()[0]}. {machine.GPU_FIX}"
    assert find_gpus() == [Gpu("3", "V100", 0, reason), Gpu("GPU-ab12", "H100", 70, None)]


def test_each_mig_device_is_found_though_a_process_sees_only_the_first(driver, monkeypatch):
    def first():
        return os.environ["CUDA_VISIBLE_DEVICES"].split(",")[0]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-a,MIG-b, MIG-c")
    monkeypatch.setattr(machine, "device_problem", lambda _: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: f"A100 {first()}")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (9, 10))
    assert find_gpus() == [Gpu(f"MIG-{x}", f"A100 MIG-{x}", 9, None) for x in "abc"]
    assert gpus.gpu_problem("MIG-b") is None
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert "no longer finds" in gpus.gpu_problem("MIG-b")


@pytest.mark.slow
@pytest.mark.parametrize("module", ["agents.probes", "reference"])
def test_torch_sends_nothing_to_triton_which_would_need_a_compiler(module):
    """torch reads the switch once, as it loads, and cannot read an empty one."""
    script = (
        f"import critlab.{module}; from torch._native import common_utils;"
        "print(common_utils.check_native_jit_disabled())"
    )
    environment = os.environ | {"TORCH_DISABLE_NATIVE_JIT": ""}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"True\n"
    fix = machine.with_fix("Failed to find C compiler. Please specify via CC environment variable.")
    assert ("TORCH_DISABLE_NATIVE_JIT" in fix, "driver" in fix) == (True, False)


def test_a_job_that_was_given_no_card_has_none_and_no_problem(driver, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert find_gpus() == []


def test_a_probe_that_crashes_costs_only_the_gpus(monkeypatch, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('libcuda.so.1: file too short')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(gpus, "DRIVERS", [__file__])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    (gpu,) = find_gpus()
    assert "libcuda.so.1: file too short" in gpu.problem


@pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU works")
def test_where_the_gpu_fails_a_job_ends_and_a_foreground_run_takes_the_cpu(monkeypatch, capsys):
    ended = train_one(small_spec("TD3", total_steps=60), device="cuda")
    assert (ended.outcome, machine.GPU_FIX in ended.error) == ("lost", True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(machine, "device_problem", lambda _: "It is too old.")
    assert [machine.choose_device(each) for each in ("auto", "cuda")] == ["cpu", "cuda"]
    assert "since the GPU fails: It is too old." in capsys.readouterr().err


@pytest.mark.parametrize("where", ["fused.mlp.Mlp.initial", "fused.critics.Critics.update"])
def test_a_pack_that_runs_out_of_memory_says_so_that_it_may_be_split(where, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.67 GiB.")

    monkeypatch.setattr(f"critlab.agents.{where}", full)
    for result in train_pack([small_spec("TD3", seed=seed) for seed in (0, 1)]):
        assert (result.outcome, result.out_of_memory) == ("lost", True)
        assert "Lower buffer_size" in result.error


def tensor_bytes():
    tensors = [each for each in gc.get_objects() if type(each) is torch.Tensor]
    storages = [each.untyped_storage() for each in tensors if not each.is_meta]
    return sum({each.data_ptr(): each.nbytes() for each in storages}.values())


def test_the_memory_estimate_is_just_above_what_a_learner_holds():
    spec, before = spec_of("SAC-MC", env="Humanoid-v5", total_steps=500_000), tensor_bytes()
    learner = make_learner(spec, [0], Spaces.of(348, 17))
    held = tensor_bytes() - before + 3 * sum(each.nbytes for each in learner.state().values())
    assert held < run_bytes(spec.model_dump()) < 1.15 * held
    assert run_bytes(spec_of("PPO", env="Humanoid-v5").model_dump()) < held / 3
    assert run_bytes(spec_of("SAC", env="lab/Echo-v0").model_dump()) is None


def test_a_worker_asks_all_this_without_torch_and_its_trainers_need_no_jit(monkeypatch):
    monkeypatch.delenv("TORCH_DISABLE_NATIVE_JIT")
    script = (
        "import os, sys, critlab.agents.memory, critlab.agents.selfcheck;"
        "print('torch' in sys.modules, os.environ['TORCH_DISABLE_NATIVE_JIT'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False 1\n"


def test_the_self_check_gives_a_cause_and_a_cure_for_each_fault(monkeypatch):
    def no_display(policy):
        raise Unavailable("Nothing here can draw.", "Install OSMesa.")

    def answer(name, device=None, CUDA_VISIBLE_DEVICES=None):
        if name == "kernel":
            return probes.kernel()
        if CUDA_VISIBLE_DEVICES == "2":
            raise gpus.ProbeFailed("It ended with status -11.")
        notices = ["Updating eagerly."] if CUDA_VISIBLE_DEVICES == "1" else []
        return {"speeds": {"TD3-MC": 1234.5}, "notices": notices, "errors": []}

    cards = [Gpu(str(n), "A100", 2**31, None) for n in range(3)] + [Gpu("3", "K80", 0, "Too old.")]
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setattr(selfcheck, "probe", answer)
    monkeypatch.setattr(selfcheck, "find_gpus", lambda: cards)
    expected = [
        ("compiler", "warning", "no-such-compiler", "install gcc"),
        ("rendering", "warning", "Nothing here can draw.", "Install OSMesa."),
        ("cpu", "ok", "TD3-MC at 1,234 steps/s.", ""),
        ("gpu 0", "ok", "A100, 2.0 GiB free", ""),
        ("gpu 1", "warning", "Updating eagerly.", "slower"),
        ("gpu 2", "failed", "status -11", "nvidia-smi"),
        ("gpu 3", "failed", "K80: Too old.", ""),
    ]
    for check, (*row, detail, fix) in zip(selfcheck.run_checks(no_display), expected, strict=True):
        assert [check.name, check.status] == row
        assert detail in check.detail
        assert fix in check.fix
