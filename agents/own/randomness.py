"""The global generators of Python, NumPy and torch, from which users' code draws."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

State = dict[str, Any]


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number)
    torch.manual_seed(number)


def get_state(device: str) -> State:
    state = {"python": random.getstate(), "numpy": np.random.get_state()}
    gpu = {} if device == "cpu" else {"cuda": torch.cuda.get_rng_state(device)}
    return state | {"torch": torch.get_rng_state()} | gpu


def set_state(state: State, device: str) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"])
    if device != "cpu" and "cuda" in state:
        torch.cuda.set_rng_state(state["cuda"], device)


class IsolatedGenerators:
    """A stream of its own for the global generators, so that evaluation leaves training alone."""

    def __init__(self, number: int, device: str) -> None:
        self._device, self._state = device, get_state(device)
        with self.in_use():
            seed(number)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        outer = get_state(self._device)
        set_state(self._state, self._device)
        try:
            yield
        finally:
            self._state = get_state(self._device)
            set_state(outer, self._device)
