"""Arithmetic on small arrays, which is written once for NumPy on a CPU and for torch on a GPU.

Its cost is the number of calls, and a call of torch costs several of NumPy's. So the code keeps to
the operators and the names that both libraries have.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

Values = Any  # an array on a CPU, and a tensor elsewhere


def values(tensor: Tensor) -> Values:
    """A view: what is written into it is written into the tensor."""
    return tensor.numpy() if tensor.is_cpu else tensor


def as_tensor(x: Values) -> Tensor:
    """The way back, which is a view too."""
    return x if isinstance(x, Tensor) else torch.from_numpy(x)


def library(x: Values) -> Any:
    return torch if isinstance(x, Tensor) else np


def mean(x: Values) -> Values:
    """One number for each seed."""
    rows = x.reshape(len(x), -1)
    return rows.sum(1) / rows.shape[1]
