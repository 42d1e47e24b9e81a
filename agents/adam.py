"""Adam on one flat buffer, as a single fused call."""

import torch
from torch import Tensor
from torch.optim.adam import adam

BETA1, BETA2 = 0.9, 0.999


class Adam:
    def __init__(
        self, parameters: Tensor, lr: float, eps: float = 1e-8, weight_decay: float = 0.0
    ) -> None:
        self.parameters = parameters.detach()
        self.lr, self.eps, self.weight_decay = lr, eps, weight_decay
        self.mean = torch.zeros_like(self.parameters)
        self.square = torch.zeros_like(self.parameters)
        self.steps = torch.zeros((), dtype=torch.float32, device=parameters.device)

    def step(self, gradient: Tensor) -> None:
        adam(
            [self.parameters],
            [gradient],
            [self.mean],
            [self.square],
            [],
            [self.steps],
            fused=True,
            lr=self.lr,
            beta1=BETA1,
            beta2=BETA2,
            weight_decay=self.weight_decay,
            eps=self.eps,
            amsgrad=False,
            maximize=False,
        )

    def look_ahead(self, gradient: Tensor) -> Tensor:
        """Where `step` would go, differentiably in the gradient, with its square held constant."""
        steps = self.steps.to(gradient.dtype) + 1
        mean = (BETA1 * self.mean + (1 - BETA1) * gradient) / (1 - BETA1**steps)
        square = (BETA2 * self.square + (1 - BETA2) * gradient.detach() ** 2) / (1 - BETA2**steps)
        ahead: Tensor = self.parameters - self.lr * mean / (square.sqrt() + self.eps)
        return ahead

    def state(self, name: str) -> dict[str, Tensor]:
        """The parameters, and all that Adam remembers of them."""
        return {
            name: self.parameters,
            f"{name}.adam_mean": self.mean,
            f"{name}.adam_square": self.square,
            f"{name}.adam_steps": self.steps,
        }
