"""Adam on one flat buffer, as a single fused call."""

import torch
from torch import Tensor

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
        """Calls torch's kernel directly, since the checks around it take longer than it does."""
        self.steps.add_(1)
        torch._fused_adam_(
            [self.parameters],
            [gradient],
            [self.mean],
            [self.square],
            [],
            [self.steps],
            lr=self.lr,
            beta1=BETA1,
            beta2=BETA2,
            weight_decay=self.weight_decay,
            eps=self.eps,
            amsgrad=False,
            maximize=False,
        )

    def look_ahead(self, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """Where `step` would go; and its derivative by the gradient, with the square held fixed."""
        steps = self.steps.to(gradient.dtype) + 1
        square = torch.lerp(self.square, gradient * gradient, 1 - BETA2).div_(1 - BETA2**steps)
        rate = (-self.lr / (1 - BETA1**steps)) / square.sqrt_().add_(self.eps)
        mean = torch.lerp(self.mean, gradient, 1 - BETA1)
        return torch.addcmul(self.parameters, rate, mean), rate * (1 - BETA1)

    def state(self, name: str) -> dict[str, Tensor]:
        """The parameters, and all that Adam remembers of them."""
        return {
            name: self.parameters,
            f"{name}.adam_mean": self.mean,
            f"{name}.adam_square": self.square,
            f"{name}.adam_steps": self.steps,
        }
