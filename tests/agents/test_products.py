import errno
import functools
import os

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from critlab.agents.fused import products
from critlab.agents.fused.products import Product, Products
from tests.agents.helpers import small_spec, train_one
from tests.helpers import need

sizes = st.sampled_from([1, 2, 7, 16, 17, 63, 64, 65, 100, 129, 300, 513])


def need_the_kernel():
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("the sparse kernel needs AVX2")
    need(products.sparse_kernel(), "the sparse kernel did not build")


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


def test_a_nan_is_no_zero():
    x = torch.tensor([[[torch.nan, 0.0]]])
    assert computed(x, torch.ones(1, 2, 3), None, True).isnan().all()


def test_without_a_compiler_torch_does_the_same_maths(monkeypatch):
    spec = small_spec("TD3-MC", total_steps=100)
    expected = train_one(spec)
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setattr(
        products, "sparse_kernel", functools.cache(products.sparse_kernel.__wrapped__)
    )
    assert products.sparse_kernel() is None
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
        assert products.sparse_kernel.__wrapped__()
        assert len(list(tmp_path.glob("tmp*"))) == len(list(tmp_path.glob("cache/critlab/*"))) == 1
