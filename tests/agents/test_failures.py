"""Whose fault a failure is. The errors are made up, in the words that torch and Linux use."""

import errno
import os

import pytest

from critlab.agents.failures import Diverged, explain_failure
from critlab.artifacts import StoreAway
from critlab.errors import InvalidInput
from tests.agents.helpers import small_spec, train_pack

ECC = RuntimeError("CUDA error: uncorrectable ECC error encountered")
FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
ILLEGAL = RuntimeError("CUDA error: an illegal memory access was encountered")


def wrapped(outer, cause):
    outer.__cause__ = cause
    return outer


@pytest.mark.parametrize(
    ("error", "built_in", "own"),
    [
        (ECC, "lost", "lost"),
        (RuntimeError("CUDA error: unspecified launch failure"), "lost", "lost"),
        (FULL, "lost", "lost"),
        (OSError(errno.ESTALE, "in any language"), "lost", "lost"),
        (wrapped(ValueError("the model was not saved"), FULL), "lost", "lost"),
        (wrapped(InvalidInput("The task cannot be made."), ECC), "lost", "lost"),
        (wrapped(ValueError("no checkpoint"), StoreAway("It is away.")), "waiting", "waiting"),
        (ILLEGAL, "lost", "failed"),
        (Diverged(3, "the action"), "failed", "failed"),
        (FileNotFoundError(errno.ENOENT, "weights.pt"), "failed", "failed"),
        (RuntimeError("mat1 and mat2 shapes cannot be multiplied"), "failed", "failed"),
    ],
)
def test_a_fault_of_the_machinery_is_not_the_methods(error, built_in, own):
    assert [explain_failure(error, own_code)[0] for own_code in (False, True)] == [built_in, own]


def test_a_card_that_fails_in_an_update_loses_the_whole_pack(monkeypatch):
    def failing(*_):
        raise ECC

    monkeypatch.setattr("critlab.agents.fused.critics.Critics.update", failing)
    results = train_pack([small_spec("TD3", seed=seed) for seed in (0, 1)])
    assert [(each.outcome, "ECC" in each.error) for each in results] == [("lost", True)] * 2
