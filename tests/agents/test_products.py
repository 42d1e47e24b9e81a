import errno
import functools
import os

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from critlab.agents.fused import kernel
from critlab.agents.fused.optimiser import Optimiser
from critlab.agents.fused.products import Product, Products
from tests.agents.helpers import small_spec, train_one
from tests.helpers import need

sizes = st.sampled_from([1, 2, 7, 16, 17, 63, 64, 65, 100, 129, 300, 513])


def need_the_kernel():
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("the sparse kernel needs AVX2")
    need(kernel.loaded_kernel(), "the sparse kernel did not build")


def sparse(*shape):
    """As behind a ReLU: with scattered zeros, and with whole rows and columns of them."""
    stack, rows, columns = shape
    alive = (torch.rand(stack, rows, 1) < 0.8) & (torch.rand(stack, 1, columns) < 0.8)
    return torch.randn(shape).relu() * alive


def computed(x, weight, *ending):
    out = torch.full((*x.shape[:2], weight.shape[2]), torch.nan)
    Products([Product(x, weight, out, *ending)])()
    return out


@settings(max_examples=80)
@given(
    st.integers(1, 3), sizes, sizes, sizes, st.booleans(), st.sampled_from(["relu", "gate", None])
)
def test_products_equal_torchs_at_any_shape(stack, m, k, n, transposed, ending):
    torch.manual_seed(0)
    x, bias, gate = sparse(stack, m, k), torch.randn(stack, 1, n), sparse(stack, m, n)
    weight = torch.randn(stack, n, k).mT if transposed else torch.randn(stack, k, n)
    expected = x.double() @ weight.double() + bias
    expected = {"relu": expected.relu(), "gate": expected * (gate > 0), None: expected}[ending]
    found = computed(x, weight, bias, ending == "relu", gate if ending == "gate" else None)
    torch.testing.assert_close(found, expected.float(), rtol=1e-4, atol=1e-3)
    torch.testing.assert_close(computed(x.mT, gate), x.mT @ gate, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("density", [0.02, 0.3, 0.95])
@pytest.mark.parametrize("width", [6, 49, 104, 170, 300])
def test_the_kernel_sums_in_the_order_of_k_so_that_tuning_it_changes_no_run(density, width):
    need_the_kernel()
    torch.manual_seed(0)
    # With these factors every product is exact, so a fused multiply-add rounds as an addition does.
    x, weight = (torch.rand(2, 23, 600) < density) * 4.0, torch.randn(2, 600, width)
    expected = bias = torch.randn(2, 1, width)
    for j in range(600):
        expected = expected + x[:, :, j, None] * weight[:, None, j]
    assert torch.equal(computed(x, weight, bias), expected)
    assert torch.equal(computed(x[:, 1:2], weight, bias), expected[:, 1:2])


@settings(max_examples=60)
@given(st.integers(1, 2), sizes, sizes, sizes)
def test_products_with_a_gated_outer_product_equal_torchs(stack, batch, units, below):
    torch.manual_seed(0)
    c, w = sparse(stack, batch, 1) - sparse(stack, batch, 1), torch.randn(stack, units, 1)
    on = (torch.randn(stack, batch, units) + 2 * torch.randn(stack, 1, units)).relu()
    x, weight = sparse(stack, batch, below), torch.randn(stack, below, units)
    delta, back, gradient = (torch.full_like(each, torch.nan) for each in (on, x, weight))
    outer = Product(c, w.mT, delta, gate=on)
    Products([outer, Product(delta, weight.mT, back, gate=x), Product(x.mT, delta, gradient)])()
    assert torch.equal(delta, c * w.mT * (on > 0))
    exact = delta.double() @ weight.mT.double() * (x > 0), x.mT.double() @ delta.double()
    for found, expected in zip((back, gradient), exact, strict=True):
        torch.testing.assert_close(found, expected.float(), rtol=1e-4, atol=1e-3)
        assert not found[expected == 0].any()  # Adam would make a whole step of any remainder


def test_a_nan_is_no_zero():
    x = torch.tensor([[[torch.nan, 0.0]]])
    assert computed(x, torch.ones(1, 2, 3), None, True).isnan().all()


def test_without_a_compiler_torch_does_the_same_maths(monkeypatch):
    spec = small_spec("TD3-MC", total_steps=100)
    expected = train_one(spec)
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setattr(kernel, "loaded_kernel", functools.cache(kernel.loaded_kernel.__wrapped__))
    assert kernel.loaded_kernel() is None
    assert train_one(spec).points["loss/critic"] == pytest.approx(
        expected.points["loss/critic"], rel=1e-4
    )


@pytest.mark.slow
def test_the_kernel_is_built_once_also_where_a_loaded_file_stays_as_on_nfs(monkeypatch, tmp_path):
    need_the_kernel()

    def not_empty(path, **_):
        raise OSError(errno.ENOTEMPTY, "Directory not empty", path)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(os, "rmdir", not_empty)
    for _ in range(2):
        assert kernel.loaded_kernel.__wrapped__()
        assert len(list(tmp_path.glob("tmp*"))) == len(list(tmp_path.glob("cache/critlab/*"))) == 1


@pytest.mark.parametrize("columns", [1, 40])
def test_a_bias_may_be_a_whole_matrix(columns):
    torch.manual_seed(0)
    x, weight, bias = sparse(2, 21, 64), torch.randn(2, 64, columns), torch.randn(2, 21, columns)
    torch.testing.assert_close(computed(x, weight, bias), x @ weight + bias)


@pytest.mark.parametrize("size", [1, 37, 20_011])
def test_the_kernels_adam_is_torchs_and_rounds_alike_anywhere_in_a_pack(size):
    need_the_kernel()
    torch.manual_seed(0)
    ours, target, gradient = (torch.randn(size).repeat(3, 1) for _ in range(3))
    optimiser = Optimiser(ours, gradient, 1e-2, weight_decay=0.1, target=target, tau=0.05)
    theirs, their_target = ours.clone(), target.clone()
    torchs = torch.optim.Adam([theirs], 1e-2, weight_decay=0.1)
    for step in range(10):
        theirs.grad = gradient.copy_(torch.randn(size))
        optimiser.descend(move_target=step % 2 == 1)
        torchs.step()
        their_target.lerp_(theirs, 0.05 * (step % 2))
    torch.testing.assert_close((ours, target), (theirs, their_target))
    assert optimiser.steps == 10
    assert (ours == ours[0]).all()
    assert (target == target[0]).all()


@pytest.mark.parametrize("bias_rows", [1, 21])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_gate_that_is_shut_in_most_columns_changes_none_of_the_others(bias_rows, transposed):
    need_the_kernel()
    torch.manual_seed(0)
    x, bias = sparse(2, 21, 130), torch.randn(2, bias_rows, 300)
    weight = torch.randn(2, 300, 130).mT if transposed else torch.randn(2, 130, 300)
    gate = sparse(2, 21, 300) * (torch.rand(2, 1, 300) < 0.3)
    expected = computed(x, weight, bias) * (gate > 0)
    assert torch.equal(computed(x, weight, bias, False, gate), expected)
