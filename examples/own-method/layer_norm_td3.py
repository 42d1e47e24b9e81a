"""TD3 with LayerNorm after each hidden layer of its critics."""

from itertools import pairwise

from torch import nn

from critlab.reference import TD3


class LayerNormTD3(TD3):
    def make_critic(self, inputs: int) -> nn.Module:
        widths = [inputs, *self.spec.hidden]
        layers: list[nn.Module] = []
        for before, after in pairwise(widths):
            norm = nn.LayerNorm(after, elementwise_affine=self.config.get("affine", True))
            layers += [nn.Linear(before, after), norm, nn.ReLU()]
        return nn.Sequential(*layers, nn.Linear(widths[-1], 1))
