import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from critlab.agents.fused import products
from tests.agents.helpers import small_spec, train_one

sizes = st.sampled_from([1, 2, 7, 16, 17, 63, 64, 65, 100, 129, 300, 513])


def sparse(*shape):
    return torch.randn(shape).relu()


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
    found = products.layer_product(
        x, weight, bias, ending == "relu", gate if ending == "gate" else None
    )
    torch.testing.assert_close(found, expected.float(), rtol=1e-4, atol=1e-3)
    gradient = torch.full((stack, k, n), torch.nan)
    products.weight_gradient(x, gate, gradient)
    torch.testing.assert_close(gradient, x.mT @ gate, rtol=1e-4, atol=1e-3)


def test_a_nan_is_no_zero():
    x = torch.tensor([[[torch.nan, 0.0]]])
    assert products.layer_product(x, torch.ones(1, 2, 3), None, relu=True).isnan().all()


def test_without_a_compiler_torch_does_the_same_maths(monkeypatch):
    spec = small_spec("TD3-MC", total_steps=100)
    expected = train_one(spec)
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setattr(
        products, "sparse_kernel", products.functools.cache(products.sparse_kernel.__wrapped__)
    )
    assert products.sparse_kernel() is None
    assert train_one(spec).points["loss/critic"] == pytest.approx(
        expected.points["loss/critic"], rel=1e-4
    )
