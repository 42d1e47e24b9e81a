"""The default network from observations to the vectors that an actor and its critics take."""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from critlab.agents.reference.networks import eval_mode
from critlab.errors import InvalidInput

SMALL_SIDE = 6  # an image is halved until no side is longer than this


def make_encoder(observation_space: Box, features: int = 64) -> nn.Module:
    """For images, a convolutional network with `features` outputs. For vectors, the identity.

    It takes a batch of observations as the task gives them, and tells its output's width in
    `features`.
    """
    if len(observation_space.shape) > 1:
        return ImageEncoder(observation_space, features)
    return Unchanged(observation_space.shape[0])


class Unchanged(nn.Identity):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features


class ImageEncoder(nn.Module):
    """Takes [H, W], [H, W, C] or [C, H, W], or a stack of the latter two."""

    def __init__(self, space: Box, features: int) -> None:
        super().__init__()
        self.features = features
        self.channels_last = len(space.shape) > 2 and space.shape[-1] <= space.shape[-3]
        channels, height, width = self.planes(torch.zeros(1, *space.shape)).shape[1:]
        layers: list[nn.Module] = []
        while not layers or max(height, width) > SMALL_SIDE:
            stride, outputs = 2 if max(height, width) > SMALL_SIDE else 1, 32 if layers else 16
            layers += [nn.Conv2d(channels, outputs, 3, stride, padding=1), nn.ReLU()]
            channels, height, width = outputs, -(-height // stride), -(-width // stride)
        head = nn.Linear(channels * height * width, features)
        self.network = nn.Sequential(*layers, nn.Flatten(), head, nn.LayerNorm(features), nn.Tanh())
        for layer in self.network:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
                nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
        self.scale = 1 / 255 if space.dtype == np.uint8 else 1.0

    def planes(self, images: Tensor) -> Tensor:
        """[batch, planes, H, W], with a plane for each channel of each frame."""
        images = images.movedim(-1, -3) if self.channels_last else images
        return images.reshape(len(images), -1, *images.shape[-2:])

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.network(self.planes(images) * self.scale)
        return features


def feature_count(encoder: nn.Module, space: Box) -> int:
    """The width of an encoder's output. One that gives no batch of vectors is refused."""
    if not isinstance(encoder, nn.Module):
        raise InvalidInput(
            f"make_encoder returned {type(encoder).__name__}, not a torch.nn.Module."
        )
    with eval_mode(encoder):
        output = encoder(torch.from_numpy(np.zeros((3, *space.shape), space.dtype)))
    if not (isinstance(output, Tensor) and output.is_floating_point() and output.ndim == 2):
        found = f"{output.dtype} {tuple(output.shape)}" if torch.is_tensor(output) else type(output)
        cause = f"The network from make_encoder turns 3 observations into {found}."
        raise InvalidInput(cause, "It must give floats, of shape (3, features).")
    return output.shape[1]
