"""A policy of any shape, as a list of array operations that NumPy can run.

A graph is data: a step can only name an entry of OPERATIONS, so running a downloaded one runs no
code of its author's. The names and arguments are those of PyTorch's ATen operators.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from critlab.errors import InvalidInput

Array = NDArray[Any]


class Step(TypedDict):
    """Among the arguments, {"value": i} is the i-th result, and {"array": name} a constant."""

    operation: str
    args: list[Any]
    kwargs: dict[str, Any]
    in_place: bool  # the result overwrites the first argument


class Graph(TypedDict):
    steps: list[Step]
    action: int  # which value it is. Value 0 is the observation.


def run(graph: Graph, arrays: Mapping[str, Array], observation: Array) -> Array:
    values = [observation.copy()]

    def resolved(argument: Any) -> Any:
        if isinstance(argument, dict):
            return values[argument["value"]] if "value" in argument else arrays[argument["array"]]
        return [resolved(each) for each in argument] if isinstance(argument, list) else argument

    for step in graph["steps"]:
        if step["operation"] not in OPERATIONS:
            cause = f"This policy uses {step['operation']!r:.60}, which critlab does not know."
            raise InvalidInput(cause, "Upgrade critlab.")
        args, kwargs = resolved(step["args"]), {k: resolved(v) for k, v in step["kwargs"].items()}
        result = OPERATIONS[step["operation"]](*args, **kwargs)
        if step["in_place"]:
            args[0][...] = result
        else:
            values += map(np.asarray, result if isinstance(result, list | tuple) else [result])
    return values[graph["action"]]


def _sigmoid(x: Array) -> Any:
    return (1 + np.tanh(x / 2)) / 2


def _softplus(x: Array, beta: float = 1, threshold: float = 20) -> Any:
    return np.where(beta * x > threshold, x, np.logaddexp(beta * x, 0) / beta)


def _elu(x: Array, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    return scale * np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0) * input_scale))


def _gelu(x: Array, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    return x * (1 + np.vectorize(math.erf, [x.dtype])(x / math.sqrt(2))) / 2


def _softmax(x: Array, dim: int, _: object = None) -> Any:
    weights = np.exp(x - x.max(dim, keepdims=True))
    return weights / weights.sum(dim, keepdims=True)


def _scaled(x: Array, weight: Array | None, bias: Array | None) -> Any:
    return x * (1 if weight is None else weight) + (0 if bias is None else bias)


def _layer_norm(x: Array, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Any:
    axes = tuple(range(-len(shape), 0))
    mean = x.mean(axes, keepdims=True)
    inverse = 1 / np.sqrt(np.square(x - mean).mean(axes, keepdims=True) + eps)
    return _scaled((x - mean) * inverse, weight, bias), mean, inverse


def _batch_norm(x: Array, weight: Any, bias: Any, mean: Any, variance: Any, *rest: Any) -> Any:
    return _scaled((x - mean) / np.sqrt(variance + rest[-1]), weight, bias), mean, variance


def _norm(x: Array, order: float = 2, dim: Any = None, keepdim: bool = False) -> Any:
    return np.linalg.vector_norm(x, axis=dim and tuple(dim), keepdims=keepdim, ord=order)


def _slice(x: Array, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return x.swapaxes(0, dim)[start:end:step].swapaxes(0, dim)


def _expand(x: Array, size: Sequence[int]) -> Any:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, [1 if n < 0 else n for n in size]))


def _squeeze(x: Array, dim: int | None = None) -> Any:
    return x.squeeze(dim) if dim is None or x.shape[dim] == 1 else x


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dim=(), keepdim=False: function(x, tuple(dim) or None, keepdims=keepdim)


OPERATIONS: dict[str, Callable[..., Any]] = {
    # Products and arithmetic
    **dict.fromkeys(["mm", "bmm", "mv", "dot"], lambda x, y: x @ y),
    "addmm": lambda bias, x, weight: x @ weight + bias,
    "add": lambda x, y, alpha=1: x + alpha * y,
    "sub": lambda x, y, alpha=1: x - alpha * y,
    "rsub": lambda x, y, alpha=1: y - alpha * x,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "pow": lambda x, y: np.power(x, y),
    "neg": np.negative,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    **{name: getattr(np, name) for name in ("abs", "sign", "sqrt", "exp", "log", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "reciprocal", "minimum", "maximum")},
    "clamp": lambda x, low=None, high=None: np.clip(x, low, high),
    "clamp_min": np.maximum,
    "sum": _reduction(np.sum),
    "mean": _reduction(np.mean),
    "linalg_vector_norm": _norm,
    # Layers
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x, slope=0.01: np.where(x > 0, x, slope * x),
    "hardtanh": lambda x, low=-1, high=1: np.clip(x, low, high),
    "tanh": np.tanh,
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "softplus": _softplus,
    "mish": lambda x: x * np.tanh(_softplus(x)),
    "elu": _elu,
    "gelu": _gelu,
    **dict.fromkeys(["_softmax", "_safe_softmax"], _softmax),
    "native_layer_norm": _layer_norm,
    "native_batch_norm": _batch_norm,
    # Shapes and copies
    **dict.fromkeys(["view", "_unsafe_view"], lambda x, shape: x.reshape(shape)),
    **dict.fromkeys(["alias", "detach"], lambda x: x),
    "clone": np.copy,
    "_to_copy": lambda x, dtype=None: np.array(x, dtype),
    "t": np.transpose,
    "transpose": np.swapaxes,
    "permute": np.transpose,
    "unsqueeze": np.expand_dims,
    "squeeze": _squeeze,
    "expand": _expand,
    "select": lambda x, dim, index: np.moveaxis(x, dim, 0)[index, ...],
    "slice": _slice,
    "split": lambda x, size, dim=0: np.split(x, range(size, x.shape[dim], size), dim),
    "split_with_sizes": lambda x, sizes, dim=0: np.split(x, np.cumsum(sizes)[:-1], dim),
    "cat": lambda parts, dim=0: np.concatenate(parts, dim),
    "stack": lambda parts, dim=0: np.stack(parts, dim),
}
