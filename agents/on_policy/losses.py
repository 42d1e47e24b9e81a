"""PPO's networks and losses, as differentiable functions of flat parameters [seeds, count]."""

from collections.abc import Sequence

import torch
from torch import Tensor

from critlab.agents.layers import unflatten
from critlab.agents.replay import Batch


def tanh_network(flat: Tensor, sizes: Sequence[int], x: Tensor) -> Tensor:
    for layer, (weight, bias) in enumerate(zip(*unflatten(flat, sizes), strict=True)):
        x = torch.baddbmm(bias, torch.tanh(x) if layer else x, weight)
    return x


def log_probability_of_choice(
    policy: Tensor, sizes: Sequence[int], observation: Tensor, action: Tensor
) -> Tensor:
    """The network gives a logit for each choice, and `action` holds the number of one."""
    return tanh_network(policy, sizes, observation).log_softmax(2).gather(2, action.long())


def log_probability(
    policy: Tensor, sizes: Sequence[int], observation: Tensor, action: Tensor
) -> Tensor:
    """Up to a constant, which cancels in every ratio. The last parameters are the log std."""
    network, log_std = policy.split_with_sizes([policy.shape[1] - sizes[-1], sizes[-1]], 1)
    log_std = log_std[:, None]
    z = (action - tanh_network(network, sizes, observation)) / log_std.exp()
    return -torch.addcmul(log_std, z, z, value=0.5).sum(2, keepdim=True)


def surrogate_loss(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """The clipped objective, on advantages that are standardised over the minibatch."""
    variance, mean = torch.var_mean(advantage, 1, correction=0, keepdim=True)
    advantage = (advantage - mean) / (variance + 1e-16).sqrt()
    ratio = log_ratio.exp()
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
    return -gain.mean((1, 2))


def value_loss(value: Tensor, old_value: Tensor, advantage: Tensor, clip: float) -> Tensor:
    change = value - old_value
    errors = (change - advantage).square(), (change.clamp(-clip, clip) - advantage).square()
    return torch.maximum(*errors).mean((1, 2))


def clip_norm(gradients: Sequence[Tensor], bound: float) -> list[Tensor]:
    """Scale each seed's gradients so that, together, their norm is within the bound."""
    norm = torch.linalg.vector_norm(torch.cat(list(gradients), 1), dim=1, keepdim=True)
    scale = bound / norm.clamp(min=bound)
    return [gradient * scale for gradient in gradients]


def td_errors(rollout: Batch, reward: Tensor, values: Sequence[Tensor], gamma: float) -> Tensor:
    """`values` are those of each observation and of each next observation."""
    return reward + gamma * rollout.continues * values[1] - values[0]


def advantages(errors: Tensor, ended: Tensor, decay: float) -> Tensor:
    """GAE: the decayed sum of the TD errors up to the end of the episode or the rollout."""
    total = errors.cpu().numpy().copy()
    carried = (decay * (1 - ended)).cpu().numpy()
    for t in reversed(range(total.shape[1] - 1)):
        total[:, t] += carried[:, t] * total[:, t + 1]
    return torch.from_numpy(total).to(errors.device)
