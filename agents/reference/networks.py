"""The networks of the reference algorithms, and small tools for any module."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from critlab.errors import InvalidInput

Network = TypeVar("Network", bound=nn.Module)


def mlp(sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    layers = [part for n, m in pairwise(sizes) for part in (nn.Linear(n, m), activation())]
    return nn.Sequential(*layers[:-1])


class Critic(nn.Module):
    """Q(s, a), from a network that takes the two side by side."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        value: Tensor = self.network(torch.cat([observation, action], -1))
        return value


def min_q(critics: nn.ModuleList, observation: Tensor, action: Tensor) -> Tensor:
    """min_i Q_i(s, a)."""
    return torch.stack([critic(observation, action) for critic in critics]).amin(0)


def target_of(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False).eval()


@torch.no_grad()
def soft_update(target: nn.Module, network: nn.Module, tau: float) -> None:
    """θ′ ← τ θ + (1 - τ) θ′. Buffers, such as running statistics, are copied."""
    for old, new in zip(target.parameters(), network.parameters(), strict=True):
        old.lerp_(new, tau)
    for old_buffer, new_buffer in zip(target.buffers(), network.buffers(), strict=True):
        old_buffer.copy_(new_buffer)


def trainable(network: nn.Module) -> dict[str, nn.Parameter]:
    return {name: each for name, each in network.named_parameters() if each.requires_grad}


def gradient(loss: Tensor, of: Sequence[Tensor], create_graph: bool = False) -> Sequence[Tensor]:
    """∇ loss, which is zero for a parameter that the loss does not use."""
    return torch.autograd.grad(loss, of, create_graph=create_graph, materialize_grads=True)


def optimiser_step(
    optimiser: torch.optim.Optimizer, of: Sequence[Tensor], by: Sequence[Tensor]
) -> None:
    """One step of the optimiser, with `by` as the gradient of the parameters `of`."""
    for parameter, value in zip(of, by, strict=True):
        # Fused Adam reads a gradient's memory as if it were laid out like its parameter's.
        alike = value.stride() == parameter.stride()
        parameter.grad = value if alike else torch.empty_like(parameter).copy_(value)
    optimiser.step()


def forked_rng(like: Tensor) -> contextlib.AbstractContextManager[None]:
    """What follows this block gets the random numbers that the block got."""
    return torch.random.fork_rng([like.device] if like.is_cuda else [])


@contextlib.contextmanager
def eval_mode(*networks: nn.Module) -> Iterator[None]:
    """No dropout, and batch normalisation by its running statistics."""
    learning = [module for each in networks for module in each.modules() if module.training]
    for module in learning:
        module.training = False
    try:
        yield
    finally:
        for module in learning:
            module.training = True


class Call(NamedTuple):
    inputs: tuple[Any, ...]
    output: Any


@contextlib.contextmanager
def calls_of(*modules: nn.Module) -> Iterator[list[Call]]:
    """A list that fills with the calls of these modules, in order."""
    calls: list[Call] = []
    with contextlib.ExitStack() as hooks:
        for module in modules:
            hook = module.register_forward_hook(lambda _, x, y: calls.append(Call(x, y)))
            hooks.enter_context(hook)
        yield calls


def checked_network(hook: str, network: Network, inputs: int, outputs: int) -> Network:
    """Refuse a network that would fail later, or learn something else with no error at all."""
    if not isinstance(network, nn.Module):
        raise InvalidInput(f"{hook} returned {type(network).__name__}, not a torch.nn.Module.")
    with eval_mode(network):
        output = network(torch.zeros(3, inputs))
    found = tuple(output.shape) if isinstance(output, Tensor) else f"a {type(output).__name__}"
    if found != (3, outputs):
        cause = f"The network from {hook} turns a batch of shape (3, {inputs}) into {found}."
        raise InvalidInput(cause, f"It must give one tensor of shape (3, {outputs}).")
    return network


def refuse_final_tanh(actor: nn.Module, inputs: int) -> None:
    with eval_mode(actor), forked_rng(torch.empty(0)):
        output = actor(torch.zeros(3, inputs))
    if type(output.grad_fn).__name__.startswith("Tanh"):
        cause = "The network from make_actor ends in tanh, and the agent applies tanh itself."
        raise InvalidInput(cause, "Remove it: twice over, no action could pass 0.76.")
