from torch import nn

from critlab.reference import TD3


class NoisyTD3(TD3):
    """Its dropout draws from torch's global generator, which a resume must restore too."""

    def make_critic(self, inputs):
        return nn.Sequential(nn.Linear(inputs, 16), nn.Dropout(0.1), nn.ReLU(), nn.Linear(16, 1))
